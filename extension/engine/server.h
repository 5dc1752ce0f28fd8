/*
 * server.h
 *	  Serves the backends' connections.
 */
#ifndef BWD_ENGINE_SERVER_H
#define BWD_ENGINE_SERVER_H

#include "segment/integer.h"

/* Starts the engine's threads.  bwd_status must be set.  False, with errno, on failure. */
extern bool bwd_server_start(int threads);

/*
 * Serves a connected socket in a thread of its own, and closes it in the end.  False, with errno,
 * if there can be no such thread; the socket is then still the caller's.
 */
extern bool bwd_server_serve(int socket);

#endif
