/*
 * picks.h
 *	  Runs a Program that has picks, as several that have none; see program/pick.h.
 */
#ifndef BWD_ENGINE_PICKS_H
#define BWD_ENGINE_PICKS_H

#include "engine/query/request.h"

extern void bwd_picks_run(BwdRequest *request, const BwdProgram *program, BwdSink sink);

#endif
