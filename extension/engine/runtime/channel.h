/*
 * channel.h
 *	  The engine's end of a backend's socket.  Every call fails the query if the backend is gone.
 */
#ifndef BWD_ENGINE_CHANNEL_H
#define BWD_ENGINE_CHANNEL_H

#include "program/protocol.h"

#define BWD_CHANNEL_BUFFER 16384

typedef struct BwdChannel
{
	int socket;
	bool polls;		 /* see BWD_POLL_MS */
	size_t read;	 /* of the bytes received */
	size_t received; /* in "input" */
	size_t pending;	 /* in "output" */
	double checked_at;
	char input[BWD_CHANNEL_BUFFER];
	char output[BWD_CHANNEL_BUFFER];
} BwdChannel;

/* Sends what is pending, and waits for the next message.  Its payload must then be read. */
extern BwdMessageHeader bwd_channel_next(BwdChannel *channel);
extern void bwd_channel_read(BwdChannel *channel, void *payload, size_t length);

/* Reads a message that must have this type and length. */
extern void bwd_channel_expect(BwdChannel *channel, BwdMessageType type, void *payload,
							   size_t length);

extern void bwd_channel_send(BwdChannel *channel, BwdMessageType type, const void *payload,
							 size_t length);

/*
 * Sends an empty message, and with it a copy of the descriptor.  False if nothing was sent, as when
 * the user has too many descriptors on their way through sockets.
 */
extern bool bwd_channel_send_file(BwdChannel *channel, BwdMessageType type, int file);

/* Flushes, then discards what the backend is still sending until it has read that and hung up. */
extern _Noreturn void bwd_channel_hang_up(BwdChannel *channel);

/* A backend cancels by hanging up.  Cheap enough to ask between any two pieces of work. */
extern bool bwd_channel_is_cancelled(BwdChannel *channel);
extern void bwd_channel_check(BwdChannel *channel);

#endif
