/*
 * sources.c
 *	  Decides for each relation of a fragment whether the engine stores it or PostgreSQL sends it.
 *
 * A relation is stored if it could be offloaded by itself.  Any other is planned twice: as a child
 * that yields its rows, and within PostgreSQL's own plan, which may run after that child has.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"

#include "compat.h"
#include "index/index.h"
#include "planner/joins.h"
#include "planner/verdict.h"
#include "settings.h"

double
bwd_relation_size(PlannerInfo *root, const RelOptInfo *rel)
{
	double rows = 0;
	ListCell *cell;

	if (!IS_SIMPLE_REL(rel))
		return rel->rows;
	if (!planner_rt_fetch(rel->relid, root)->inh)
		return rel->tuples;
	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *link = lfirst(cell);
		RelOptInfo *child = root->simple_rel_array[link->child_relid];

		if (link->parent_relid == rel->relid && child != NULL && !IS_DUMMY_REL(child))
			rows += bwd_relation_size(root, child);
	}
	return rows;
}

RelOptInfo *
bwd_relation_with(PlannerInfo *root, const RelOptInfo *rel, List *restrictions)
{
	RelOptInfo *copy = memcpy(palloc(sizeof(RelOptInfo)), rel, sizeof(RelOptInfo));

	copy->baserestrictinfo = restrictions;
	copy->rows = clamp_row_est(bwd_relation_size(root, rel) *
							   clauselist_selectivity(root, restrictions, 0, JOIN_INNER, NULL));
	cost_qual_eval(&copy->baserestrictcost, restrictions, root);
	return copy;
}

BwdJoined *
bwd_joins_owner(const BwdFragment *fragment, Node *expr)
{
	Relids reads;
	ListCell *cell;

	if (!IS_JOIN_REL(fragment->input))
		return NULL;
	reads = bwd_relations_read(fragment->root, expr);
	foreach(cell, bms_is_empty(reads) ? NIL : fragment->joined)
	{
		BwdJoined *joined = lfirst(cell);

		if (joined->rel != NULL && bms_is_subset(reads, joined->rel->relids))
			return joined;
	}
	return NULL;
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
		bwd_fragment_take_filter(table);
	return table;
}

static bool
refuse_as(BwdFragment *fragment, const BwdFragment *table)
{
	fragment->members = table->members;
	fragment->fixable = table->fixable;
	return bwd_fragment_refuse(fragment, table->refusal);
}

/*
 * A scan of the table that leaves its conditions with subqueries in "tests", or NULL.  Row security
 * fixes the order of conditions, so none may then be put off.
 */
static Path *
scan_without_tests(PlannerInfo *root, const RelOptInfo *rel, List **tests)
{
	const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);
	List *rest = NIL;
	ListCell *cell;

	if (rel->rtekind != RTE_RELATION || root->qual_security_level > 0 || rel->fdwroutine != NULL ||
		entry->inh || entry->tablesample != NULL)
		return NULL;
	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *info = lfirst(cell);

		if (contain_subplans((Node *) info->clause))
			*tests = lappend(*tests, info->clause);
		else
			rest = lappend(rest, info);
	}
	return create_seqscan_path(root, bwd_relation_with(root, rel, rest), NULL, 0);
}

/* Tests are the driver's last joins, so only what sees the driver's finished rows may have one. */
bool
bwd_joins_take_clauses(BwdFragment *fragment)
{
	BwdJoined *driver = linitial(fragment->joined);
	bool preserves = false;
	ListCell *cell;

	for_each_from(cell, fragment->joined, 1)
	{
		BwdJoined *joined = lfirst(cell);
		const BwdRelation *clauses = &joined->clauses;

		joined->table = bwd_table_fragment(fragment->root, joined->rel, false);
		preserves |= bwd_role_is_preserved(clauses->role);
		if (!bwd_allow_expressions(fragment, clauses->before) ||
			!bwd_allow_expressions(fragment, clauses->keys) ||
			!bwd_allow_expressions(fragment, clauses->condition) ||
			!bwd_allow_expressions(fragment, clauses->after))
			return false;
	}
	fragment->takes_tests = !preserves;
	driver->table = bwd_table_fragment(fragment->root, driver->rel, !preserves);

	/* A table without an index may yet be tested against one that has. */
	if (driver->rel == fragment->input && !bwd_level_reads_index(fragment->root) &&
		bwd_subqueries_read_index(fragment->root))
		driver->path = scan_without_tests(fragment->root, driver->rel, &driver->clauses.after);
	if (driver->rel == fragment->input && driver->table->refusal != NULL && driver->path == NULL)
		return refuse_as(fragment, driver->table);
	return bwd_allow_expressions(fragment, driver->clauses.after);
}

static List *
columns_of(const BwdFragment *fragment, const BwdJoined *joined)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, fragment->columns)
		if (joined->rel == fragment->input || bwd_joins_owner(fragment, lfirst(cell)) == joined)
			columns = lappend(columns, lfirst(cell));
	return columns;
}

bool
bwd_table_can_store(const BwdJoined *joined, List *exprs, int columns)
{
	BwdFragment *table = joined->table;

	if (table->refusal != NULL || !bwd_allow_expressions(table, exprs) || !bwd_members_find(table))
		return false;
	if (list_length(table->columns) > columns)
		return bwd_fragment_refuse(
			table, psprintf("the query reads more than %d columns", BWD_MAX_COLUMNS));
	return joined->clauses.role == BWD_ROLE_DRIVER || bwd_offload >= BWD_OFFLOAD_FORCE ||
		   !bwd_join_prefers_sending(joined) ||
		   bwd_fragment_refuse(table, "the table costs less to read from the heap");
}

/* "spare" is how many more columns the query may read, for the sake of filters. */
static bool
try_storing(BwdFragment *fragment, BwdJoined *joined, int *spare)
{
	BwdFragment *table = joined->table;
	int columns = list_length(joined->columns) + *spare;

	table->mapped = list_concat(table->mapped, fragment->mapped);
	table->quick = list_concat(table->quick, fragment->quick);
	if (!bwd_table_can_store(joined, joined->columns, columns))
		return false;

	*spare = columns - list_length(table->columns);
	fragment->tests = list_concat_unique(fragment->tests, table->tests);
	fragment->members = list_concat(fragment->members, table->members);
	joined->clauses.filter = table->filter;
	joined->columns = table->columns;
	return true;
}

static bool
has_minmax_path(const PlannerInfo *root)
{
	ListCell *rel;
	ListCell *path;

	foreach(rel, root->upper_rels[UPPERREL_GROUP_AGG])
		foreach(path, lfirst_node(RelOptInfo, rel)->pathlist)
			if (IsA(lfirst(path), MinMaxAggPath))
				return true;
	return false;
}

/* False if planning or running the subquery leaves something behind that a second time trips on. */
static bool
can_plan_twice(const PlannerInfo *root)
{
	check_stack_depth();
	if (root->hasAlternativeSubPlans || root->rowMarks != NIL || root->parse->groupingSets != NIL ||
		has_minmax_path(root))
		return false;
	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		const RelOptInfo *rel = root->simple_rel_array[i];

		if (rel != NULL && (planner_rt_fetch(i, root)->self_reference ||
							(rel->subroot != NULL && !can_plan_twice(rel->subroot))))
			return false;
	}
	return true;
}

static bool
can_read_twice(PlannerInfo *root, const RelOptInfo *rel)
{
	const RangeTblEntry *entry = planner_rt_fetch(rel->relid, root);

	if (entry->self_reference || (rel->subroot != NULL && !can_plan_twice(rel->subroot)))
		return false;
	return !contain_volatile_functions(
		(Node *) list_make5(rel->baserestrictinfo, rel->joininfo, entry->subquery, entry->functions,
							entry->rtekind == RTE_VALUES ? entry->values_lists : NIL));
}

/* Gives each column of the expression back the outer joins within the relation that null it. */
static Node *
as_in_rows(Node *expr, RelOptInfo *rel)
{
	ListCell *cell;

	if (expr == NULL || (!IsA(expr, Var) && !IsA(expr, PlaceHolderVar)))
		return expression_tree_mutator(expr, as_in_rows, rel);
	foreach(cell, rel->reltarget->exprs)
		if (equal(bwd_without_nulling(lfirst(cell)), expr))
			return lfirst(cell);
	return expr;
}

static bool
send(BwdFragment *fragment, BwdJoined *joined)
{
	PlannerInfo *root = fragment->root;
	Path *rows = joined->path != NULL ? joined->path : joined->rel->cheapest_total_path;
	PathTarget *target = create_empty_pathtarget();
	ListCell *cell;

	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		const RelOptInfo *rel = root->simple_rel_array[i];

		if (rel != NULL &&
			bms_overlap(IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids,
						joined->rel->relids) &&
			!can_read_twice(root, rel))
			return bwd_fragment_refuse(
				fragment, "a joined relation is volatile, or otherwise cannot be read twice");
	}
	foreach(cell, joined->columns)
		add_column_to_pathtarget(target, (Expr *) as_in_rows(lfirst(cell), joined->rel), 0);
	joined->path = (Path *) create_projection_path(root, joined->rel, rows,
												   set_pathtarget_cost_width(root, target));
	return true;
}

static bool
add_tests(BwdFragment *fragment, int spare)
{
	ListCell *cell;

	foreach(cell, fragment->tests)
	{
		BwdJoined *joined = bwd_test_relation(fragment, lfirst(cell), spare);

		spare -= list_length(joined->columns);
		if (joined->stored && !joined->table->fixable)
			fragment->members = list_concat(fragment->members, joined->table->members);
		fragment->joined = lappend(fragment->joined, joined);
	}
	if (list_length(fragment->joined) > BWD_MAX_RELATIONS)
		return bwd_fragment_refuse(
			fragment, psprintf("the query joins more than %d relations", BWD_MAX_RELATIONS));
	return spare >= 0 ||
		   bwd_fragment_refuse(fragment,
							   psprintf("the query reads more than %d columns", BWD_MAX_COLUMNS));
}

/* The relation whose refusal is the fragment's if none is stored: the first that has an index. */
static const BwdJoined *
first_indexed(const BwdFragment *fragment)
{
	ListCell *cell;

	foreach(cell, fragment->joined)
	{
		const BwdJoined *joined = lfirst(cell);

		if (IS_SIMPLE_REL(joined->rel) &&
			bwd_members_have_index(fragment->root, joined->rel, bwd_index_am()))
			return joined;
	}
	return NULL;
}

/* A driver whose index will not do is refused, so that the user hears what the index lacks. */
bool
bwd_joins_find_sources(BwdFragment *fragment)
{
	const BwdJoined *driver = linitial(fragment->joined);
	int spare = BWD_MAX_COLUMNS - list_length(fragment->columns);
	const BwdJoined *indexed = first_indexed(fragment);
	ListCell *cell;

	foreach(cell, fragment->joined)
	{
		BwdJoined *joined = lfirst(cell);

		joined->columns = columns_of(fragment, joined);
		joined->stored = try_storing(fragment, joined, &spare);
	}
	if (indexed == driver && !driver->stored)
		return refuse_as(fragment, driver->table);
	if (!add_tests(fragment, spare))
		return false;
	if (fragment->members == NIL ||
		(driver->rel == fragment->input && !driver->stored && driver->path == NULL))
		return refuse_as(fragment, (indexed != NULL ? indexed : driver)->table);
	foreach(cell, fragment->joined)
	{
		BwdJoined *joined = lfirst(cell);

		if (!joined->stored && joined->test == NULL && !send(fragment, joined))
			return false;
	}
	return true;
}
