/*
 * expand.h
 *	  Restores the rows of a stream that is stored as runs.
 */
#ifndef BWD_ENGINE_EXPAND_H
#define BWD_ENGINE_EXPAND_H

#include "engine/resident.h"

/*
 * Fills in one segment of a resident, whose lock the caller holds, from the checked bytes of its
 * stream.  The scratch has two words for each run.  It does not fail.
 */
extern void bwd_expand_segment(BwdResident *resident, uint32_t segment, const uint32_t *words,
							   uint32_t *scratch);

#endif
