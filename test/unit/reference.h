/*
 * reference.h
 *	  A Program's answer by a plain loop over the table's values.
 */
#ifndef BWD_TEST_REFERENCE_H
#define BWD_TEST_REFERENCE_H

#include "backend.h"

/*
 * Are the groups that the query received exactly those, or bounds that enclose them?  The Program
 * must not let the value of a NULL show.  Prints the first difference.
 */
extern bool reference_agrees(Query *query);

#endif
