/*
 * classes.h
 *	  Runs a Program whose picks are all by one value, and none by rank; see program/pick.h.
 */
#ifndef BWD_ENGINE_CLASSES_H
#define BWD_ENGINE_CLASSES_H

#include "engine/query/request.h"

extern void bwd_classes_run(BwdRequest *request, const BwdProgram *program, BwdRef value,
							BwdSink sink);

#endif
