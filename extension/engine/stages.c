/*
 * stages.c
 *	  The order of the stages.  Each may count on the features before its own being gone.
 */
#include "engine/stages.h"

#include "engine/schedule.h"

void
bwd_stages_run(BwdRequest *request, const BwdProgram *program, BwdSink sink)
{
	bwd_schedule_run(request, program, sink);
}
