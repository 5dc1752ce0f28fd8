/*
 * joincost.c
 *	  The cost of reading a fragment's relations, and of looking rows up in them.
 */
#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "executor/sent.h"
#include "planner/joins.h"
#include "planner/stagecost.h"

#define LOOKUPS_PER_OPERATOR 8 /* the engine makes in the time of one of PostgreSQL's operators */
#define INSERTS_PER_OPERATOR 2 /* of an inner row into what it is looked up in */
#define SENDING_OPERATORS 4	   /* to pack one column of one row of a plan, and send it */
#define SENT_COLUMN_BYTES 3
#define SKEW 4				  /* how much more often than most the commonest key repeats */
#define CLEARLY_CHEAPER 20000 /* tuples */

static Cost
cost_sending(Cost plan, double rows, int ncolumns)
{
	Cost cost = plan + rows * (ncolumns + 1) * SENDING_OPERATORS * cpu_operator_cost;

	return rows * ncolumns * SENT_COLUMN_BYTES > (double) bwd_sent_limit() ? cost + disable_cost
																		   : cost;
}

/* "stock" is a plan of PostgreSQL's that does little but read the relation. */
static Cost
cost_storing(const BwdJoined *joined, const Path *stock)
{
	double rows = bwd_relation_size(joined->table->root, joined->rel);
	Cost cost = bwd_table_cost(joined->table, stock->total_cost / Max(rows, 1));

	if (joined->clauses.role != BWD_ROLE_DRIVER)
		cost += joined->rel->rows * cpu_operator_cost / INSERTS_PER_OPERATOR;
	return cost;
}

bool
bwd_join_prefers_sending(const BwdJoined *joined)
{
	const Path *path = joined->rel->cheapest_total_path;

	return cost_sending(path->total_cost, path->rows, list_length(joined->table->columns)) +
			   CLEARLY_CHEAPER * cpu_tuple_cost <
		   cost_storing(joined, path);
}

static Cost
cost_source(const BwdFragment *fragment, const BwdJoined *joined, const Path *stock)
{
	const Plan *plan;

	if (joined->stored)
		return cost_storing(
			joined, joined->rel == fragment->input ? stock : joined->rel->cheapest_total_path);
	if (joined->path != NULL)
		return cost_sending(joined->path->total_cost, joined->path->rows,
							list_length(joined->path->pathtarget->exprs));
	plan = list_nth(fragment->root->glob->subplans, bwd_test_subplan(joined->test)->plan_id - 1);
	return cost_sending(plan->total_cost, plan->plan_rows, list_length(joined->clauses.keys));
}

static double
rows_read(const BwdFragment *fragment, const BwdJoined *joined)
{
	return joined->stored ? bwd_relation_size(fragment->root, joined->rel) : joined->rel->rows;
}

/*
 * The engine goes over the outer rows once for each repeat of the commonest inner key.  A semi-join
 * needs one row of each key, or its extremes if there is one inequality.
 */
static double
count_passes(const BwdJoined *joined)
{
	const BwdRelation *clauses = &joined->clauses;
	List *condition = clauses->condition;

	if (joined->fanout < BWD_NEARLY_UNIQUE)
		return 1;
	if (bwd_role_is_semi(clauses->role) &&
		(condition == NIL ||
		 (list_length(condition) == 1 && bwd_is_inequality(linitial(condition)))))
		return 1;
	return joined->fanout * (clauses->keys != NIL ? SKEW : 1);
}

/* Sets the number of times that the driver's rows are gone over. */
static Cost
cost_looking_up(const BwdFragment *fragment, double *passes)
{
	Cost pass =
		bwd_operations_cost(rows_read(fragment, linitial(fragment->joined)) * fragment->operations);
	ListCell *cell;

	*passes = 1;
	for_each_from(cell, fragment->joined, 1)
	{
		const BwdJoined *joined = lfirst(cell);

		*passes *= count_passes(joined);
		pass += rows_read(fragment, bwd_joined(fragment, joined->clauses.parent)) *
				Max(list_length(joined->clauses.keys), 1) * cpu_operator_cost /
				LOOKUPS_PER_OPERATOR;
	}
	return *passes * pass;
}

/* It tries about as many values as the largest join of two relations has rows, or the result. */
static Cost
cost_intersecting(const BwdFragment *fragment)
{
	double tried = fragment->input->rows;
	double sorted = 0;
	ListCell *cell;

	foreach(cell, fragment->joined)
	{
		const BwdJoined *joined = lfirst(cell);

		sorted += joined->rel->rows;
		if (joined->clauses.role == BWD_ROLE_INNER)
			tried = Max(tried,
						bwd_joined(fragment, joined->clauses.parent)->rel->rows * joined->fanout);
	}
	return (sorted / INSERTS_PER_OPERATOR + tried / LOOKUPS_PER_OPERATOR) * cpu_operator_cost +
		   bwd_operations_cost(fragment->input->rows * fragment->operations);
}

Cost
bwd_joins_cost(const BwdFragment *fragment, const Path *stock)
{
	double passes;
	Cost joining = cost_looking_up(fragment, &passes);
	bool intersect =
		passes > 1 && bwd_joins_are_pattern(fragment) && cost_intersecting(fragment) < joining;
	Cost sources = 0;
	ListCell *cell;

	foreach(cell, fragment->joined)
	{
		sources += cost_source(fragment, lfirst(cell), stock);
		((BwdJoined *) lfirst(cell))->clauses.intersect = intersect;
	}
	if (intersect)
		joining = cost_intersecting(fragment);
	return sources + joining + bwd_stages_cost(fragment, joining);
}
