/*
 * connection.c
 *		This backend's end of its channel to the worker.  Nothing here waits.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/shm_mq.h"

#include "pg/call/connection.h"
#include "pg/compat.h"
#include "pg/shared.h"

static struct
{
	dsm_segment *segment; /* NULL while closed */
	Channel *channel;
	shm_mq_handle *requests;
	shm_mq_handle *replies;
	PGPROC *worker;
	uint64 generation;
	void (*on_close)(void);

	/*
	 * shm_mq cannot take back a partly written message.  This copy outlives its job, so that it
	 * can be finished; the worker then throws it away.
	 */
	ChannelRequest outgoing;
	bool sending;
} connection;

static void
on_detach(dsm_segment *segment, Datum unused)
{
	pg_atomic_write_u32(&shared->backends[MY_PROC_NUMBER].channel, 0);
	connection.on_close();
	connection.segment = NULL;
	connection.sending = false;
}

static void
close_connection(void)
{
	shm_mq_detach(connection.requests);
	shm_mq_detach(connection.replies);
	dsm_detach(connection.segment);
}

static void
initialize_channel(Channel *channel)
{
	memset(channel, 0, offsetof(Channel, requests));
	channel->magic = CHANNEL_MAGIC;
	channel->pid = MyProcPid;
	channel->database = MyDatabaseId;
	pg_atomic_init_u32(&channel->cancelled, 0);
	for (int slot = 0; slot < CHANNEL_SLOTS; slot++)
		pg_atomic_init_u64(&channel->slots[slot].wanted, 0);
	shm_mq_set_sender(shm_mq_create(channel->requests, sizeof channel->requests), MyProc);
	shm_mq_set_receiver(shm_mq_create(channel->replies, sizeof channel->replies), MyProc);
}

static void
offer_channel(void)
{
	SharedBackend *me = &shared->backends[MY_PROC_NUMBER];
	dsm_segment *segment = dsm_create(sizeof(Channel), 0);
	Channel *channel = dsm_segment_address(segment);
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	initialize_channel(channel);
	connection.requests = shm_mq_attach((shm_mq *) channel->requests, segment, NULL);
	connection.replies = shm_mq_attach((shm_mq *) channel->replies, segment, NULL);
	MemoryContextSwitchTo(caller);
	on_dsm_detach(segment, on_detach, 0);
	dsm_pin_mapping(segment);
	connection.segment = segment;
	connection.channel = channel;

	/* Each exchange is also a memory barrier. */
	pg_atomic_exchange_u32(&me->channel, dsm_segment_handle(segment));
	pg_atomic_exchange_u32(&me->offer, dsm_segment_handle(segment));
	pg_atomic_exchange_u32(&shared->knock, 1);
	SetLatch(&connection.worker->procLatch);
}

Channel *
connection_open(void (*on_close)(void))
{
	uint64 generation;
	PGPROC *worker = shared_worker(&generation);

	/* A worker that exits before it attaches never detaches, so the queues would not tell. */
	if (connection.segment != NULL && generation != connection.generation)
		close_connection();
	if (worker == NULL)
		return NULL;
	if (connection.segment == NULL)
	{
		connection.worker = worker;
		connection.generation = generation;
		connection.on_close = on_close;
		offer_channel();
	}
	return connection.channel;
}

void
connection_send(void)
{
	connection.sending = true;
	if (shm_mq_send(connection.requests, CHANNEL_REQUEST_BYTES(&connection.outgoing),
					&connection.outgoing, true, true) == SHM_MQ_SUCCESS)
		connection.sending = false;
}

ChannelRequest *
connection_next_request(void)
{
	if (connection.sending)
		connection_send();
	return connection.sending ? NULL : &connection.outgoing;
}

const WireFrame *
connection_receive(void)
{
	Size size;
	void *frame;
	shm_mq_result result = shm_mq_receive(connection.replies, &size, &frame, true);

	if (result == SHM_MQ_DETACHED)
		close_connection();
	return result == SHM_MQ_SUCCESS ? frame : NULL;
}

void
connection_signal_cancel(void)
{
	pg_atomic_exchange_u32(&connection.channel->cancelled, 1);
	SetLatch(&connection.worker->procLatch);
}
