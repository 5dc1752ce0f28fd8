/*
 * index.h
 *	  What the planner and the SQL functions need to know about a bwd index.
 */
#ifndef BWD_INDEX_INDEX_H
#define BWD_INDEX_INDEX_H

#include "utils/relcache.h"

typedef struct BwdIndexEstimate
{
	double packed_rows;	   /* in segments, dead ones too */
	double heap_pages;	   /* the heap's length now */
	double checked_pages;  /* that a query must read: not all-visible, changed or not packed */
	double unpacked_pages; /* those of them whose rows are in no segment at all */
	double mixed_pages;	   /* those that have both packed rows and new ones */

	/* A query that reads one of these columns of the index reads about this many pages more. */
	uint32 uncoded_columns;
	double uncoded_pages;
} BwdIndexEstimate;

/* Of a column's dictionary. */
typedef struct BwdEntriesEstimate
{
	double least; /* that one segment has */
	double likely;
} BwdEntriesEstimate;

/* The access method's OID, or InvalidOid if this database lacks the extension. */
extern Oid bwd_index_am(void);

/*
 * For a function that only an index's owner may call: raises an error unless this is the current
 * user's bwd index, and can be read.  Returns it, or its leaves if it is partitioned, locked along
 * with their tables.
 */
extern List *bwd_index_lock_owned(Oid index);

/*
 * May the current user learn what tells of a column's values, such as its width?  The rule is that
 * of pg_stats, and pg_read_all_stats passes it.  Only they pass for a table that doesn't exist.
 */
extern bool bwd_may_see_column(Oid table, AttrNumber column);

/* Samples a bounded number of ranges, so it is cheap enough for every planning. */
extern BwdIndexEstimate bwd_index_estimate(Relation heap, Relation index);

/* The entries that a query would find in the dictionary of each of the index's columns. */
extern void bwd_index_estimate_entries(Relation index, BwdEntriesEstimate *entries);

#endif
