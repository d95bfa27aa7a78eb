/*
 * client.h
 *		The worker's end of one backend's channel.
 */
#ifndef INFER_PG_CLIENT_H
#define INFER_PG_CLIENT_H

#include "storage/shm_mq.h"

#include "pg/worker/engine.h"

typedef struct Client Client;

/* A job that an engine has been told of, or a request to unload one. */
typedef struct RelayedJob
{
	WireHeader header; /* of its first frame; .job is 0 in a free entry */
	Client *client;
	Engine *engine;
	dlist_node node; /* in the engine's jobs or unloaders */
	uint64 fingerprint;
	uint64 arrival;
	uint32 forwarded; /* bytes of the request */
	int pauses;
	size_t output; /* bytes of the answer */
} RelayedJob;

struct Client
{
	int number; /* the backend's proc number */
	dlist_node node;
	dsm_segment *segment;
	Channel *channel;
	shm_mq_handle *requests;
	shm_mq_handle *replies;
	bool detached;

	ChannelRequest *held; /* received, and not yet passed on */
	dlist_head outbox;	  /* replies that the queue had no room for */
	int admitted_jobs;
	RelayedJob *unfinished; /* whose request has been passed on in part, or NULL */
	double last_request;	/* when it last had one for us, by clock_seconds() */
	RelayedJob jobs[CHANNEL_SLOTS];
};

/* Returns NULL if the backend has left already. */
extern Client *client_attach(int number, dsm_handle handle);
extern void client_detach(Client *client);

/* Returns the next request, the same one until "held" is cleared, or NULL. */
extern ChannelRequest *client_peek(Client *client);

/* Queues a reply about the job that "header" names.  client_flush() sends what it can. */
extern void client_reply(Client *client, const WireHeader *header, uint16 kind, const void *payload,
						 size_t len);
extern void client_flush(Client *client);

#endif
