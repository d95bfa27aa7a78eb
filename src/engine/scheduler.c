/*
 * scheduler.c
 *		The scheduler's lists of clients and jobs.
 */
#include "engine/scheduler.h"

#include "base/alloc.h"

void
scheduler_init(Scheduler *scheduler, KvCache *cache)
{
	*scheduler = (Scheduler){.cache = cache};
	list_init(&scheduler->clients);
	list_init(&scheduler->jobs);
	list_init(&scheduler->updates);
}

static Client *
find_or_add_client(Scheduler *scheduler, uint32_t id, InferError *err)
{
	Client *added;

	LIST_EACH (Client, client, &scheduler->clients, in_scheduler)
		if (client->id == id)
			return client;
	added = infer_alloc(1, sizeof(Client), err);
	if (added == NULL)
		return NULL;
	added->id = id;
	/* Ahead of those that the last step served, and behind those that it did not. */
	added->last_prefill = scheduler->counters.steps;
	list_init(&added->running);
	list_init(&added->waiting);
	list_append(&scheduler->clients, &added->in_scheduler);
	return added;
}

bool
scheduler_add(Scheduler *scheduler, Job *job, InferError *err)
{
	job->client = find_or_add_client(scheduler, job->origin.client, err);
	if (job->client == NULL)
		return false;
	job->state = WIRE_JOB_WAITING;
	job->arrival = scheduler->arrivals++;
	list_append(&scheduler->jobs, &job->in_engine);
	list_append(&job->client->waiting, &job->in_client);
	scheduler->kv_wanted += job->kv_bytes;
	scheduler->counters.requests++;
	scheduler->counters.output_tokens += job->usage.output_tokens; /* forced from the start */
	scheduler_note_update(scheduler, job);
	return true;
}

void
scheduler_remove(Scheduler *scheduler, Job *job)
{
	Client *client = job->client;

	if (job_is_running(job))
	{
		sequence_close(scheduler->cache, &job->sequence);
		client->nrunning--;
		scheduler->nrunning--;
	}
	scheduler->kv_wanted -= job->kv_bytes;
	list_remove(&job->in_engine);
	list_remove(&job->in_client);
	job->client = NULL;
	if (list_is_empty(&client->running) && list_is_empty(&client->waiting))
	{
		list_remove(&client->in_scheduler);
		infer_free(client);
	}
}

void
scheduler_note_update(Scheduler *scheduler, Job *job)
{
	if (list_is_empty(&job->in_updates))
		list_append(&scheduler->updates, &job->in_updates);
}
