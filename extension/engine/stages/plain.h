/*
 * plain.h
 *	  Runs a Program that has neither grouping sets nor picks.
 */
#ifndef BWD_ENGINE_PLAIN_H
#define BWD_ENGINE_PLAIN_H

#include "engine/query/request.h"

/* Fails the query if the Program has a problem. */
extern void bwd_plain_run(BwdRequest *request, const BwdProgram *program, BwdSink sink);

#endif
