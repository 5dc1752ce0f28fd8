/*
 * stages.c
 *	  The order of the stages.  Each may count on the features before its own being gone.
 */
#include "engine/stages/stages.h"

#include "engine/intersection/multiway.h"
#include "engine/joins/joins.h"
#include "engine/query/schedule.h"
#include "engine/runtime/failure.h"
#include "engine/stages/picks.h"
#include "engine/stages/sets.h"
#include "program/pick.h"

void
bwd_stages_run(BwdRequest *request, const BwdProgram *program, BwdSink sink)
{
	bwd_fail_on_problem(program->problem);
	if (request->begin.bounds && (bwd_has_sets(program) || bwd_has_picks(program)))
		bwd_fail(BWD_FAILURE_PROTOCOL, "sets and picks have no bounds");

	if (bwd_has_sets(program))
		bwd_sets_run(request, program, sink);
	else if (bwd_has_picks(program))
		bwd_picks_run(request, program, sink);
	else if (program->njoins == 0)
		bwd_schedule_run(request, program, sink);
	else if (!bwd_multiway_is_advised(program) || !bwd_multiway_run(request, program, sink))
		bwd_joins_run(request, program, sink);
}
