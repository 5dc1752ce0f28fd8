/*
 * cached.c
 *	  What one of PostgreSQL's paths would cost if what it reaches by index were in memory.
 *
 * The planner prices those pages as if most came from disk.  A join by btrees over a few thousand
 * rows then looks dearer than a scan of millions in the engine, and is several times faster.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"

#include "planner/joins.h"

/* How many tuples PostgreSQL scans in the time of each. */
#define DESCENT_TUPLES 30
#define FETCH_TUPLES 10

#define ONLY_CHILD(type)                                                                           \
	case T_##type:                                                                                 \
		return list_make1(((const type *) path)->subpath)

static List *
children_of(const Path *path)
{
	switch (nodeTag(path))
	{
		ONLY_CHILD(AggPath);
		ONLY_CHILD(GroupingSetsPath);
		ONLY_CHILD(GroupPath);
		ONLY_CHILD(UniquePath);
		ONLY_CHILD(UpperUniquePath);
		ONLY_CHILD(SortPath);
		ONLY_CHILD(GatherPath);
		ONLY_CHILD(GatherMergePath);
		ONLY_CHILD(ProjectionPath);
		ONLY_CHILD(MaterialPath);
		ONLY_CHILD(MemoizePath);
		ONLY_CHILD(SubqueryScanPath);
		case T_IncrementalSortPath:
			return list_make1(((const IncrementalSortPath *) path)->spath.subpath);
		case T_HashPath:
		case T_MergePath:
			return list_make2(((const JoinPath *) path)->outerjoinpath,
							  ((const JoinPath *) path)->innerjoinpath);
		case T_AppendPath:
			return ((const AppendPath *) path)->subpaths;
		case T_MergeAppendPath:
			return ((const MergeAppendPath *) path)->subpaths;
		default:
			return NIL;
	}
}

static Cost
cost_fetching(const Path *path, Path *index)
{
	double processes = path->parallel_aware ? path->parallel_workers + 1 : 1;
	Selectivity share;
	Cost unused;

	cost_bitmap_tree_node(index, &unused, &share);
	return (DESCENT_TUPLES + share * path->parent->tuples / processes * FETCH_TUPLES) *
		   cpu_tuple_cost;
}

/* All that it spends after its outer side is taken to be runs of the inner one. */
static Cost
cost_loop(const JoinPath *join)
{
	const Path *outer = join->outerjoinpath;
	const Path *inner = join->innerjoinpath;
	double share = inner->total_cost > 0 ? bwd_cached_cost(inner) / inner->total_cost : 1;

	return bwd_cached_cost(outer) + Max(join->path.total_cost - outer->total_cost, 0) * share;
}

Cost
bwd_cached_cost(const Path *path)
{
	Cost own = path->total_cost;
	Cost cost = 0;
	ListCell *cell;

	check_stack_depth();
	if (IsA(path, IndexPath))
		return Min(own, cost_fetching(path, (Path *) path));
	if (IsA(path, BitmapHeapPath))
		return Min(own, cost_fetching(path, ((const BitmapHeapPath *) path)->bitmapqual));
	if (IsA(path, NestPath))
		return cost_loop((const JoinPath *) path);

	foreach(cell, children_of(path))
	{
		own -= ((const Path *) lfirst(cell))->total_cost;
		cost += bwd_cached_cost(lfirst(cell));
	}
	return Min(path->total_cost, cost + Max(own, 0));
}
