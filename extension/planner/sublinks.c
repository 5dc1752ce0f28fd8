/*
 * sublinks.c
 *	  Makes a relation of each IN or EXISTS that PostgreSQL does not plan as a join.
 *
 * Such a "test" is NOT IN or <> ALL, or is under an OR or in a select list.  Its subquery is
 * a query level of its own, so its columns become Vars of a relation that no range table has.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "planner/joins.h"
#include "planner/verdict.h"

/* Below PostgreSQL's own special numbers, such as INDEX_VAR. */
#define FIRST_TEST_VARNO (-100)

/* PostgreSQL offers an EXISTS whose correlation is all equalities as an IN too. */
SubPlan *
bwd_test_subplan(Node *test)
{
	SubPlan *subplan =
		IsA(test, SubPlan) ? (SubPlan *) test : llast(((AlternativeSubPlan *) test)->subplans);

	if (subplan->parParam != NIL)
		return NULL;
	if (subplan->subLinkType == ALL_SUBLINK)
		return bwd_comparison_type(subplan->testexpr) == COMPARE_NE ? subplan : NULL;
	return subplan->subLinkType == ANY_SUBLINK ? subplan : NULL;
}

static PlannerInfo *
subroot_of(const PlannerInfo *root, const SubPlan *subplan)
{
	return list_nth(root->glob->subroots, subplan->plan_id - 1);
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

static bool
allow_test_key(BwdFragment *fragment, Node *key, const Outputs *outputs)
{
	BwdFragment trial = {fragment->root, .wants_reason = fragment->wants_reason};

	if (outputs->subplan->subLinkType == ANY_SUBLINK &&
		(!IsA(key, OpExpr) || bwd_comparison_type(key) != COMPARE_EQ))
		return bwd_fragment_refuse(fragment, "a subquery is tested by more than an equality");
	if (list_difference(pull_var_clause(lsecond(((OpExpr *) key)->args), PVC_INCLUDE_PLACEHOLDERS),
						outputs->columns) != NIL ||
		contain_subplans(key))
		return bwd_fragment_refuse(fragment, "a subquery is tested for each row");
	if (!bwd_allow_expression(&trial, lsecond(((OpExpr *) key)->args)))
		return bwd_fragment_refuse(fragment, trial.refusal);
	return bwd_allow_expression(fragment, linitial(((OpExpr *) key)->args));
}

bool
bwd_allow_test(BwdFragment *fragment, Node *test)
{
	const SubPlan *subplan = bwd_test_subplan(test);
	Outputs outputs = {subplan};
	List *keys;
	ListCell *cell;

	if (subplan == NULL || !fragment->takes_tests)
		return bwd_fragment_refuse(fragment, "a subquery is tested for each row");
	if (contain_volatile_functions((Node *) subroot_of(fragment->root, subplan)->parse))
		return bwd_fragment_refuse(fragment, "a subquery calls a volatile function");

	keys = make_keys(&outputs);
	if (list_length(keys) > BWD_MAX_JOIN_KEYS)
		return bwd_fragment_refuse(
			fragment, psprintf("a subquery has more than %d columns", BWD_MAX_JOIN_KEYS));
	foreach(cell, outputs.columns)
		if (bwd_codec_find(lfirst_node(Var, cell)->vartype) == NULL)
			return bwd_fragment_refuse(fragment, "a column of a subquery cannot be packed");
	foreach(cell, keys)
		if (!allow_test_key(fragment, lfirst(cell), &outputs))
			return false;
	fragment->tests = list_append_unique(fragment->tests, test);
	return true;
}

/* The one table that a query level only filters, or NULL.  Repeated rows change no test. */
static RelOptInfo *
only_table(PlannerInfo *root)
{
	const Query *query = root->parse;
	int relid;

	if (query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL ||
		root->hasHavingQual || query->hasWindowFuncs || query->hasTargetSRFs ||
		query->hasDistinctOn || query->limitCount != NULL || query->limitOffset != NULL ||
		query->setOperations != NULL || query->rowMarks != NIL || root->init_plans != NIL ||
		!bms_get_singleton_member(root->all_baserels, &relid))
		return NULL;
	return find_base_rel(root, relid);
}

static Node *
adopt_columns(Node *expr, SubPlan *subplan)
{
	const Var *column = (const Var *) expr;

	if (expr != NULL && IsA(expr, PlaceHolderVar))
		return adopt_columns((Node *) ((PlaceHolderVar *) expr)->phexpr, subplan);
	if (expr == NULL || !IsA(expr, Var))
		return expression_tree_mutator(expr, adopt_columns, subplan);
	return (Node *) makeVar(FIRST_TEST_VARNO - subplan->plan_id, column->varattno, column->vartype,
							column->vartypmod, column->varcollid, 0);
}

static bool
try_storing(const BwdFragment *fragment, BwdJoined *joined, Outputs *outputs, int spare)
{
	SubPlan *subplan = bwd_test_subplan(joined->test);
	PlannerInfo *subroot = subroot_of(fragment->root, subplan);
	RelOptInfo *rel = only_table(subroot);
	List *items = get_tlist_exprs(subroot->processed_tlist, false);

	if (rel == NULL)
		return false;
	joined->table = bwd_table_fragment(subroot, rel, false);
	if (!bwd_table_can_store(joined, items, spare))
		return false;

	outputs->items = (List *) adopt_columns((Node *) items, subplan);
	outputs->columns = (List *) adopt_columns((Node *) joined->table->columns, subplan);
	joined->clauses.filter = (List *) adopt_columns((Node *) joined->table->filter, subplan);
	return true;
}

BwdJoined *
bwd_test_relation(const BwdFragment *fragment, Node *test, int spare)
{
	BwdJoined *joined = palloc(sizeof(BwdJoined));
	Outputs outputs = {bwd_test_subplan(test)};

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

/* Row security fixes the order of conditions, so none may then be put off. */
Path *
bwd_scan_without_tests(PlannerInfo *root, const RelOptInfo *rel, List **tests)
{
	RelOptInfo *rest;
	ListCell *cell;

	if (rel->rtekind != RTE_RELATION || root->qual_security_level > 0 || rel->fdwroutine != NULL ||
		planner_rt_fetch(rel->relid, root)->inh ||
		planner_rt_fetch(rel->relid, root)->tablesample != NULL)
		return NULL;

	rest = memcpy(palloc(sizeof(RelOptInfo)), rel, sizeof(RelOptInfo));
	rest->baserestrictinfo = NIL;
	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);

		if (contain_subplans((Node *) info->clause))
			*tests = lappend(*tests, info->clause);
		else
			rest->baserestrictinfo = lappend(rest->baserestrictinfo, info);
	}
	set_baserel_size_estimates(root, rest);
	return create_seqscan_path(root, rest, NULL, 0);
}
