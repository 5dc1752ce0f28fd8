/*
 * filter.c
 *	  Makes a fragment of one relation and its conditions, in the order of PostgreSQL's tests.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"

#include "planner/fragment.h"
#include "planner/verdict.h"

/* PostgreSQL lets a leakproof condition that is cheaper than this go before row security. */
#define CHEAP_OPERATORS 10

typedef struct Condition
{
	Expr *clause;
	int level; /* of security; -1 for one that reads no column */
	Cost cost;
	int position;
} Condition;

static int
compare_conditions(const ListCell *first, const ListCell *second)
{
	const Condition *a = lfirst(first);
	const Condition *b = lfirst(second);

	if (a->level != b->level)
		return a->level - b->level;
	if (a->cost != b->cost)
		return a->cost < b->cost ? -1 : 1;
	return a->position - b->position;
}

/* The order decides which rows reach a condition that raises an error. */
static void
take_filter(BwdFragment *fragment)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, fragment->input->baserestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);
		Condition *condition = palloc(sizeof(Condition));
		QualCost cost;

		if (!bwd_allow_expression(fragment, (Node *) info->clause))
			return;
		cost_qual_eval_node(&cost, (Node *) info, fragment->root);
		*condition = (Condition){info->clause, (int) info->security_level, cost.per_tuple,
								 foreach_current_index(cell)};
		if (info->pseudoconstant)
			condition->level = -1;
		else if (info->leakproof && cost.per_tuple < CHEAP_OPERATORS * cpu_operator_cost)
			condition->level = 0;
		conditions = lappend(conditions, condition);
	}
	list_sort(conditions, compare_conditions);
	foreach(cell, conditions)
		fragment->filter = lappend(fragment->filter, ((Condition *) lfirst(cell))->clause);
}

BwdFragment *
bwd_table_fragment(PlannerInfo *root, RelOptInfo *rel, bool takes_tests)
{
	BwdFragment *table = palloc(sizeof(BwdFragment));
	const RangeTblEntry *entry = IS_SIMPLE_REL(rel) ? planner_rt_fetch(rel->relid, root) : NULL;

	*table = (BwdFragment){root, rel, .takes_tests = takes_tests,
						   .wants_reason = bwd_verdict_is_wanted()};
	if (entry == NULL)
		bwd_fragment_refuse(table, "it is within an outer join that the engine cannot make");
	else if (entry->rtekind != RTE_RELATION && !entry->inh)
		bwd_fragment_refuse(table, "the query aggregates the result of a subquery");
	else if (IS_DUMMY_REL(rel))
		bwd_fragment_refuse(table, "the query reads no rows");
	else
		take_filter(table);
	return table;
}
