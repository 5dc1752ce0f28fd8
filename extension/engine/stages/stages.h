/*
 * stages.h
 *	  Runs any Program that has groups, by taking it apart in stages.
 */
#ifndef BWD_ENGINE_STAGES_H
#define BWD_ENGINE_STAGES_H

#include "engine/query/request.h"

/*
 * Hands the Program's groups to the sink.  A stage takes one feature out of a Program, and comes
 * back here with one or more that lack it.  A sink must not run a Program itself.
 */
extern void bwd_stages_run(BwdRequest *request, const BwdProgram *program, BwdSink sink);

#endif
