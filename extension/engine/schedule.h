/*
 * schedule.h
 *	  Runs a Program over all of a query's slabs.
 */
#ifndef BWD_ENGINE_SCHEDULE_H
#define BWD_ENGINE_SCHEDULE_H

#include "engine/request.h"

/*
 * Hands the Program's groups to the sink, and adds to the request's outcome.  A request may run
 * several Programs, one after the other.
 */
extern void bwd_schedule_run(BwdRequest *request, const BwdProgram *program, BwdSink sink);

#endif
