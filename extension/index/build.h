/*
 * build.h
 *	  The access method's functions that build an index.
 */
#ifndef BWD_INDEX_BUILD_H
#define BWD_INDEX_BUILD_H

#include "access/amapi.h"

extern IndexBuildResult *bwd_build(Relation heap, Relation index, struct IndexInfo *info);
extern void bwd_build_empty(Relation index);
extern char *bwd_build_phase_name(int64 phase);

#endif
