/*
 * fragment.h
 *	  The part of a query that one BwdAgg would answer, and why it may not.
 */
#ifndef BWD_PLANNER_FRAGMENT_H
#define BWD_PLANNER_FRAGMENT_H

#include "nodes/pathnodes.h"

/* A table that holds rows of the fragment's table: itself, a partition or a child. */
typedef struct BwdMember
{
	RelOptInfo *rel;
	List *columns;		   /* its attribute numbers of the fragment's columns */
	IndexOptInfo *index;   /* a bwd index that has them all, or NULL */
	IndexOptInfo *nearest; /* the bwd index that lacks the fewest, or NULL */
	List *missing;		   /* those that it lacks */
	bool stale;			   /* VACUUM would make it much cheaper */
} BwdMember;

typedef struct BwdFragment
{
	PlannerInfo *root;
	RelOptInfo *input;
	List *filter; /* conditions, in the order that a sequential scan tests them */
	List *keys;
	List *key_refs;	  /* the sort-group reference of each key that GROUP BY names */
	List *sets;		  /* of lists of those, or NIL */
	List *aggregates; /* and calls of GROUPING */
	List *picked;	  /* the arguments under DISTINCT or WITHIN GROUP, each once */
	List *having;
	List *columns; /* a Var for each column read */
	List *members;
	int operations;		   /* for each row */
	int string_operations; /* for each distinct string */

	bool wants_reason;
	const char *refusal;
	bool fixable;	/* by indexing or vacuuming the members */
	List *verdicts; /* to mark if the node is planned */
} BwdFragment;

/* fragment.c: the grouping of a query level, or its DISTINCT, that would produce "target". */
extern BwdFragment *bwd_fragment_make(PlannerInfo *root, RelOptInfo *input, List *group_clauses,
									  const PathTarget *target);

/* Keeps the first reason, and gives false.  A reason is not even formatted if nobody will see it.
 */
#define bwd_fragment_refuse(fragment, reason)                                                      \
	bwd_fragment_keep_refusal(fragment, (fragment)->wants_reason ? (reason) : "")
extern bool bwd_fragment_keep_refusal(BwdFragment *fragment, const char *reason);

/* allow.c: these also collect the columns and count the operations. */
extern bool bwd_allow_expression(BwdFragment *fragment, Node *expr);
extern bool bwd_allow_aggregate(BwdFragment *fragment, const Aggref *aggref);

/* members.c: finds the members and their indexes. */
extern bool bwd_members_find(BwdFragment *fragment);

/* members.c: has this table, or any partition or child of it that the query reads, a bwd index? */
extern bool bwd_members_have_index(PlannerInfo *root, const RelOptInfo *rel, Oid am);

/* cost.c */
extern void bwd_fragment_cost(BwdFragment *fragment, Path *path, const Path *stock);

/* path.c: NULL if the fragment is refused. */
extern Path *bwd_fragment_path(BwdFragment *fragment, RelOptInfo *output, PathTarget *target);

#endif
