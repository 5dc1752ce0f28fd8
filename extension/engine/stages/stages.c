/*
 * stages.c
 *	  Gives a query's Program to the first stage that it needs.
 */
#include "engine/stages/stages.h"

#include "engine/runtime/failure.h"
#include "engine/stages/picks.h"
#include "engine/stages/sets.h"
#include "program/pick.h"

void
bwd_stages_run(BwdRequest *request, const BwdProgram *program, BwdSink sink)
{
	if (request->begin.bounds && (bwd_has_sets(program) || bwd_has_picks(program)))
		bwd_fail(BWD_FAILURE_PROTOCOL, "sets and picks have no bounds");

	if (bwd_has_sets(program))
		bwd_sets_run(request, program, sink);
	else
		bwd_picks_run(request, program, sink);
}
