/*
 * schedule.h
 *	  Runs a query's Program over all its slabs.
 */
#ifndef BWD_ENGINE_SCHEDULE_H
#define BWD_ENGINE_SCHEDULE_H

#include "engine/request.h"

/* Fills in the request's answer and outcome. */
extern void bwd_schedule_run(BwdRequest *request);

#endif
