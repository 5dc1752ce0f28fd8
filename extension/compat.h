/*
 * compat.h
 *	  Every test of the server's version.
 */
#ifndef BWD_COMPAT_H
#define BWD_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "bwd needs PostgreSQL 15 or later"
#endif

/* An event set that lasts until it is freed. */
#if PG_VERSION_NUM >= 170000
#define bwd_session_event_set(events) CreateWaitEventSet(NULL, events)
#else
#define bwd_session_event_set(events) CreateWaitEventSet(TopMemoryContext, events)
#endif

/* Older servers show every extension's wait as "Extension". */
#if PG_VERSION_NUM >= 170000
#define bwd_wait_event(name) WaitEventExtensionNew(name)
#else
#define bwd_wait_event(name) PG_WAIT_EXTENSION
#endif

#endif
