/*
 * joinorder.c
 *	  Arranges the relations of a join in a tree, with the largest that can drive at its root.
 *
 * This builds one left-deep order by PostgreSQL's own rules.  The inner side of an outer join or a
 * semi-join stays together as written, and each step gets the clauses that PostgreSQL would give
 * it.  A relation then moves under the one that its keys read, wherever that changes no row: a
 * chain of look-ups is then made once for each row of a dimension, rather than of the driver.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"

#include "compat.h"
#include "index/index.h"
#include "planner/joins.h"

/* Relations that are joined to the rest all at once. */
typedef struct Unit
{
	Relids relids;
	BwdRole role;
	Relids needs; /* that must be joined before it */
} Unit;

/* The making of one subtree. */
typedef struct Scope
{
	BwdFragment *fragment;
	PlannerInfo *root;
	int head; /* the relation at its top */
	List *units;
	Relids joined;
	Relids hidden;	 /* by a semi-join or an anti-join */
	Relids sought;	 /* by a semi-join: unlike an anti-join's, their columns are not even NULL */
	Relids nullable; /* by an outer join */
	Relids inside;	 /* the driver's side of a RIGHT or FULL join, if there is one */
	List *pending;	 /* clauses over those, until it is made */
	bool preserved;	 /* it has been made */
} Scope;

static bool arrange(BwdFragment *fragment, Relids relids, const BwdJoined *top);

static RelOptInfo *
find_rel(PlannerInfo *root, Relids relids)
{
	int relid;

	return bms_get_singleton_member(relids, &relid)
			   ? find_base_rel(root, relid)
			   : find_join_rel(root, bwd_join_relids(root, relids));
}

/* Swallows the units within it, which PostgreSQL has listed first. */
static void
add_unit(Scope *scope, Relids relids, BwdRole role, Relids needs)
{
	Unit *unit = palloc(sizeof(Unit));
	ListCell *cell;

	foreach(cell, scope->units)
		if (bms_is_subset(((Unit *) lfirst(cell))->relids, relids))
			scope->units = foreach_delete_current(scope->units, cell);
	*unit = (Unit){relids, role, needs};
	scope->units = lappend(scope->units, unit);
}

/* False if the join does not allow the scope's head to come first. */
static bool
add_special_join(Scope *scope, const SpecialJoinInfo *join, Relids relids)
{
	Relids tables = scope->root->all_baserels;
	Relids left = bms_intersect(join->syn_lefthand, tables);
	Relids right = bms_intersect(join->syn_righthand, tables);
	bool in_right = bms_overlap(right, scope->joined);
	bool is_full = join->jointype == JOIN_FULL;

	if (!bms_is_subset(bms_union(left, right), relids))
		return true;
	if (is_full && !in_right && !bms_overlap(left, scope->joined))
		add_unit(scope, bms_union(left, right), BWD_ROLE_INNER, NULL);
	else if (!is_full && !in_right)
		add_unit(scope, right,
				 join->jointype == JOIN_SEMI   ? BWD_ROLE_SEMI
				 : join->jointype == JOIN_ANTI ? BWD_ROLE_ANTI
											   : BWD_ROLE_LEFT,
				 bms_intersect(join->min_lefthand, tables));
	else if ((is_full || join->jointype == JOIN_LEFT) && scope->head == 0 && scope->inside == NULL)
	{
		scope->inside = in_right ? right : left;
		add_unit(scope, in_right ? left : right, is_full ? BWD_ROLE_FULL : BWD_ROLE_RIGHT,
				 scope->inside);
	}
	else
		return false;
	return true;
}

static bool
find_units(Scope *scope, Relids relids)
{
	Relids rest = bms_difference(relids, scope->joined);
	ListCell *cell;

	foreach(cell, scope->root->join_info_list)
		if (!add_special_join(scope, lfirst(cell), relids))
			return false;
	foreach(cell, scope->units)
		rest = bms_del_members(rest, ((Unit *) lfirst(cell))->relids);
	for (int i = bms_next_member(rest, -1); i >= 0; i = bms_next_member(rest, i))
		add_unit(scope, bms_make_singleton(i), BWD_ROLE_INNER, NULL);
	return true;
}

/* None of them reads what a semi-join has sought. */
static List *
implied_equalities(const Scope *scope, Relids outer, Relids inner)
{
	PlannerInfo *root = scope->root;
	Relids all = bwd_join_relids(root, bms_union(outer, inner));
	RelOptInfo unit = {
		.type = T_RelOptInfo, .reloptkind = RELOPT_JOINREL, .relids = bwd_join_relids(root, inner)};

	return bwd_implied_equalities(root, bms_difference(all, scope->sought),
								  bms_difference(bwd_join_relids(root, outer), scope->sought),
								  &unit);
}

/* The same equality with its outer side in this relation, or NULL. */
static RestrictInfo *
equality_from(const Scope *scope, const RestrictInfo *equality, const BwdJoined *relation,
			  Relids inner)
{
	Relids outer = bms_intersect(relation->rel->relids, scope->root->all_baserels);
	ListCell *cell;

	if (equality->parent_ec == NULL || equality->parent_ec->ec_broken ||
		bms_overlap(outer, scope->hidden) || !bms_overlap(outer, equality->parent_ec->ec_relids) ||
		!bwd_join_key(scope->root, equality->clause, scope->joined, inner))
		return NULL;
	foreach(cell, implied_equalities(scope, outer, inner))
	{
		RestrictInfo *other = lfirst(cell);

		if (other->parent_ec == equality->parent_ec &&
			bwd_join_key(scope->root, other->clause, outer, inner))
			return other;
	}
	return NULL;
}

/*
 * An equivalence class offers a choice of outer sides.  The smallest relation that has them all
 * makes the fewest look-ups.  Failing one, those nearest the top need the least carried up.
 */
static List *
choose_equalities(const Scope *scope, Relids inner)
{
	List *given = implied_equalities(scope, scope->joined, inner);
	List *chosen = list_copy(given);
	double fewest = INFINITY;

	for (int i = list_length(scope->fragment->joined) - 1; i >= scope->head; i--)
	{
		const BwdJoined *relation = bwd_joined(scope->fragment, i);
		double rows = bwd_relation_size(scope->root, relation->rel);
		List *own = NIL;
		ListCell *cell;

		foreach(cell, given)
		{
			RestrictInfo *equality = equality_from(scope, lfirst(cell), relation, inner);

			if (equality != NULL)
				own = lappend(own, equality);
			if (equality != NULL && isinf(fewest))
				list_nth_cell(chosen, foreach_current_index(cell))->ptr_value = equality;
		}
		if (list_length(own) == list_length(given) && rows <= fewest &&
			(i == scope->head || relation->fanout < BWD_NEARLY_UNIQUE))
		{
			chosen = own;
			fewest = rows;
		}
	}
	return chosen;
}

/*
 * The RestrictInfos that can be tested once the unit is joined, and no sooner.  One that waits for
 * an outer join may be listed only under the side that the join makes NULL.
 */
static List *
new_clauses(const Scope *scope, Relids inner)
{
	Relids all = bms_union(scope->joined, inner);
	List *clauses = choose_equalities(scope, inner);
	ListCell *cell;

	for (int i = bms_next_member(all, -1); i >= 0; i = bms_next_member(all, i))
		foreach(cell, find_base_rel(scope->root, i)->joininfo)
		{
			const RestrictInfo *info = lfirst(cell);
			Relids required = bwd_base_relids(scope->root, info->required_relids);

			if (bms_is_subset(required, all) && !bms_is_subset(required, inner) &&
				!bms_is_subset(required, scope->joined) &&
				bwd_clause_suits(scope->root, info, scope->joined, inner))
				clauses = list_append_unique_ptr(clauses, lfirst(cell));
		}
	return clauses;
}

/* The clauses in "after" are yet to be moved to the relation that tests them. */
static BwdJoined *
propose_join(const Scope *scope, const Unit *unit)
{
	BwdJoined *join = palloc0(sizeof(BwdJoined));
	BwdRelation *clauses = &join->clauses;
	bool is_outer = unit->role != BWD_ROLE_INNER && unit->role != BWD_ROLE_SEMI;
	ListCell *cell;

	clauses->role = unit->role;
	foreach(cell, new_clauses(scope, unit->relids))
	{
		RestrictInfo *info = lfirst(cell);
		List **list = is_outer && info->is_pushed_down ? &clauses->after : &clauses->condition;

		*list = lappend(*list, info->clause);
	}
	bwd_join_choose_keys(scope->root, join, scope->joined, unit->relids);
	if (unit->role == BWD_ROLE_INNER)
	{
		clauses->after = clauses->condition;
		clauses->condition = NIL;
	}
	return join;
}

/* The lowest relation whose rows have all of these. */
static int
common_ancestor(const Scope *scope, Relids relids)
{
	int ancestor = -1;

	for (int i = scope->head; i < list_length(scope->fragment->joined); i++)
	{
		int other = i;

		if (!bms_overlap(bwd_joined(scope->fragment, i)->rel->relids, relids))
			continue;
		while (ancestor >= 0 && ancestor != other)
		{
			int *lower = ancestor > other ? &ancestor : &other;

			*lower = bwd_joined(scope->fragment, *lower)->clauses.parent;
		}
		ancestor = other;
	}
	return Max(ancestor, scope->head);
}

/* The first relation from "number" upwards that is none of "barred", or else the head. */
static int
climb(const Scope *scope, int number, Relids barred)
{
	while (number != scope->head &&
		   bms_overlap(bwd_joined(scope->fragment, number)->rel->relids, barred))
		number = bwd_joined(scope->fragment, number)->clauses.parent;
	return number;
}

/* Does the join leave a row as it is wherever all of these relations are NULL? */
static bool
passes_nulls(const BwdJoined *join, Relids relids)
{
	ListCell *cell;

	foreach(cell, join->clauses.role == BWD_ROLE_LEFT ? join->clauses.keys : NIL)
	{
		Node *outer = linitial(bwd_key_comparison(lfirst(cell))->args);

		while (IsA(outer, RelabelType))
			outer = (Node *) ((RelabelType *) outer)->arg;
		if (IsA(lfirst(cell), OpExpr) && IsA(outer, Var) &&
			bms_is_member(((Var *) outer)->varno, relids))
			return true;
	}
	return false;
}

/* -1 if the join would have to look up rows that the preserved join adds. */
static int
choose_parent(const Scope *scope, const BwdJoined *join)
{
	Relids reads = bwd_relations_read(
		scope->root, (Node *) list_make2(join->clauses.keys, join->clauses.condition));
	Relids barred = passes_nulls(join, scope->joined) ? scope->hidden : scope->nullable;
	int parent = climb(scope, common_ancestor(scope, reads), barred);

	if (scope->preserved)
		return parent != scope->head || passes_nulls(join, scope->inside) ? parent : -1;
	if (bwd_role_is_preserved(join->clauses.role) ||
		bwd_joined(scope->fragment, parent)->fanout > BWD_NEARLY_UNIQUE)
		return scope->head;
	return parent;
}

static void
place_clause(Scope *scope, Expr *clause)
{
	int number = common_ancestor(scope, bwd_relations_read(scope->root, (Node *) clause));
	List **list;

	number =
		contain_subplans((Node *) clause) ? scope->head : climb(scope, number, scope->nullable);
	if (number == scope->head && scope->inside != NULL && !scope->preserved)
		list = &scope->pending;
	else
		list = &bwd_joined(scope->fragment, number)->clauses.after;
	*list = lappend(*list, clause);
}

/* An equality on such a placeholder would be taken to read what the semi-join has sought. */
static bool
splits_placeholder(PlannerInfo *root, const Unit *unit)
{
	ListCell *cell;

	foreach(cell, unit->role == BWD_ROLE_SEMI ? root->placeholder_list : NIL)
	{
		Relids needs = bwd_base_relids(root, lfirst_node(PlaceHolderInfo, cell)->ph_eval_at);

		if (bms_overlap(needs, unit->relids) && !bms_is_subset(needs, unit->relids))
			return true;
	}
	return false;
}

static bool
make_join(Scope *scope, const Unit *unit, BwdJoined *join)
{
	int top = list_length(scope->fragment->joined);
	List *after = join->clauses.after;
	ListCell *cell;

	join->clauses.after = NIL;
	join->clauses.parent = choose_parent(scope, join);
	if (bwd_role_is_preserved(unit->role))
	{
		join->clauses.before = scope->pending;
		scope->preserved = true;
		scope->nullable = bms_copy(scope->joined);
	}
	if (join->clauses.parent < 0 || splits_placeholder(scope->root, unit) ||
		!arrange(scope->fragment, unit->relids, join))
		return false;

	scope->joined = bms_union(scope->joined, unit->relids);
	if (bwd_role_is_semi(unit->role))
		scope->hidden = bms_union(scope->hidden, unit->relids);
	if (unit->role == BWD_ROLE_SEMI)
		scope->sought = bms_union(scope->sought, unit->relids);
	if (unit->role != BWD_ROLE_INNER)
		scope->nullable = bms_union(scope->nullable, unit->relids);

	/* A RIGHT join keeps the unit's top, but outer joins within it may make the rest NULL. */
	if (unit->role == BWD_ROLE_RIGHT)
		scope->nullable =
			bms_difference(scope->nullable, bwd_joined(scope->fragment, top)->rel->relids);
	foreach(cell, after)
		place_clause(scope, lfirst(cell));
	return true;
}

static bool
is_ready(const Scope *scope, const Unit *unit)
{
	if (scope->inside != NULL && !scope->preserved && !bwd_role_is_preserved(unit->role) &&
		!bms_is_subset(unit->relids, scope->inside))
		return false;
	return bms_is_subset(unit->needs, scope->joined);
}

/* Joins that repeat rows come last, when they may have more keys. */
static bool
goes_first(const BwdJoined *a, const BwdJoined *b)
{
	if ((a->clauses.keys == NIL) != (b->clauses.keys == NIL))
		return a->clauses.keys != NIL;
	return a->fanout * BWD_NEARLY_UNIQUE < b->fanout;
}

static bool
join_next_unit(Scope *scope)
{
	BwdJoined *best = NULL;
	Unit *chosen = NULL;
	ListCell *cell;

	foreach(cell, scope->units)
	{
		BwdJoined *join = is_ready(scope, lfirst(cell)) ? propose_join(scope, lfirst(cell)) : NULL;

		if (join == NULL || (best != NULL && !goes_first(join, best)))
			continue;
		best = join;
		chosen = lfirst(cell);
	}
	scope->units = list_delete_ptr(scope->units, chosen);
	return chosen != NULL && make_join(scope, chosen, best);
}

static void
add_relation(BwdFragment *fragment, RelOptInfo *rel, const BwdJoined *top)
{
	BwdJoined *joined = memcpy(palloc(sizeof(BwdJoined)), top, sizeof(BwdJoined));

	joined->rel = rel;
	fragment->joined = lappend(fragment->joined, joined);
}

static bool
arrange_under(BwdFragment *fragment, RelOptInfo *head, Relids relids, const BwdJoined *top)
{
	Scope scope = {fragment, fragment->root, list_length(fragment->joined), .joined = head->relids};
	bool possible = find_units(&scope, relids);

	add_relation(fragment, head, top);
	while (possible && scope.units != NIL)
		possible = join_next_unit(&scope);
	if (!possible)
		fragment->joined = list_truncate(fragment->joined, scope.head);
	return possible;
}

typedef struct Candidate
{
	RelOptInfo *rel;
	double rows;
} Candidate;

static int
compare_candidates(const ListCell *first, const ListCell *second)
{
	const Candidate *a = lfirst(first);
	const Candidate *b = lfirst(second);

	if (a->rows != b->rows)
		return a->rows > b->rows ? -1 : 1;
	return (int) a->rel->relid - (int) b->rel->relid;
}

/* Adds a subtree for these relations, whose topmost is joined as "top" says. */
static bool
arrange(BwdFragment *fragment, Relids relids, const BwdJoined *top)
{
	PlannerInfo *root = fragment->root;
	RelOptInfo *whole = fragment->joined != NIL ? find_rel(root, relids) : NULL;
	bool any_indexed = false;
	List *candidates = NIL;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	for (int i = bms_next_member(relids, -1); i >= 0; i = bms_next_member(relids, i))
	{
		Candidate *candidate = palloc(sizeof(Candidate));
		RelOptInfo *rel = find_base_rel(root, i);
		bool indexed = bwd_members_have_index(root, rel, bwd_index_am());

		*candidate = (Candidate){rel, indexed ? bwd_relation_size(root, rel) : rel->rows};
		candidates = lappend(candidates, candidate);
		any_indexed |= indexed;
	}
	list_sort(candidates, compare_candidates);
	foreach(cell, any_indexed || whole == NULL ? candidates : NIL)
		if (arrange_under(fragment, ((Candidate *) lfirst(cell))->rel, relids, top))
			return true;
	if (whole != NULL)
		add_relation(fragment, whole, top);
	return whole != NULL;
}

bool
bwd_joins_arrange(BwdFragment *fragment)
{
	static const BwdJoined driver = {{BWD_ROLE_DRIVER}, .fanout = 1};
	PlannerInfo *root = fragment->root;
	Relids relids = root->all_baserels;

	if (fragment->input->reloptkind == RELOPT_BASEREL)
	{
		add_relation(fragment, fragment->input, &driver);
		return true;
	}
	if (bms_num_members(relids) < 2)
		return bwd_fragment_refuse(fragment, "the query aggregates no table");
	if (bms_num_members(relids) > BWD_MAX_RELATIONS)
		return bwd_fragment_refuse(
			fragment, psprintf("the query joins more than %d relations", BWD_MAX_RELATIONS));
	for (int i = bms_next_member(relids, -1); i >= 0; i = bms_next_member(relids, i))
		if (find_base_rel(root, i)->lateral_relids != NULL)
			return bwd_fragment_refuse(fragment, "a LATERAL subquery refers to another relation");
	return arrange(fragment, relids, &driver) ||
		   bwd_fragment_refuse(fragment, "the outer joins allow no table to be read first");
}

/* The child of the driver that has all that the key reads, or else 0. */
static int
branch_of(BwdFragment *fragment, Node *key)
{
	Scope whole = {fragment, fragment->root};
	int number = common_ancestor(&whole, bwd_relations_read(fragment->root, key));

	while (bwd_joined(fragment, number)->clauses.parent != 0)
		number = bwd_joined(fragment, number)->clauses.parent;
	return number;
}

void
bwd_joins_order_keys(BwdFragment *fragment)
{
	List *rest = fragment->keys;
	ListCell *cell;

	fragment->keys = NIL;
	while (rest != NIL)
	{
		int branch = branch_of(fragment, linitial(rest));

		foreach(cell, rest)
		{
			if (branch_of(fragment, lfirst(cell)) != branch)
				continue;
			fragment->keys = lappend(fragment->keys, lfirst(cell));
			rest = foreach_delete_current(rest, cell);
		}
	}
}
