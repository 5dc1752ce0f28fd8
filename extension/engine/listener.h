/*
 * listener.h
 *	  The socket that backends connect to.
 */
#ifndef BWD_ENGINE_LISTENER_H
#define BWD_ENGINE_LISTENER_H

#include <stdbool.h>

/* Starts to listen.  Connections wait until bwd_listener_run().  False, with errno, on failure. */
extern bool bwd_listener_open(void);

/*
 * Hands each connection to the server, or refuses it.  Returns, with errno, only if it can do
 * neither: the process must then exit, which is what tells the waiting backends.
 */
extern void bwd_listener_run(void);

#endif
