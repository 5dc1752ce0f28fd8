/*
 * build.c
 *	  CREATE INDEX and REINDEX: pack every range, one at a time.
 *
 * A concurrent build is no different.  Rows that arrive before the index takes inserts are found by
 * the validation pass, which asks bulk delete for the packed TIDs and inserts the others.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "commands/progress.h"
#include "nodes/execnodes.h"
#include "pgstat.h"
#include "utils/rel.h"

#include "index/build.h"
#include "index/directory.h"
#include "index/options.h"
#include "index/packer.h"

#define PHASE_PACKING (PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE + 1)

char *
bwd_build_phase_name(int64 phase)
{
	if (phase == PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE)
		return "initializing";
	return phase == PHASE_PACKING ? "packing segments" : NULL;
}

static void
pack_ranges(BwdPacker *packer)
{
	BlockNumber length = RelationGetNumberOfBlocks(packer->heap);
	int64 range_pages = bwd_directory_range_pages(packer->index);
	uint32 ranges = bwd_packer_ranges(packer);

	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, PHASE_PACKING);
	pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_TOTAL, length);
	for (uint32 range = 0; range < ranges; range++)
	{
		bwd_packer_pack(packer, range);
		pgstat_progress_update_param(PROGRESS_SCAN_BLOCKS_DONE,
									 Min((range + 1) * range_pages, length));
		pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, (int64) packer->rows);
	}
}

IndexBuildResult *
bwd_build(Relation heap, Relation index, IndexInfo *info)
{
	IndexBuildResult *result = palloc(sizeof(IndexBuildResult));
	BufferAccessStrategy strategy = NULL;
	BwdPacker packer;

	if (heap->rd_tableam != GetHeapamTableAmRoutine())
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("table \"%s\" does not use the heap access method",
							   RelationGetRelationName(heap)),
						errhint("A bwd index can be built only on a heap table.")));
	if (RelationGetNumberOfBlocks(index) != 0)
		elog(ERROR, "index \"%s\" already contains data", RelationGetRelationName(index));

	/* Like a sequential scan, keep a large table from flushing the buffer cache. */
	if (RelationGetNumberOfBlocks(heap) > (BlockNumber) NBuffers / 4)
		strategy = GetAccessStrategy(BAS_BULKREAD);

	bwd_directory_create(index, MAIN_FORKNUM, bwd_option_range_pages(index));
	bwd_packer_begin(&packer, heap, index, bwd_space_create(index, NIL), strategy);
	pack_ranges(&packer);
	bwd_packer_end(&packer);
	if (strategy != NULL)
		FreeAccessStrategy(strategy);

	/*
	 * Updates from before this index may have changed its columns within a HOT chain, so snapshots
	 * that see an older member must not use it.  A concurrent build waits those out instead.
	 */
	if (packer.older_members && !info->ii_Concurrent)
		info->ii_BrokenHotChain = true;

	result->heap_tuples = (double) packer.rows;
	result->index_tuples = (double) packer.rows;
	return result;
}

void
bwd_build_empty(Relation index)
{
	bwd_directory_create(index, INIT_FORKNUM, bwd_option_range_pages(index));
}
