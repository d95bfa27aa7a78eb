/*
 * client.c
 *		The worker's end of one backend's channel.
 *
 * The worker never waits for a backend.  Replies to one that does not read pile up in an outbox,
 * which the output of its own jobs bounds.
 */
#include "postgres.h"

#include "pg/worker/client.h"

typedef struct Reply
{
	dlist_node node;
	WireHeader header;
	char payload[FLEXIBLE_ARRAY_MEMBER];
} Reply;

Client *
client_attach(int number, dsm_handle handle)
{
	dsm_segment *segment = dsm_attach(handle);
	Client *client;

	if (segment == NULL)
		return NULL;
	client = palloc0(sizeof(Client));
	client->number = number;
	client->segment = segment;
	client->channel = dsm_segment_address(segment);
	dlist_init(&client->outbox);
	shm_mq_set_receiver((shm_mq *) client->channel->requests, MyProc);
	shm_mq_set_sender((shm_mq *) client->channel->replies, MyProc);
	client->requests = shm_mq_attach((shm_mq *) client->channel->requests, segment, NULL);
	client->replies = shm_mq_attach((shm_mq *) client->channel->replies, segment, NULL);
	return client;
}

void
client_detach(Client *client)
{
	shm_mq_detach(client->requests);
	shm_mq_detach(client->replies);
	dsm_detach(client->segment);
	while (!dlist_is_empty(&client->outbox))
		pfree(dlist_container(Reply, node, dlist_pop_head_node(&client->outbox)));
	pfree(client);
}

/* A received message stays valid until the next receive. */
ChannelRequest *
client_peek(Client *client)
{
	shm_mq_result result;
	Size size;
	void *message;

	if (client->held != NULL)
		return client->held;
	result = shm_mq_receive(client->requests, &size, &message, true);
	client->detached |= result == SHM_MQ_DETACHED;
	if (result == SHM_MQ_SUCCESS)
		client->held = message;
	return client->held;
}

void
client_reply(Client *client, const WireHeader *header, uint16 kind, const void *payload, size_t len)
{
	Reply *reply = palloc(offsetof(Reply, payload) + len);

	reply->header = *header;
	reply->header.kind = kind;
	reply->header.len = len;
	memcpy(reply->payload, payload, len);
	dlist_push_tail(&client->outbox, &reply->node);
	if (kind != WIRE_OUTPUT)
		client->channel->slots[header->slot].progress =
			(WireProgress){.job = header->job, .state = CHANNEL_JOB_ENDED};
}

/* After SHM_MQ_WOULD_BLOCK the same reply must be offered again, so it stays first. */
void
client_flush(Client *client)
{
	while (!dlist_is_empty(&client->outbox))
	{
		Reply *reply = dlist_head_element(Reply, node, &client->outbox);
		shm_mq_result result =
			shm_mq_send(client->replies, WIRE_FRAME_BYTES(reply), &reply->header, true, true);

		client->detached |= result == SHM_MQ_DETACHED;
		if (result != SHM_MQ_SUCCESS)
			return;
		dlist_delete(&reply->node);
		pfree(reply);
	}
}
