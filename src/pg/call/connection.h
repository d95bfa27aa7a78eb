/*
 * connection.h
 *		This backend's end of its channel to the worker.  Nothing here waits.
 */
#ifndef INFER_PG_CONNECTION_H
#define INFER_PG_CONNECTION_H

#include "pg/channel.h"

/*
 * Returns the channel, making it if need be, or NULL while there is no worker.  "on_close" is
 * called just before that channel goes away, perhaps at process exit.
 */
extern Channel *connection_open(void (*on_close)(void));

/* The rest need an open connection. */

/* Returns the message to fill and send next, or NULL while the last one is still going out. */
extern ChannelRequest *connection_next_request(void);
extern void connection_send(void);

/* Returns a frame, valid until the next call, or NULL.  Closes if the worker has gone. */
extern const WireFrame *connection_receive(void);

/* Tells the worker that some slot's job is no longer wanted.  Safe during abort. */
extern void connection_signal_cancel(void);

#endif
