/*
 * picks.h
 *	  Runs a Program without sets, as one or more that have no picks; see program/pick.h.
 */
#ifndef BWD_ENGINE_PICKS_H
#define BWD_ENGINE_PICKS_H

#include "engine/query/request.h"

extern void bwd_picks_run(BwdRequest *request, const BwdProgram *program, BwdSink sink);

#endif
