/*
 * sublinks.c
 *	  Makes a relation of each subquery within an expression.
 *
 * PostgreSQL plans no join for such a "test": it is NOT IN or <> ALL, or is under an OR or in a
 * select list.  It is a query level of its own, so its columns become Vars of a relation that no
 * range table has.  Those that read the outer row are for correlated.c.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"

#include "planner/sublinks.h"
#include "planner/verdict.h"

/* Below PostgreSQL's own special numbers, such as INDEX_VAR. */
#define FIRST_TEST_VARNO (-100)

/* PostgreSQL offers an EXISTS whose correlation is all equalities as an IN too. */
SubPlan *
bwd_test_subplan(Node *test)
{
	return IsA(test, SubPlan) ? (SubPlan *) test : llast(((AlternativeSubPlan *) test)->subplans);
}

bool
bwd_test_is_uncorrelated(Node *test)
{
	const SubPlan *subplan = bwd_test_subplan(test);

	return subplan->parParam == NIL && (subplan->subLinkType == ANY_SUBLINK ||
										(subplan->subLinkType == ALL_SUBLINK &&
										 bwd_comparison_type(subplan->testexpr) == COMPARE_NE));
}

typedef struct Outputs
{
	const SubPlan *subplan;
	List *items;   /* to put for the subquery's outputs; NIL for a Var of each */
	List *columns; /* the Vars that were made */
} Outputs;

static Node *
replace_outputs(Node *expr, Outputs *outputs)
{
	const Param *param = (const Param *) expr;
	ListCell *cell;

	if (expr == NULL || !IsA(expr, Param) || param->paramkind != PARAM_EXEC)
		return expression_tree_mutator(expr, replace_outputs, outputs);
	foreach(cell, outputs->subplan->paramIds)
	{
		if (lfirst_int(cell) != param->paramid)
			continue;
		if (outputs->items != NIL)
			return list_nth(outputs->items, foreach_current_index(cell));
		expr = (Node *) makeVar(FIRST_TEST_VARNO - outputs->subplan->plan_id,
								(AttrNumber) (foreach_current_index(cell) + 1), param->paramtype,
								param->paramtypmod, param->paramcollid, 0);
		outputs->columns = list_append_unique(outputs->columns, expr);
	}
	return expr;
}

static List *
make_keys(Outputs *outputs)
{
	return make_ands_implicit((Expr *) replace_outputs(outputs->subplan->testexpr, outputs));
}

List *
bwd_sublink_keys(const SubPlan *subplan, List *items)
{
	return make_keys(&(Outputs){subplan, items});
}

static List *
columns_in(Node *expr)
{
	return pull_var_clause(expr, PVC_INCLUDE_PLACEHOLDERS);
}

/* An operator that was inlined may have put the subquery's output on either side. */
static bool
has_outputs_on_right(const OpExpr *key, const Outputs *outputs)
{
	return list_intersection(columns_in(linitial(key->args)), outputs->columns) == NIL &&
		   list_difference(columns_in(lsecond(key->args)), outputs->columns) == NIL;
}

static bool
allow_test_key(BwdFragment *fragment, Node *key, const Outputs *outputs)
{
	BwdFragment trial = {fragment->root, .wants_reason = fragment->wants_reason};

	if (outputs->subplan->subLinkType == ANY_SUBLINK &&
		(!IsA(key, OpExpr) || bwd_comparison_type(key) != COMPARE_EQ))
		return bwd_fragment_refuse(fragment, "a subquery is tested by more than an equality");
	if (!has_outputs_on_right((OpExpr *) key, outputs) || contain_subplans(key))
		return bwd_fragment_refuse(fragment, "a subquery is tested for each row");
	if (!bwd_allow_expression(&trial, lsecond(((OpExpr *) key)->args)))
		return bwd_fragment_refuse(fragment, trial.refusal);
	return bwd_allow_expression(fragment, linitial(((OpExpr *) key)->args));
}

static bool
allow_comparisons(BwdFragment *fragment, const SubPlan *subplan)
{
	Outputs outputs = {subplan};
	List *keys = make_keys(&outputs);
	ListCell *cell;

	if (list_length(keys) > BWD_MAX_JOIN_KEYS)
		return bwd_fragment_refuse(
			fragment, psprintf("a subquery has more than %d columns", BWD_MAX_JOIN_KEYS));
	foreach(cell, outputs.columns)
		if (bwd_codec_find(lfirst_node(Var, cell)->vartype) == NULL)
			return bwd_fragment_refuse(fragment, "a column of a subquery cannot be packed");
	foreach(cell, keys)
		if (!allow_test_key(fragment, lfirst(cell), &outputs))
			return false;
	return true;
}

/* The outer row's side is the subquery's arguments, and what an IN compares with its outputs. */
static bool
allow_correlated(BwdFragment *fragment, SubPlan *subplan)
{
	return bwd_allow_expressions(fragment, subplan->args) &&
		   (subplan->subLinkType != ANY_SUBLINK || allow_comparisons(fragment, subplan)) &&
		   bwd_correlated_relation(fragment, subplan) != NULL;
}

bool
bwd_allow_test(BwdFragment *fragment, Node *test)
{
	SubPlan *subplan = bwd_test_subplan(test);

	if (!fragment->takes_tests || (subplan->parParam == NIL && !bwd_test_is_uncorrelated(test)))
		return bwd_fragment_refuse(fragment, "a subquery is tested for each row");
	if (contain_volatile_functions((Node *) bwd_subroot(fragment->root, subplan)->parse))
		return bwd_fragment_refuse(fragment, "a subquery calls a volatile function");
	if (!(subplan->parParam == NIL ? allow_comparisons(fragment, subplan)
								   : allow_correlated(fragment, subplan)))
		return false;
	fragment->tests = list_append_unique(fragment->tests, test);
	return true;
}

/* The order of the rows does not matter, but working it out may raise an error. */
static bool
sorts_by_expression(const PlannerInfo *root)
{
	ListCell *cell;

	foreach(cell, root->processed_tlist)
	{
		const TargetEntry *item = lfirst(cell);

		if (item->resjunk && !IsA(item->expr, Var))
			return true;
	}
	return false;
}

RelOptInfo *
bwd_sublink_table(PlannerInfo *root)
{
	const Query *query = root->parse;
	int relid;

	if (query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
		root->hasHavingQual || query->hasWindowFuncs || query->hasTargetSRFs ||
		query->hasDistinctOn || query->limitOffset != NULL || query->setOperations != NULL ||
		query->rowMarks != NIL || root->init_plans != NIL || sorts_by_expression(root) ||
		!bms_get_singleton_member(root->all_baserels, &relid))
		return NULL;
	return find_base_rel(root, relid);
}

Node *
bwd_sublink_adopt(Node *expr, SubPlan *subplan)
{
	const Var *column = (const Var *) expr;
	ListCell *number;
	ListCell *argument;

	if (expr != NULL && IsA(expr, Param) && ((Param *) expr)->paramkind == PARAM_EXEC)
		forboth(number, subplan->parParam, argument, subplan->args)
			if (lfirst_int(number) == ((Param *) expr)->paramid)
				return copyObject(lfirst(argument));
	if (expr != NULL && IsA(expr, PlaceHolderVar))
		return bwd_sublink_adopt((Node *) ((PlaceHolderVar *) expr)->phexpr, subplan);
	if (expr == NULL || !IsA(expr, Var))
		return expression_tree_mutator(expr, bwd_sublink_adopt, subplan);
	return (Node *) makeVar(FIRST_TEST_VARNO - subplan->plan_id, column->varattno, column->vartype,
							column->vartypmod, column->varcollid, 0);
}

/* Repeated rows change no test. */
static bool
try_storing(const BwdFragment *fragment, BwdJoined *joined, Outputs *outputs, int spare)
{
	SubPlan *subplan = bwd_test_subplan(joined->test);
	PlannerInfo *subroot = bwd_subroot(fragment->root, subplan);
	RelOptInfo *rel = bwd_sublink_table(subroot);
	List *items = get_tlist_exprs(subroot->processed_tlist, false);

	if (rel == NULL || subroot->parse->limitCount != NULL)
		return false;
	joined->table = bwd_table_fragment(subroot, rel, false);
	if (!bwd_table_can_store(joined, items, spare))
		return false;

	outputs->items = (List *) bwd_sublink_adopt((Node *) items, subplan);
	outputs->columns = (List *) bwd_sublink_adopt((Node *) joined->table->columns, subplan);
	joined->clauses.filter = (List *) bwd_sublink_adopt((Node *) joined->table->filter, subplan);
	return true;
}

BwdJoined *
bwd_test_relation(BwdFragment *fragment, Node *test, int spare)
{
	Outputs outputs = {bwd_test_subplan(test)};
	BwdJoined *joined;

	if (!bwd_test_is_uncorrelated(test))
		return bwd_correlated_relation(fragment, bwd_test_subplan(test));
	joined = palloc(sizeof(BwdJoined));
	*joined = (BwdJoined){{BWD_ROLE_TEST}, .test = test, .fanout = 1};
	joined->stored = try_storing(fragment, joined, &outputs, spare);
	joined->clauses.keys = make_keys(&outputs);
	joined->columns = outputs.columns;
	return joined;
}

bool
bwd_subqueries_read_index(const PlannerInfo *root)
{
	ListCell *cell;

	foreach(cell, root->parse->hasSubLinks ? root->glob->subroots : NIL)
		if (lfirst(cell) != NULL && lfirst_node(PlannerInfo, cell)->parent_root == root &&
			bwd_level_reads_index(lfirst(cell)))
			return true;
	return false;
}
