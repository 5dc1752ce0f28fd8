/*
 * lineage.h
 *	  What each node of a Program with joins depends on.
 */
#ifndef BWD_ENGINE_LINEAGE_H
#define BWD_ENGINE_LINEAGE_H

#include "engine/joins/joining.h"

/* Fills in what follows from the query alone, and fails a malformed one. */
extern void bwd_lineage_trace(BwdJoining *joining);

/* The value of a node that belongs to a relation, in a row that matches nothing there. */
extern BwdInt bwd_unmatched_value(const BwdJoining *joining, BwdRef node);

#endif
