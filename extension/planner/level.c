/*
 * level.c
 *	  Finds the tables that a query level reads, and whether they have a bwd index.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "parser/parsetree.h"

#include "compat.h"
#include "index/index.h"
#include "planner/level.h"

RelOptInfo *
bwd_named_table(PlannerInfo *root, RelOptInfo *rel)
{
	while (rel->reloptkind != RELOPT_BASEREL)
	{
		Index parent = root->append_rel_array[rel->relid]->parent_relid;

		if (planner_rt_fetch(parent, root)->rtekind != RTE_RELATION)
			break;
		rel = root->simple_rel_array[parent];
	}
	return rel;
}

List *
bwd_level_tables(PlannerInfo *root)
{
	List *tables = NIL;

	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		RelOptInfo *rel = root->simple_rel_array[i];

		if (rel != NULL && rel->rtekind == RTE_RELATION && !bwd_rel_is_removed(rel) &&
			i != root->parse->resultRelation && bwd_named_table(root, rel) == rel)
			tables = lappend(tables, rel);
	}
	return tables;
}

bool
bwd_table_has_index(PlannerInfo *root, const RelOptInfo *rel, Oid am)
{
	ListCell *cell;

	if (rel == NULL || IS_DUMMY_REL((RelOptInfo *) rel))
		return false;
	foreach(cell, rel->indexlist)
		if (lfirst_node(IndexOptInfo, cell)->relam == am)
			return true;
	if (!planner_rt_fetch(rel->relid, root)->inh)
		return false;

	foreach(cell, root->append_rel_list)
	{
		const AppendRelInfo *link = lfirst(cell);

		if (link->parent_relid == rel->relid &&
			bwd_table_has_index(root, root->simple_rel_array[link->child_relid], am))
			return true;
	}
	return false;
}

bool
bwd_level_reads_index(PlannerInfo *root)
{
	Oid am = bwd_index_am();
	ListCell *cell;

	foreach(cell, OidIsValid(am) ? bwd_level_tables(root) : NIL)
		if (bwd_table_has_index(root, lfirst(cell), am))
			return true;
	return false;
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
