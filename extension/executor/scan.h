/*
 * scan.h
 *	  The BwdScan plan node: the rows of one table that pass a filter, perhaps in an order.
 *
 * Its scan tuple is the table's row.  custom_exprs has the conditions that the engine tests, and
 * then the expressions of the order; the qual has the other conditions.
 */
#ifndef BWD_EXECUTOR_SCAN_H
#define BWD_EXECUTOR_SCAN_H

#include "nodes/extensible.h"

#include "executor/stream.h"
#include "translate/constants.h"

/* The members of custom_private. */
typedef enum BwdScanPrivate
{
	BWD_SCAN_INDEX,		/* a list of its one OID */
	BWD_SCAN_OFFLOADED, /* for each condition in PostgreSQL's order, whether the engine tests it */
	BWD_SCAN_ORDER,		/* for each expression of the order, the flags of translate/order.h */
	BWD_SCAN_PROJECTED, /* attribute numbers of all the columns needed, if the index has them */
	BWD_SCAN_PROJECTS,	/* whether it has; else rows are fetched from the heap */
	BWD_SCAN_FIRST_ASK	/* the share of the table to ask about first, or the rows of an order */
} BwdScanPrivate;

typedef struct BwdScanState
{
	CustomScanState node;
	List *filter;
	List *order;
	List *conditions; /* an ExprState for each, in PostgreSQL's order */
	List *remaining;  /* those of them that the engine does not test */
	bool projects;
	List *projected;

	BwdWindowSource source;
	BwdEvaluator evaluator;
	MemoryContext memory; /* of one execution */
	bool started;
	BwdFetcher *fetcher;
	BwdRowStream *stream;
	struct BwdRounds *rounds; /* if there is an order */
	bool tid_is_root;		  /* in the scan tuple, which has not been near the heap */
	BwdStreamTotals totals;

	/* The TIDs of the rows so far, if they may be wanted backwards. */
	bool scrolls;
	bool exhausted;
	Tuplestorestate *history;
	TupleTableSlot *history_slot;
} BwdScanState;

extern const CustomScanMethods bwd_scan_methods;

static inline void *
bwd_scan_private(const BwdScanState *state, BwdScanPrivate member)
{
	return list_nth(((const CustomScan *) state->node.ss.ps.plan)->custom_private, member);
}

static inline double
bwd_scan_first_ask(const BwdScanState *state)
{
	return floatVal(bwd_scan_private(state, BWD_SCAN_FIRST_ASK));
}

/* scan.c: puts a row in the scan tuple, and tests what the engine has not. */
extern bool bwd_scan_take(BwdScanState *state, const BwdCandidate *candidate);

/* scan.c: the same for a row that the engine passed, once its projected columns are stored. */
extern bool bwd_scan_complete(BwdScanState *state, ItemPointerData root);

/* rounds.c: yields the rows in order, into the scan tuple. */
extern struct BwdRounds *bwd_rounds_create(BwdScanState *state);
extern bool bwd_rounds_next(struct BwdRounds *rounds);

/* rounds.c: goes back to before the first row. */
extern void bwd_rounds_reset(struct BwdRounds *rounds);

/* scanexplain.c */
extern void bwd_scan_explain(CustomScanState *node, List *ancestors, ExplainState *es);

#endif
