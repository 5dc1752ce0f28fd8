/*
 * count.c
 *	  Has the engine count groups, for a question about a BwdAgg's rows that is not the query's own.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "executor/count.h"
#include "translate/grouping.h"

typedef struct Counting
{
	const BwdJoinTree *tree;
	List *keys;
	const BwdGrouping *grouping;
	uint64 groups;
	bool row_error;
} Counting;

static const char *
translate(const BwdQueryData *data, BwdProgram *program, void *context)
{
	Counting *counting = context;
	BwdTranslator translator = bwd_query_translator(data, program);

	counting->grouping =
		bwd_grouping_translate(&translator, counting->tree, counting->keys, (BwdSets){NIL}, NIL);
	counting->groups = 0;
	counting->row_error = false;
	return translator.refusal;
}

static void
receive(const BwdInt *groups, size_t count, void *context)
{
	Counting *counting = context;
	const BwdGrouping *grouping = counting->grouping;

	for (size_t i = 0; i < count; i++)
		counting->row_error |= bwd_grouping_has_error(grouping, groups + i * grouping->nslots);
	counting->groups += count;
}

bool
bwd_count_groups(const BwdQuery *rows, const BwdJoinTree *tree, List *keys, uint64 *count)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "bwd count", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	Counting counting = {tree, keys};
	BwdQuery query = *rows;
	BwdQueryReport report;
	bool answered;

	query.bounds = false;
	query.translate = translate;
	query.cull = NULL;
	query.receive = receive;
	query.context = &counting;
	answered = bwd_query_run(&query, &report) == NULL;

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
	*count = counting.groups;
	return answered && !counting.row_error;
}
