/*
 * joins.h
 *	  Runs a Program with joins as look-ups from the driver's rows.
 */
#ifndef BWD_ENGINE_JOINS_H
#define BWD_ENGINE_JOINS_H

#include "engine/query/request.h"

/* Hands the Program's groups to the sink, and fills in the outcome's joins. */
extern void bwd_joins_run(BwdRequest *request, const BwdProgram *program, BwdSink sink);

#endif
