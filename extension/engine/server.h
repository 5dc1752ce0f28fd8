/*
 * server.h
 *	  Serves the backends' connections.
 */
#ifndef BWD_ENGINE_SERVER_H
#define BWD_ENGINE_SERVER_H

#include "segment/integer.h"

/* Starts the engine's threads.  bwd_status must be set. */
extern void bwd_server_start(int threads);

/* Serves a connected socket in a thread of its own, and closes it in the end. */
extern void bwd_server_serve(int socket);

#endif
