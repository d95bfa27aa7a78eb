/*
 * relay.c
 *		Carries jobs from backends to engines, and their replies back.
 *
 * A request that cannot go on yet stays at the head of its backend's queue, which then fills up
 * and holds that backend alone.  Every job that is begun ends in exactly one way: by a last reply
 * to its backend, or by a cancel to its engine.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/latch.h"

#include "base/clock.h"
#include "pg/worker/client.h"
#include "pg/worker/fleet.h"
#include "pg/worker/relay.h"
#include "pg/worker/suspects.h"

#define FRAMES_PER_TURN 512

/* Request bytes inside the engines.  A backend's only job may pass it, if that job is small. */
#define ADMISSION_BUDGET (64 << 20)
#define SMALL_REQUEST_BYTES (256 << 10)

/* It doubles each time, or a backend that runs slow SQL between frames might never get through. */
#define FIRST_PATIENCE_S 2
#define MAX_DOUBLINGS 6

/* A backend's buffer doubles as it grows, so this stays under a power of two. */
#define MAX_ANSWER_BYTES (250 << 20)

static Client **client_by_number;
static dlist_head clients = DLIST_STATIC_INIT(clients);
static uint64 arrivals;
static size_t admitted_bytes;
static Client *first_in_line; /* for the budget, or small requests could starve a large one */

void
relay_init(void)
{
	client_by_number = palloc0(MaxBackends * sizeof(Client *));
	for (int i = 0; i < MaxBackends; i++)
		pg_atomic_write_u32(&shared->backends[i].offer, 0);
}

uint64
relay_oldest_job(Engine *engine)
{
	return engine_is_busy(engine) ? dlist_head_element(RelayedJob, node, &engine->jobs)->arrival
								  : 0;
}

static void
forget_job(RelayedJob *job)
{
	if (job->header.kind == WIRE_BEGIN)
	{
		admitted_bytes -= job->header.total;
		job->client->admitted_jobs--;
		job->engine->runnable_jobs -= job->forwarded == job->header.total;
		/* Its turn may have passed already. */
		if (first_in_line != NULL)
			SetLatch(MyLatch);
	}
	if (job->client->unfinished == job)
		job->client->unfinished = NULL;
	dlist_delete(&job->node);
	job->header.job = 0;
}

static void
cancel_job(RelayedJob *job)
{
	if (job->header.job == 0)
		return;
	if (job->header.kind == WIRE_BEGIN)
		engine_cancel_job(job->engine, &job->header);
	forget_job(job);
}

static void
reply_failure(Client *client, const WireHeader *header, const InferError *err)
{
	client_reply(client, header, WIRE_FAILED, err, sizeof *err);
}

static void
reply_unloaded(Client *client, const WireHeader *header)
{
	client_reply(client, header, WIRE_DONE, &(WireUsage){0}, sizeof(WireUsage));
}

void
relay_fail_jobs(Engine *engine)
{
	while (engine_is_busy(engine))
	{
		RelayedJob *job = dlist_tail_element(RelayedJob, node, &engine->jobs);

		if (engine->failure.code == INFER_ERR_FATAL_INPUT)
			suspects_add(job->fingerprint);
		/* Newest first: a backend puts each job that it tries again at the head of its queue. */
		reply_failure(job->client, &job->header, &engine->failure);
		forget_job(job);
	}
}

void
relay_answer_unloaders(Engine *engine)
{
	while (!dlist_is_empty(&engine->unloaders))
	{
		RelayedJob *job = dlist_head_element(RelayedJob, node, &engine->unloaders);

		reply_unloaded(job->client, &job->header);
		forget_job(job);
	}
}

/* The job that an engine names, if it is one of that engine's and has not been cancelled. */
static RelayedJob *
find_job(const Engine *engine, uint64 id, uint32 number, uint16 slot)
{
	RelayedJob *job;

	if (number >= (uint32) MaxBackends || slot >= CHANNEL_SLOTS || client_by_number[number] == NULL)
		return NULL;
	job = &client_by_number[number]->jobs[slot];
	return id != 0 && job->header.job == id && job->engine == engine ? job : NULL;
}

static void
publish_progress(const Engine *engine, const WireFrame *frame)
{
	for (size_t at = sizeof(WireStatus); at < frame->header.len; at += sizeof(WireProgress))
	{
		const WireProgress *progress = (const WireProgress *) (frame->payload + at);
		RelayedJob *job = find_job(engine, progress->job, progress->client, progress->slot);

		if (job != NULL && progress->state <= WIRE_JOB_PREEMPTED)
			job->client->channel->slots[progress->slot].progress = *progress;
	}
}

static void
pass_reply(const Engine *engine, const WireFrame *frame)
{
	const WireHeader *header = &frame->header;
	RelayedJob *job = find_job(engine, header->job, header->client, header->slot);
	InferError err;

	if (job == NULL)
		return;
	job->output += header->len;
	if (job->output > MAX_ANSWER_BYTES)
	{
		infer_fail(&err, INFER_ERR_LIMIT, "answer is longer than %d MB", MAX_ANSWER_BYTES >> 20);
		infer_detail(&err, "It was stopped after %zu bytes.", job->output);
		infer_hint(&err, "Split the input.");
		reply_failure(job->client, header, &err);
		cancel_job(job);
		return;
	}
	client_reply(job->client, header, header->kind, frame->payload, header->len);
	if (header->kind == WIRE_DONE && engine->isolated)
		suspects_remove(job->fingerprint);
	if (header->kind != WIRE_OUTPUT)
		forget_job(job);
}

void
relay_read_engine(Engine *engine)
{
	WireFrame frame;

	/* If frames are left over, the socket is still readable and the main loop does not sleep. */
	for (int n = 0; n < FRAMES_PER_TURN && engine_receive(engine, &frame); n++)
	{
		if (frame.header.kind == WIRE_STATUS)
			publish_progress(engine, &frame);
		else
			pass_reply(engine, &frame);
	}
}

static void
leave_line(const Client *client)
{
	if (first_in_line != client)
		return;
	first_in_line = NULL;
	SetLatch(MyLatch);
}

static bool
fits_budget(Client *client, uint32 bytes)
{
	if (client->admitted_jobs == 0 && bytes <= SMALL_REQUEST_BYTES)
		return true;
	if (first_in_line != NULL && first_in_line != client)
		return false;
	if (admitted_bytes + bytes <= ADMISSION_BUDGET)
		return true;
	first_in_line = client;
	return false;
}

static void
remember_job(Client *client, const ChannelRequest *request, Engine *engine, dlist_head *list)
{
	RelayedJob *job = &client->jobs[request->frame.header.slot];

	*job = (RelayedJob){.header = request->frame.header,
						.client = client,
						.engine = engine,
						.fingerprint = request->fingerprint,
						.arrival = ++arrivals,
						.pauses = request->pauses};
	dlist_push_tail(list, &job->node);
}

static void
count_forwarded(RelayedJob *job, uint32 bytes)
{
	job->forwarded += bytes;
	job->engine->runnable_jobs += job->forwarded == job->header.total;
	job->client->unfinished = job->forwarded < job->header.total ? job : NULL;
}

/* This and the next two return false if the request must wait. */
static bool
begin_job(Client *client, const ChannelRequest *request)
{
	const WireHeader *header = &request->frame.header;
	bool isolate = request->isolate || suspects_include(request->fingerprint);
	Placement placement;
	Engine *engine;
	InferError err;

	if (!fits_budget(client, header->total))
		return false;
	leave_line(client);
	placement = fleet_place(&request->engine, isolate, &engine, &err);
	if (placement == PLACE_FAILED)
		reply_failure(client, header, &err);
	if (placement != PLACED || !engine_send(engine, header))
		return placement == PLACE_FAILED;

	remember_job(client, request, engine, &engine->jobs);
	count_forwarded(&client->jobs[header->slot], header->len);
	admitted_bytes += header->total;
	client->admitted_jobs++;
	return true;
}

static bool
continue_job(RelayedJob *job, const WireHeader *header)
{
	/* It may have failed on the way, or be about to. */
	if (job->header.job != header->job || !engine_is_alive(job->engine))
		return true;
	if (!engine_send(job->engine, header))
		return false;
	count_forwarded(job, header->len);
	return true;
}

static bool
begin_unload(Client *client, const ChannelRequest *request)
{
	Engine *engine = fleet_retire(&request->engine);

	if (engine != NULL)
		remember_job(client, request, engine, &engine->unloaders);
	else
		reply_unloaded(client, &request->frame.header);
	return true;
}

static bool
take_request(Client *client, ChannelRequest *request)
{
	WireHeader *header = &request->frame.header;
	RelayedJob *job = &client->jobs[header->slot];

	header->client = client->number;
	if (pg_atomic_read_u64(&client->channel->slots[header->slot].wanted) != header->job)
	{
		leave_line(client);
		return true; /* cancelled on the way */
	}
	if (header->kind == WIRE_MORE)
		return continue_job(job, header);
	cancel_job(job); /* an earlier user of the slot, if we have not yet heard of its cancel */
	return header->kind == WIRE_BEGIN ? begin_job(client, request) : begin_unload(client, request);
}

static void
take_cancels(Client *client)
{
	Channel *channel = client->channel;

	if (pg_atomic_read_u32(&channel->cancelled) == 0)
		return;
	pg_atomic_exchange_u32(&channel->cancelled, 0);
	for (int slot = 0; slot < CHANNEL_SLOTS; slot++)
		if (pg_atomic_read_u64(&channel->slots[slot].wanted) != client->jobs[slot].header.job)
			cancel_job(&client->jobs[slot]);
}

/*
 * A backend may stop within a request for as long as it likes, as with an open cursor.  The job
 * would keep its bytes of the budget, and its engine's threads and memory, from everyone else.
 */
static void
return_paused_job(Client *client)
{
	RelayedJob *job = client->unfinished;

	if (job == NULL || clock_seconds() - client->last_request <
						   FIRST_PATIENCE_S << Min(job->pauses, MAX_DOUBLINGS))
		return;
	client_reply(client, &job->header, CHANNEL_SEND_AGAIN, "", 0);
	cancel_job(job);
}

static void
serve_client(Client *client)
{
	ChannelRequest *request;
	int taken = 0;

	take_cancels(client);
	while ((request = client_peek(client)) != NULL && take_request(client, request))
	{
		client->held = NULL;
		if (++taken == FRAMES_PER_TURN)
		{
			SetLatch(MyLatch);
			break;
		}
	}
	if (request != NULL || taken > 0)
		client->last_request = clock_seconds();
	return_paused_job(client);
	client_flush(client);
}

static void
drop_client(Client *client)
{
	for (int slot = 0; slot < CHANNEL_SLOTS; slot++)
		cancel_job(&client->jobs[slot]);
	leave_line(client);
	client_by_number[client->number] = NULL;
	dlist_delete(&client->node);
	client_detach(client);
}

static void
accept_clients(void)
{
	if (pg_atomic_exchange_u32(&shared->knock, 0) == 0)
		return;
	for (int i = 0; i < MaxBackends; i++)
	{
		dsm_handle handle = pg_atomic_exchange_u32(&shared->backends[i].offer, 0);

		if (handle == 0)
			continue;
		if (client_by_number[i] != NULL)
			drop_client(client_by_number[i]);
		client_by_number[i] = client_attach(i, handle);
		if (client_by_number[i] != NULL)
			dlist_push_tail(&clients, &client_by_number[i]->node);
	}
}

void
relay_serve_clients(void)
{
	dlist_mutable_iter iter;

	accept_clients();
	/* Each turn starts with another backend, so that none always finds a socket full. */
	if (!dlist_is_empty(&clients))
		dlist_move_tail(&clients, dlist_head_node(&clients));
	dlist_foreach_modify (iter, &clients)
	{
		Client *client = dlist_container(Client, node, iter.cur);

		serve_client(client);
		if (client->detached)
			drop_client(client);
	}
}
