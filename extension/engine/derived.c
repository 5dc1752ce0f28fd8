/*
 * derived.c
 *	  Spells out names, and keeps a short list in the order of use.
 *
 * The cache calls in with its own lock held, so nothing is allocated under this one.
 */
#include "engine/derived.h"

#define MAX_KEPT 32

/* Takes bytes, or only counts them. */
typedef struct Name
{
	char *bytes;
	size_t length;
} Name;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, BwdDerived) kept = TAILQ_HEAD_INITIALIZER(kept);
static _Atomic int nkept;

static void
append(Name *name, const void *bytes, size_t length)
{
	if (name->bytes != NULL)
		memcpy(name->bytes + name->length, bytes, length);
	name->length += length;
}

static void
append_number(Name *name, uint64_t number)
{
	append(name, &number, sizeof(number));
}

/* Inputs are named by each slab, since a table's columns have other numbers in each relation. */
static void
name_program(Name *name, const BwdProgram *program)
{
	append_number(name, program->nnodes);
	for (BwdRef ref = 0; ref < program->nnodes; ref++)
	{
		BwdNode node = program->nodes[ref];

		node.detail = node.op == BWD_OP_INPUT ? 0 : node.detail;
		append(name, &node.op, offsetof(BwdNode, unused));
		append(name, &node.value, sizeof(BwdInt));
	}
	append_number(name, program->ntables);
	for (int i = 0; i < program->ntables; i++)
	{
		append_number(name, program->tables[i].length);
		append(name, program->tables[i].entries, program->tables[i].length * sizeof(int64_t));
	}
	append_number(name, program->filter);
	append_number(name, program->nkeys);
	append(name, program->keys, program->nkeys * sizeof(BwdRef));
	append_number(name, program->naccumulators);
	append(name, program->accumulators, program->naccumulators * sizeof(BwdAccumulator));
}

static void
name_share(Name *name, const BwdShare *share, const BwdProgram *program)
{
	for (BwdRef ref = 0; ref < program->nnodes; ref++)
		if (program->nodes[ref].op == BWD_OP_INPUT)
			append_number(name, bwd_share_stream(share, program->nodes[ref].detail));
	append_number(name, share->slab->nsegments);
	append_number(name, bwd_share_is_transient(share));
	for (uint32_t i = 0; i < share->slab->nsegments; i++)
	{
		const BwdSegmentRef *segment = &share->segments[i];

		append(name, segment, sizeof(BwdSegmentRef));
		if (segment->masked)
			append(name, share->masks[i], bwd_mask_bytes(segment->rows));
		if (bwd_share_is_transient(share))
			append(name, share->supply.transient[share->supply.first + i],
				   share->slab->segments[i].header->length);
	}
}

static void
name_all(Name *name, const BwdRelation *relation, const BwdProgram *program)
{
	name_program(name, program);
	for (size_t i = 0; i < relation->nshares; i++)
		name_share(name, &relation->shares[i], program);
}

static int
first_column(const BwdShare *share, const BwdProgram *program)
{
	for (BwdRef ref = 0; ref < program->nnodes; ref++)
		if (program->nodes[ref].op == BWD_OP_INPUT)
			return bwd_share_stream(share, program->nodes[ref].detail) / BWD_PARTS;
	return 0;
}

BwdDerived *
bwd_derived_find(const BwdRequest *request, int relation, const BwdProgram *program,
				 BwdArena *arena)
{
	const BwdRelation *rows = &request->relations[relation];
	BwdDerived *derived;
	Name name = {0};

	name_all(&name, rows, program);
	name = (Name){bwd_arena_allocate(arena, name.length), 0};
	name_all(&name, rows, program);

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(derived, &kept, link)
	{
		if (derived->slab == rows->shares->slab && derived->name_bytes == name.length &&
			memcmp(derived->name, name.bytes, name.length) == 0)
		{
			derived->pins++;
			break;
		}
	}
	pthread_mutex_unlock(&lock);

	if (derived != NULL)
	{
		bwd_arena_free(arena, name.bytes);
		return derived;
	}
	derived = bwd_arena_allocate(arena, sizeof(BwdDerived));
	*derived = (BwdDerived){.name_bytes = name.length,
							.name = name.bytes,
							.slab = rows->shares->slab,
							.column = first_column(rows->shares, program)};
	return derived;
}

void
bwd_derived_add(BwdDerived *derived, BwdArena *arena, bool lasts)
{
	while (nkept >= MAX_KEPT && bwd_derived_evict(NULL))
		continue;
	bwd_arena_adopt(&derived->arena, arena);
	derived->lasts = lasts;
	derived->pins = 1;

	pthread_mutex_lock(&lock);
	TAILQ_INSERT_TAIL(&kept, derived, link);
	nkept++;
	pthread_mutex_unlock(&lock);
}

/* Called with the lock.  An arena can't free the memory that it lies in. */
static void
drop(BwdDerived *derived)
{
	BwdArena arena = {0};

	TAILQ_REMOVE(&kept, derived, link);
	nkept--;
	bwd_arena_adopt(&arena, &derived->arena);
	bwd_arena_clear(&arena);
}

void
bwd_derived_unpin(BwdDerived *derived)
{
	pthread_mutex_lock(&lock);
	TAILQ_REMOVE(&kept, derived, link);
	TAILQ_INSERT_TAIL(&kept, derived, link);
	if (--derived->pins == 0 && !derived->lasts)
		drop(derived);
	pthread_mutex_unlock(&lock);
}

bool
bwd_derived_evict(const BwdSlab *slab)
{
	BwdDerived *derived;
	bool found = false;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(derived, &kept, link)
	{
		if ((found = derived->pins == 0 && (slab == NULL || derived->slab == slab)))
			break;
	}
	if (found)
		drop(derived);
	pthread_mutex_unlock(&lock);
	return found;
}

size_t
bwd_derived_bytes(const BwdSlab *slab, int column)
{
	const BwdDerived *derived;
	size_t bytes = 0;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(derived, &kept, link)
	{
		if (derived->slab == slab && derived->column == column && derived->lasts)
			bytes += derived->arena.bytes;
	}
	pthread_mutex_unlock(&lock);
	return bytes;
}
