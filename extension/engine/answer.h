/*
 * answer.h
 *	  A query's groups, gathered from the words of its bindings.
 */
#ifndef BWD_ENGINE_ANSWER_H
#define BWD_ENGINE_ANSWER_H

#include "engine/binding.h"
#include "engine/records.h"
#include "engine/sink.h"

typedef struct BwdAnswer
{
	BwdRecords groups; /* keys and accumulators, as BwdInt */
	bool repeats;	   /* some key may be there twice */
	uint64_t rows;	   /* that passed the filter */
} BwdAnswer;

/* The Program, of which only the numbers of keys and the folds matter, must outlive the answer. */
extern void bwd_answer_init(BwdAnswer *answer, BwdArena *arena, const BwdProgram *program);

/* A table has the words of each of a binding's slots. */
extern void bwd_table_merge(const BwdBinding *binding, uint64_t *into, const uint64_t *from);
extern void bwd_answer_add_table(BwdAnswer *answer, const BwdBinding *binding,
								 const uint64_t *table);

/* Adds reduced records of key words and accumulator words. */
extern void bwd_answer_add_records(BwdAnswer *answer, const BwdBinding *binding,
								   const BwdRecords *records);

extern void bwd_answer_finish(BwdAnswer *answer, BwdSink sink);

/* A BwdCombine for a binding's words; the context is its Program. */
extern void bwd_words_combine(const void *context, uint64_t *into, const uint64_t *from);

#endif
