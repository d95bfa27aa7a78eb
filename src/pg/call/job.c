/*
 * job.c
 *		Moves this backend's jobs to the worker, and their replies back.
 *
 * Neither direction ever blocks, so two full queues cannot deadlock.  Requests go one after
 * another, because interleaved ones could deadlock on the worker's admission budget.
 *
 * A job whose engine or worker dies before its caller has taken any output is sent again.  Answers
 * depend only on the request, so the caller cannot tell.  The second try is an ordinary one, since
 * most losses are no job's doing.  The last is isolated: a job that kills engines then takes no
 * other along, and those that ran beside it are out of its way.  Lost workers are counted apart,
 * or one would fail every job that was waiting for that last try.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/clock.h"
#include "pg/call/connection.h"
#include "pg/call/job.h"
#include "pg/compat.h"
#include "pg/report.h"
#include "pg/shared.h"

#define MAX_TRIES 3
#define WORKER_GRACE_S 5 /* covers a restart of the worker */
#define NO_WORKER_POLL_MS 20
#define WORKER_POLL_MS 500

const JobDiversion *job_diversion;

static Channel *channel; /* NULL while there is no connection */
static dlist_head queue = DLIST_STATIC_INIT(queue);
static Job *slots[CHANNEL_SLOTS];
static int slots_used;
static Job *sending;

/* Failures that are recorded where nothing may be allocated. */
static InferError worker_lost = {.code = INFER_ERR_ENGINE_LOST,
								 .message = "the infer worker exited during the call",
								 .hint = "It restarts by itself. Try again."};
static InferError reply_lost = {.code = INFER_ERR_OUT_OF_MEMORY,
								.message = "could not store the engine's reply"};

static void
free_slot(Job *job)
{
	pg_atomic_write_u64(&channel->slots[job->slot].wanted, 0);
	slots[job->slot] = NULL;
	slots_used--;
	if (sending == job)
		sending = NULL;
}

static bool
has_slot(const Job *job)
{
	return slots[job->slot] == job;
}

/* Runs during abort too, so it does not wait, allocate or raise an error. */
static void
cancel_job(void *arg)
{
	Job *job = arg;

	if (job->state == JOB_QUEUED)
		dlist_delete(&job->queue_node);
	else if (has_slot(job))
	{
		free_slot(job);
		connection_signal_cancel();
	}
}

static void
requeue(Job *job)
{
	resetStringInfo(&job->output);
	job->state = JOB_QUEUED;
	dlist_push_head(&queue, &job->queue_node);
}

static bool
try_again(Job *job, int *losses)
{
	if (++*losses == MAX_TRIES || job->output_taken || job_ended(job))
		return false;
	requeue(job);
	return true;
}

static void
fail_job(Job *job, InferError *error)
{
	job->state = JOB_FAILED;
	job->error = error;
}

static void
on_connection_close(void)
{
	for (int slot = CHANNEL_SLOTS - 1; slot >= 0; slot--)
	{
		Job *job = slots[slot];

		if (job == NULL)
			continue;
		free_slot(job);
		if (!try_again(job, &job->workers_lost))
			fail_job(job, &worker_lost);
	}
	channel = NULL;
}

/* Gives the oldest queued job a slot, and makes it the one being sent. */
static void
start_sending(void)
{
	Job *job = dlist_container(Job, queue_node, dlist_pop_head_node(&queue));

	for (job->slot = 0; slots[job->slot] != NULL; job->slot++)
		;
	job->id = pg_atomic_fetch_add_u64(&shared->next_job, 1);
	job->state = JOB_SENDING;
	job->sent = 0;
	slots[job->slot] = sending = job;
	slots_used++;

	pg_write_barrier();
	channel->slots[job->slot].label = job->label;
	pg_write_barrier();
	pg_atomic_write_u64(&channel->slots[job->slot].wanted, job->id);
}

static void
fill_request(ChannelRequest *request, Job *job)
{
	const char *bytes = job->spec.key.data + sizeof(EngineKey);
	size_t total = job->spec.key.len - sizeof(EngineKey);
	uint16 first_kind = job->spec.unload ? CHANNEL_UNLOAD : WIRE_BEGIN;

	memcpy(&request->engine, job->spec.key.data, sizeof(EngineKey));
	request->fingerprint = job->fingerprint;
	request->isolate = job->engines_lost == MAX_TRIES - 1;
	request->pauses = job->pauses;
	request->frame.header = (WireHeader){.job = job->id,
										 .slot = job->slot,
										 .kind = job->sent == 0 ? first_kind : WIRE_MORE,
										 .len = Min(total - job->sent, WIRE_PAYLOAD_BYTES),
										 .total = total};
	memcpy(request->frame.payload, bytes + job->sent, request->frame.header.len);
	job->sent += request->frame.header.len;
	if (job->sent == total)
	{
		job->state = JOB_RUNNING;
		sending = NULL;
	}
}

static void
send_requests(void)
{
	ChannelRequest *request;

	while ((request = connection_next_request()) != NULL)
	{
		if (sending == NULL)
		{
			if (dlist_is_empty(&queue) || slots_used == CHANNEL_SLOTS)
				return;
			start_sending();
		}
		fill_request(request, sending);
		connection_send();
	}
}

static void
take_output(Job *job, const WireFrame *frame)
{
	JobState state = job->state;

	/* The failure stands if the append raises an error, so no answer ever has a gap. */
	fail_job(job, &reply_lost);
	appendBinaryStringInfo(&job->output, frame->payload, (int) frame->header.len);
	if (job->spec.in_pieces)
		appendStringInfoChar(&job->output, '\0');
	job->state = state;
}

static void
take_failure(Job *job, const InferError *error)
{
	if (error_is_loss(error) && try_again(job, &job->engines_lost))
		return;
	fail_job(job, &reply_lost);
	job->error = memcpy(MemoryContextAlloc(job->context, sizeof *error), error, sizeof *error);
}

/* The worker has checked the frame's slot, kind and length. */
static void
take_reply(const WireFrame *frame)
{
	Job *job = slots[frame->header.slot];

	if (job == NULL || job->id != frame->header.job || job_ended(job))
		return;
	if (frame->header.kind == WIRE_OUTPUT)
	{
		take_output(job, frame);
		return;
	}
	free_slot(job);
	if (frame->header.kind == WIRE_FAILED)
		take_failure(job, (const InferError *) frame->payload);
	else if (frame->header.kind == CHANNEL_SEND_AGAIN)
	{
		job->pauses++;
		requeue(job);
	}
	else
	{
		memcpy(&job->usage, frame->payload, sizeof job->usage);
		job->state = JOB_DONE;
	}
}

void
jobs_advance(void)
{
	const WireFrame *frame;

	channel = connection_open(on_connection_close);
	if (channel == NULL)
		return;
	while ((frame = connection_receive()) != NULL)
		take_reply(frame);
	if (channel != NULL)
		send_requests();
}

static void
sleep_on_latch(long timeout_ms, uint32 wait_event)
{
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, timeout_ms,
					 wait_event);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

static void
wait_for_worker(void)
{
	double deadline = clock_seconds() + WORKER_GRACE_S;
	uint64 generation;

	while (shared_worker(&generation) == NULL)
	{
		if (clock_seconds() > deadline)
			ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
							errmsg("the infer worker is not running"),
							errhint("Check the server log and max_worker_processes.")));
		sleep_on_latch(NO_WORKER_POLL_MS, named_wait_event("InferWorkerStart"));
	}
}

void
jobs_sleep(void)
{
	static uint32 wait_event;

	if (wait_event == 0)
		wait_event = named_wait_event("InferResult");
	if (job_diversion != NULL)
		job_diversion->sleep();
	else if (channel == NULL)
		wait_for_worker();
	else
		sleep_on_latch(WORKER_POLL_MS, wait_event);
}

void
job_wait(Job *job)
{
	/* Even for a job that has ended: those behind it should keep moving. */
	for (jobs_advance(); !job_ended(job); jobs_advance())
		jobs_sleep();
}

static Job *
create_job(const JobSpec *spec, MemoryContext parent)
{
	MemoryContext context = AllocSetContextCreate(parent, "infer job", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Job *job = palloc0(sizeof(Job));

	job->context = context;
	namestrcpy(&job->label.model, spec->model);
	job->spec = *spec;
	job->spec.key.data = memcpy(palloc(spec->key.len), spec->key.data, spec->key.len);
	job->spec.model = NameStr(job->label.model);
	initStringInfo(&job->output);
	MemoryContextSwitchTo(caller);
	return job;
}

Job *
job_submit_directly(const JobSpec *spec, MemoryContext parent)
{
	Job *job = create_job(spec, parent);

	job->fingerprint =
		hash_bytes_extended((const unsigned char *) spec->key.data, (int) spec->key.len, 0);
	job->label.role = GetUserId();
	job->label.submitted = GetCurrentTimestamp();
	job->on_reset = (MemoryContextCallback){.func = cancel_job, .arg = job};
	MemoryContextRegisterResetCallback(job->context, &job->on_reset);
	job->state = JOB_QUEUED;
	dlist_push_tail(&queue, &job->queue_node);
	return job;
}

Job *
job_refuse(const JobSpec *spec, const InferError *err, MemoryContext parent)
{
	Job *job = create_job(spec, parent);

	fail_job(job, memcpy(MemoryContextAlloc(job->context, sizeof *err), err, sizeof *err));
	return job;
}

/* The copy of a job that has not ended never does. */
static Job *
copy_job(const Job *original, MemoryContext parent)
{
	Job *job;

	if (original->state == JOB_FAILED)
		return job_refuse(&original->spec, original->error, parent);
	job = create_job(&original->spec, parent);
	job->state = original->state == JOB_DONE ? JOB_DONE : JOB_RUNNING;
	job->usage = original->usage;
	if (job->state == JOB_DONE)
		appendBinaryStringInfo(&job->output, original->output.data, original->output.len);
	return job;
}

Job *
job_submit(const JobSpec *spec, MemoryContext parent)
{
	if (job_diversion != NULL)
		return copy_job(job_diversion->find(spec), parent);
	return job_submit_directly(spec, parent);
}

Job *
job_pack(Job *job, MemoryContext context)
{
	size_t output_size = job->output.len + 1;
	Job *packed = MemoryContextAllocExtended(context, sizeof(Job) + output_size + job->spec.key.len,
											 MCXT_ALLOC_NO_OOM);

	if (packed == NULL)
		return job;
	*packed = *job;
	packed->context = NULL;
	packed->output.data = memcpy(packed + 1, job->output.data, output_size);
	packed->output.maxlen = (int) output_size;
	packed->spec.key.data =
		memcpy(packed->output.data + output_size, job->spec.key.data, job->spec.key.len);
	packed->spec.model = NameStr(packed->label.model);
	job_release(job);
	return packed;
}

size_t
job_bytes(Job *job)
{
	return job->context != NULL ? MemoryContextMemAllocated(job->context, false)
								: GetMemoryChunkSpace(job);
}

void
job_release(Job *job)
{
	if (job->context != NULL)
		MemoryContextDelete(job->context);
	else
		pfree(job);
}
