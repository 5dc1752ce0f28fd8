/*
 * space.c
 *	  Where a build or a VACUUM gets pages to write.
 *
 * Nobody else allocates, and the table's lock admits one of them at a time.  No list of free pages
 * is kept on disk: each VACUUM works one out from the pages in use, which also takes back whatever
 * a crash or a cancelled VACUUM left behind.
 *
 * A query may still be reading a segment that has been replaced.  Overwriting it is safe, but makes
 * the query start again, so retired pages wait in a queue until they amount to a share of the
 * index.
 */
#include "postgres.h"

#include "storage/bufmgr.h"
#include "storage/lmgr.h"

#include "index/page.h"
#include "index/space.h"

/* The index grows by at most one part in this many for the sake of running queries. */
#define GRACE_DIVISOR 4

struct BwdSpace
{
	Relation index;
	MemoryContext memory;
	List *queue; /* blocks that were free from the start, then retired ones */
	int taken;	 /* from the front of the queue */
	int free_from_start;
	int grace; /* retired pages to leave alone */
};

BwdSpace *
bwd_space_create_empty(Relation index)
{
	BwdSpace *space = palloc0(sizeof(BwdSpace));

	space->index = index;
	space->memory = CurrentMemoryContext;
	return space;
}

BwdSpace *
bwd_space_create(Relation index, List *used_blocks)
{
	BwdSpace *space = bwd_space_create_empty(index);
	BlockNumber length = RelationGetNumberOfBlocks(index);
	bool *used = palloc0(length * sizeof(bool));
	ListCell *cell;

	foreach(cell, used_blocks)
	{
		BlockNumber block = (BlockNumber) lfirst_int(cell);

		if (block >= length)
			bwd_report_damage(index, psprintf("Block %u is past the end of the file.", block));
		used[block] = true;
	}
	for (BlockNumber block = BWD_META_BLOCK + 1; block < length; block++)
		if (!used[block])
			space->queue = lappend_int(space->queue, (int) block);
	pfree(used);

	space->free_from_start = list_length(space->queue);
	space->grace = list_length(used_blocks) / GRACE_DIVISOR;
	return space;
}

Buffer
bwd_space_take(BwdSpace *space)
{
	Buffer buffer;

	if (space->taken < space->free_from_start ||
		list_length(space->queue) - space->taken > space->grace)
		return ReadBufferExtended(space->index, MAIN_FORKNUM,
								  list_nth_int(space->queue, space->taken++), RBM_ZERO_AND_LOCK,
								  NULL);

	/* The workers of a parallel build extend the file side by side. */
	LockRelationForExtension(space->index, ExclusiveLock);
	buffer = ReadBufferExtended(space->index, MAIN_FORKNUM, P_NEW, RBM_ZERO_AND_LOCK, NULL);
	UnlockRelationForExtension(space->index, ExclusiveLock);
	return buffer;
}

void
bwd_space_retire(BwdSpace *space, List *blocks)
{
	MemoryContext caller = MemoryContextSwitchTo(space->memory);

	space->queue = list_concat(space->queue, blocks);
	MemoryContextSwitchTo(caller);
}

BlockNumber
bwd_space_free_pages(const BwdSpace *space)
{
	return list_length(space->queue) - space->taken;
}
