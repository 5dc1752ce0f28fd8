/*
 * sublinks.h
 *	  What sublinks.c and correlated.c share to make a relation of a subquery.
 */
#ifndef BWD_PLANNER_SUBLINKS_H
#define BWD_PLANNER_SUBLINKS_H

#include "planner/joins.h"

static inline PlannerInfo *
bwd_subroot(const PlannerInfo *root, const SubPlan *subplan)
{
	return list_nth(root->glob->subroots, subplan->plan_id - 1);
}

/* The one table that a query level only filters, but for DISTINCT and LIMIT; or NULL. */
extern RelOptInfo *bwd_sublink_table(PlannerInfo *root);

/* An expression of the subquery's, or a list of them, as the query level around it has it. */
extern Node *bwd_sublink_adopt(Node *expr, SubPlan *subplan);

/* The comparisons of an IN, with these adopted expressions for the subquery's outputs. */
extern List *bwd_sublink_keys(const SubPlan *subplan, List *items);

/* correlated.c: the relation for a subquery that reads the outer row, or NULL with a refusal. */
extern BwdJoined *bwd_correlated_relation(BwdFragment *fragment, SubPlan *subplan);

#endif
