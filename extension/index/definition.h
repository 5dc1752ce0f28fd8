/*
 * definition.h
 *	  Refuses the indexes that bwd cannot maintain or use.
 */
#ifndef BWD_INDEX_DEFINITION_H
#define BWD_INDEX_DEFINITION_H

extern void bwd_definition_init(void);

#endif
