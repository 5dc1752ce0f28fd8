/*
 * stream.c
 *	  Walks the heap's pages, and merges what the engine found with what only the heap knows.
 *
 * A page is read if it may hold a row that its segment lacks, or if the engine found a row on it
 * that the visibility map does not vouch for.  A visible tuple there takes the verdict on the
 * packed row at its root, unless that is masked; visibility.c says why the row is its own.  That
 * stays true however long the scan waits, since the snapshot keeps the tuple, and so its root, in
 * place.  Only the TID map is read late: if VACUUM has recycled it, the window starts again there.
 *
 * Where the engine gives no answer, every page of the window is read.
 */
#include "postgres.h"

#include <math.h>

#include "executor/tuptable.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "executor/report.h"
#include "executor/stream.h"
#include "index/directory.h"
#include "index/heappage.h"
#include "index/store.h"
#include "index/tidmap.h"

#define WINDOW_GROWTH 4

/* The engine's rows of one range, from the next on. */
typedef struct Hits
{
	List *messages;
	int next_message;
	BwdSelectedRows rows;
	uint32 position;
	uint32 row; /* its number in the segment; PG_UINT32_MAX after the last */
} Hits;

struct BwdRowStream
{
	const BwdWindowSource *source;
	bool required;
	BwdStreamTotals *totals;
	MemoryContext memory;
	MemoryContext window_memory;
	MemoryContext range_memory;
	BlockNumber heap_length; /* later pages have no visible row */
	uint32 range_pages;
	uint64 pages_read;
	BufferAccessStrategy strategy;

	BwdStreamPass pass;
	BwdWindow window; /* has no views if the engine did not answer */
	uint32 window_ranges;
	uint32 next_range;

	/* The current range: */
	const BwdRangeView *view;
	BlockNumber first_page;
	uint32 pages;
	uint32 next_page;
	BwdTidMap *tids;
	Hits hits;

	/* The current page: */
	BwdPageRows packed;
	BwdHeapPage visible; /* its buffer is invalid unless it was read */
	int next_tuple;
	uint8 verdicts[FirstOffsetNumber + MaxHeapTuplesPerPage]; /* by root */
	bool hit_taken;
	BwdCandidate candidate;

	Buffer fetched_buffer;
	HeapTupleData fetched;
};

typedef enum Verdict
{
	UNTESTED,
	FAILS,
	PASSES
} Verdict;

BwdRowStream *
bwd_row_stream_create(const BwdWindowSource *source, bool required, BwdStreamTotals *totals)
{
	BwdRowStream *stream = palloc0(sizeof(BwdRowStream));

	stream->source = source;
	stream->required = required;
	stream->totals = totals;
	stream->memory = CurrentMemoryContext;
	stream->window_memory =
		AllocSetContextCreate(CurrentMemoryContext, "BwdScan window", ALLOCSET_DEFAULT_SIZES);
	stream->range_memory =
		AllocSetContextCreate(CurrentMemoryContext, "BwdScan range", ALLOCSET_DEFAULT_SIZES);

	/* Whoever adds a page after this finds the lock. */
	PredicateLockRelation(source->table.heap, source->snapshot);
	stream->heap_length = RelationGetNumberOfBlocks(source->table.heap);
	stream->range_pages = bwd_directory_range_pages(source->table.index);
	return stream;
}

static uint32
count_ranges(const BwdRowStream *stream)
{
	return bwd_groups_of(stream->range_pages, stream->heap_length);
}

static void
release(Buffer *buffer)
{
	if (BufferIsValid(*buffer))
		ReleaseBuffer(*buffer);
	*buffer = InvalidBuffer;
}

static void
leave_page(BwdRowStream *stream)
{
	release(&stream->visible.buffer);
	stream->packed.first = 0;
	stream->packed.count = stream->visible.count = stream->next_tuple = 0;
	stream->hit_taken = false;
}

void
bwd_row_stream_close(BwdRowStream *stream)
{
	leave_page(stream);
	release(&stream->fetched_buffer);
}

void
bwd_row_stream_start(BwdRowStream *stream, BwdStreamPass pass)
{
	bwd_row_stream_close(stream);
	stream->pass = pass;
	stream->window_ranges = (uint32) Max(ceil(Min(pass.first_share, 1) * count_ranges(stream)), 1);
	stream->window.end_range = stream->next_range = 0;
	stream->pages = stream->next_page = 0;
}

static inline void
next_hit(const BwdRowStream *stream, Hits *hits)
{
	if (++hits->position >= hits->rows.count)
	{
		hits->row = PG_UINT32_MAX;
		if (hits->next_message == list_length(hits->messages))
			return;
		bwd_selection_open(stream->window.selection, list_nth(hits->messages, hits->next_message++),
						   &hits->rows);
		hits->position = 0;
	}
	hits->row = (uint32) bwd_rows_value(hits->rows.numbers, hits->position);
}

/* Makes one of the window's ranges the current one.  False if its segment has been recycled. */
static bool
enter_range(BwdRowStream *stream, uint32 range)
{
	const BwdWindow *window = &stream->window;
	Relation index = stream->source->table.index;
	const BwdSegmentPlace *place;
	const BwdSegmentHeader *header;
	MemoryContext caller;

	MemoryContextReset(stream->range_memory);
	stream->view = window->views ? &window->views[range - window->first_range] : NULL;
	stream->first_page = range * stream->range_pages;
	stream->pages = bwd_pages_in_range(stream->range_pages, range, stream->heap_length);
	stream->next_page = 0;
	stream->tids = NULL;
	stream->hits.messages = window->views ? window->messages[range - window->first_range] : NIL;
	stream->hits.next_message = 0;
	stream->hits.rows.count = 0;
	next_hit(stream, &stream->hits);

	if (stream->view == NULL || stream->view->segment == BWD_NO_SEGMENT ||
		(stream->hits.messages == NIL && stream->view->changed == NULL))
		return true;
	place = &window->segments->places[stream->view->segment];
	caller = MemoryContextSwitchTo(stream->range_memory);
	if ((header = bwd_store_load_header(index, place)) != NULL)
		stream->tids = bwd_tidmap_load(index, place, header);
	MemoryContextSwitchTo(caller);
	return stream->tids != NULL;
}

/* The row at the head of the hits, which lies on the page of "packed". */
static const BwdCandidate *
yield_hit(BwdRowStream *stream, uint32 page)
{
	BwdCandidate *candidate = &stream->candidate;
	const Hits *hits = &stream->hits;

	ItemPointerSet(&candidate->root, stream->first_page + page,
				   stream->packed.roots[hits->row - stream->packed.first]);
	candidate->passes = bwd_selection_passes(&hits->rows, hits->position);
	candidate->tuple = NULL;
	candidate->rows = &hits->rows;
	candidate->position = hits->position;
	return candidate;
}

static void
find_packed_rows(BwdRowStream *stream, uint32 page)
{
	const BwdTidMap *tids = stream->tids;

	bwd_tidmap_rows(tids, page, &stream->packed);
	if (tids != NULL && page < tids->pages &&
		stream->packed.first + stream->packed.count != tids->first_rows[page + 1])
		bwd_report_damage(stream->source->table.index, "A TID map contradicts itself.");
}

/* Tells the listener of the last row under the window's limit.  False if that is recycled. */
static bool
report_cutoff(BwdRowStream *stream)
{
	const BwdWindow *window = &stream->window;
	const BwdOutcome *outcome = &window->report.engine;
	uint32 page;

	if (!enter_range(stream, window->segments->places[outcome->last_segment].range))
		return false;
	while (stream->hits.row != outcome->last_row)
		next_hit(stream, &stream->hits);
	page = bwd_tidmap_page(stream->tids, outcome->last_row);
	find_packed_rows(stream, page);
	stream->pass.cut_off(yield_hit(stream, page), stream->pass.context);
	leave_page(stream);
	return true;
}

static void
fall_back(BwdRowStream *stream, const char *reason)
{
	BwdStreamTotals *totals = stream->totals;

	if (totals->fallback == NULL || strcmp(totals->fallback, reason) != 0)
		totals->fallback = MemoryContextStrdup(stream->memory, reason);
	bwd_query_count_fallback();
	if (stream->required)
		bwd_query_report_required(totals->fallback);
	pgstat_count_heap_scan(stream->source->table.heap);
	stream->window.views = NULL;
}

/* Opens a window at the next range.  Each is larger than the last, as far as its rows have room. */
static void
open_window(BwdRowStream *stream)
{
	BwdWindow *window = &stream->window;
	uint32 first = stream->next_range;
	uint32 end = first + Min(stream->window_ranges, count_ranges(stream) - first);
	double growth;

	do
	{
		MemoryContext caller = MemoryContextSwitchTo(stream->window_memory);
		const char *reason;

		MemoryContextReset(stream->window_memory);
		*window = (BwdWindow){first, end, stream->pass.limit};
		reason = bwd_window_ask(stream->source, window);
		MemoryContextSwitchTo(caller);
		if (reason != NULL)
		{
			fall_back(stream, reason);
			break;
		}
		stream->totals->answers++;
		bwd_report_add(&stream->totals->report, &window->report);
	} while (window->report.engine.cut_off && !report_cutoff(stream));

	growth = Min(WINDOW_GROWTH, 0.8 * (double) bwd_window_room() / (double) (window->bytes + 1));
	stream->window_ranges =
		(uint32) Max(Min(growth * (window->end_range - first), count_ranges(stream)), 1);
}

static bool
next_range(BwdRowStream *stream)
{
	if (stream->next_range >= count_ranges(stream))
		return false;
	if (stream->next_range >= stream->window.end_range)
		open_window(stream);
	while (!enter_range(stream, stream->next_range))
		open_window(stream);
	stream->next_range++;
	return true;
}

/* A few pages are worth caching for the next query; a large table's are not. */
static BufferAccessStrategy
count_read(BwdRowStream *stream)
{
	if (++stream->pages_read == (uint64) NBuffers / 4)
	{
		MemoryContext caller = MemoryContextSwitchTo(stream->memory);

		stream->strategy = GetAccessStrategy(BAS_BULKREAD);
		MemoryContextSwitchTo(caller);
	}
	return stream->strategy;
}

static inline bool
page_has_hit(const BwdRowStream *stream)
{
	return stream->hits.row < stream->packed.first + stream->packed.count;
}

static void
read_page(BwdRowStream *stream, uint32 page)
{
	const BwdPageRows *packed = &stream->packed;
	const uint32 *mask =
		stream->tids ? stream->window.segments->masks[stream->view->segment] : NULL;
	Hits *hits = &stream->hits;

	stream->totals->report.pages_checked++;
	bwd_heap_page_visible(&stream->visible, stream->source->table.heap, stream->first_page + page,
						  stream->source->snapshot, count_read(stream));

	memset(stream->verdicts, UNTESTED, sizeof(stream->verdicts));
	for (int i = 0; i < packed->count; i++)
		if (mask == NULL || !bwd_mask_has(mask, packed->first + i))
			stream->verdicts[packed->roots[i]] = FAILS;
	for (; page_has_hit(stream); next_hit(stream, hits))
		stream->verdicts[packed->roots[hits->row - packed->first]] =
			bwd_selection_passes(&hits->rows, hits->position) ? PASSES : UNTESTED;
}

/* The next page of the range that has a hit or has changed, or else the range's end. */
static uint32
find_page(const BwdRowStream *stream)
{
	const BwdRangeView *view = stream->view;
	uint32 page = stream->next_page;
	uint32 end = stream->pages;

	if (view == NULL)
		return page;
	if (stream->hits.row != PG_UINT32_MAX)
		end = Min(end, bwd_tidmap_page(stream->tids, stream->hits.row));
	while (view->changed != NULL && page < end && !bwd_page_set_has(view->changed, page))
		page++;
	return view->changed != NULL ? page : end;
}

static bool
next_page(BwdRowStream *stream)
{
	const BwdRangeView *view;
	uint32 page;

	leave_page(stream);
	CHECK_FOR_INTERRUPTS();
	while (stream->next_page >= stream->pages || (page = find_page(stream)) >= stream->pages)
		if (!next_range(stream))
		{
			stream->pages = 0;
			return false;
		}

	view = stream->view;
	stream->next_page = page + 1;
	find_packed_rows(stream, page);
	if (view == NULL || (view->suspect != NULL && bwd_page_set_has(view->suspect, page)))
		read_page(stream, page);
	return true;
}

static const BwdCandidate *
next_tuple(BwdRowStream *stream)
{
	BwdHeapPage *visible = &stream->visible;
	BwdCandidate *candidate = &stream->candidate;

	while (stream->next_tuple < visible->count)
	{
		int i = stream->next_tuple++;
		Verdict verdict = stream->verdicts[visible->roots[i]];

		if (verdict == FAILS)
			continue;
		stream->totals->report.unpacked_rows += verdict == UNTESTED;
		candidate->tuple = &visible->tuples[i];
		candidate->buffer = visible->buffer;
		candidate->root = candidate->tuple->t_self;
		ItemPointerSetOffsetNumber(&candidate->root, visible->roots[i]);
		candidate->passes = verdict == PASSES;
		return candidate;
	}
	return NULL;
}

/*
 * The tuple is known to be visible, and a pin keeps it in place.  The lock only waits out a cleanup
 * that began before the pin.
 */
static HeapTuple
fetch_tuple(BwdRowStream *stream, ItemPointerData tid)
{
	Relation heap = stream->source->table.heap;
	BlockNumber block = ItemPointerGetBlockNumber(&tid);
	OffsetNumber offset = ItemPointerGetOffsetNumber(&tid);
	HeapTuple tuple = &stream->fetched;
	Page page;

	if (!BufferIsValid(stream->fetched_buffer) ||
		ItemPointerGetBlockNumber(&tuple->t_self) != block)
	{
		release(&stream->fetched_buffer);
		stream->fetched_buffer =
			ReadBufferExtended(heap, MAIN_FORKNUM, block, RBM_NORMAL, count_read(stream));
		LockBuffer(stream->fetched_buffer, BUFFER_LOCK_SHARE);
		TestForOldSnapshot(stream->source->snapshot, heap, BufferGetPage(stream->fetched_buffer));
		LockBuffer(stream->fetched_buffer, BUFFER_LOCK_UNLOCK);
	}
	page = BufferGetPage(stream->fetched_buffer);
	if (offset <= PageGetMaxOffsetNumber(page) && ItemIdIsRedirected(PageGetItemId(page, offset)))
		offset = ItemIdGetRedirect(PageGetItemId(page, offset));
	if (offset > PageGetMaxOffsetNumber(page) || !ItemIdIsNormal(PageGetItemId(page, offset)))
		bwd_report_damage(
			stream->source->table.index,
			psprintf("It has a row at (%u,%u), and the table has none.", block, offset));

	tuple->t_data = (HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offset));
	tuple->t_len = ItemIdGetLength(PageGetItemId(page, offset));
	tuple->t_tableOid = RelationGetRelid(heap);
	ItemPointerSet(&tuple->t_self, block, offset);
	return tuple;
}

void
bwd_row_stream_fetch(BwdRowStream *stream, ItemPointerData tid, TupleTableSlot *slot)
{
	HeapTuple tuple = fetch_tuple(stream, tid);

	ExecStoreBufferHeapTuple(tuple, slot, stream->fetched_buffer);
}

ItemPointerData
bwd_row_stream_locate(BwdRowStream *stream, ItemPointerData tid)
{
	return fetch_tuple(stream, tid)->t_self;
}

static const BwdCandidate *
next_packed(BwdRowStream *stream)
{
	BwdCandidate *candidate = &stream->candidate;

	if (stream->hit_taken)
		next_hit(stream, &stream->hits);
	if (!(stream->hit_taken = page_has_hit(stream)))
		return NULL;
	if (!yield_hit(stream, stream->next_page - 1)->passes)
	{
		stream->totals->report.unpacked_rows++;
		candidate->tuple = fetch_tuple(stream, candidate->root);
		candidate->buffer = stream->fetched_buffer;
	}
	return candidate;
}

const BwdCandidate *
bwd_row_stream_next(BwdRowStream *stream)
{
	const BwdCandidate *candidate;

	do
		candidate =
			BufferIsValid(stream->visible.buffer) ? next_tuple(stream) : next_packed(stream);
	while (candidate == NULL && next_page(stream));
	return candidate;
}

void
bwd_row_stream_decode(const BwdRowStream *stream, const BwdCandidate *candidate,
					  TupleTableSlot *slot)
{
	bwd_selection_decode(stream->window.selection, candidate->rows, candidate->position, slot);
}
