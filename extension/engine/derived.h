/*
 * derived.h
 *	  Structures that a Program makes of a relation's rows, kept for whoever wants the same.
 *
 * One is named by everything that it was made from: segments, masks, new rows and the Program.  So
 * it is never stale.  It goes with the relation's first slab, or sooner if memory is wanted.
 */
#ifndef BWD_ENGINE_DERIVED_H
#define BWD_ENGINE_DERIVED_H

#include "engine/request.h"

typedef struct BwdDerived
{
	BwdArena arena; /* holds all of this */
	void *contents; /* never change once it is added */
	size_t name_bytes;
	char *name;
	const BwdSlab *slab;
	int column; /* of the slab, which bwd.memory_objects counts it under */

	/* The module's lock guards the rest. */
	TAILQ_ENTRY(BwdDerived) link;
	int pins;
	bool lasts; /* else it goes with its last pin */
} BwdDerived;

/*
 * Returns one that has contents, pinned.  Or else a new one without, allocated in the arena, in
 * which the caller makes them.  The relation has some slab.
 */
extern BwdDerived *bwd_derived_find(const BwdRequest *request, int relation,
									const BwdProgram *program, BwdArena *arena);

/* Takes over the arena, and leaves it pinned. */
extern void bwd_derived_add(BwdDerived *derived, BwdArena *arena, bool lasts);

/* Comes before the slabs are unpinned. */
extern void bwd_derived_unpin(BwdDerived *derived);

/* These are for the cache.  The first drops one that is not pinned: any, or one of this slab's. */
extern bool bwd_derived_evict(const BwdSlab *slab);
extern size_t bwd_derived_bytes(const BwdSlab *slab, int column);

#endif
