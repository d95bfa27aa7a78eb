/*
 * admission.c
 *		Divides the KV cache among jobs: who starts, and who gives way when pages run out.
 *
 * A job that gives way is preempted, not failed.  Its pages stay cached for as long as they can,
 * and it later resumes from what is left of them.  The oldest running job never gives way to
 * another, and no job is accepted that could not fit alone, so some job always finishes.
 */
#include "engine/scheduler.h"

static Job *
oldest_in(const Link *list)
{
	return LIST_AT(list, list->next, Job, in_client);
}

static Job *
youngest_in(const Link *list)
{
	return LIST_AT(list, list->previous, Job, in_client);
}

static void
move_by_age(Job *job, Link *list)
{
	Link *place = list;

	list_remove(&job->in_client);
	LIST_EACH (Job, other, list, in_client)
		if (other->arrival > job->arrival)
		{
			place = &other->in_client;
			break;
		}
	list_insert_before(place, &job->in_client);
}

static void
count_work(Client *client)
{
	client->npages = client->backlog = 0;
	LIST_EACH (Job, job, &client->running, in_client)
	{
		client->npages += job->sequence.npages;
		client->backlog += job->sequence.ntokens - job->sequence.ncomputed;
	}
}

static void
preempt(Scheduler *scheduler, Job *job)
{
	sequence_close(scheduler->cache, &job->sequence);
	job->state = WIRE_JOB_PREEMPTED;
	move_by_age(job, &job->client->waiting);
	job->client->nrunning--;
	count_work(job->client);
	scheduler->nrunning--;
	scheduler->counters.preemptions++;
	scheduler_note_update(scheduler, job);
}

static Job *
oldest_running(const Scheduler *scheduler)
{
	LIST_EACH (Job, job, &scheduler->jobs, in_engine)
		if (job_is_running(job))
			return job;
	return NULL;
}

/* The youngest job of the client with the most pages; NULL if only the oldest of all runs. */
static Job *
choose_victim(const Scheduler *scheduler)
{
	const Job *oldest = oldest_running(scheduler);
	Job *victim = NULL;

	LIST_EACH (Client, client, &scheduler->clients, in_scheduler)
	{
		Job *job = youngest_in(&client->running);

		if (job == NULL || job == oldest)
			continue;
		if (victim == NULL || client->npages > victim->client->npages ||
			(client->npages == victim->client->npages && job->arrival > victim->arrival))
			victim = job;
	}
	return victim;
}

static void
preempt_one(Scheduler *scheduler)
{
	Job *victim = choose_victim(scheduler);

	preempt(scheduler, victim != NULL ? victim : oldest_running(scheduler));
}

void
scheduler_fit(Scheduler *scheduler, uint64_t bytes)
{
	while (prefix_tree_used_bytes(&scheduler->cache->tree) > bytes)
		preempt_one(scheduler);
}

static void
grow_running_jobs(Scheduler *scheduler)
{
	int nleft = scheduler->nrunning;

	/* Waiting jobs can be many, and are mostly the youngest. */
	LIST_EACH (Job, job, &scheduler->jobs, in_engine)
	{
		if (nleft == 0)
			break;
		nleft -= job_is_running(job);
		while (job_is_running(job) && !sequence_reserve(scheduler->cache, &job->sequence))
			preempt_one(scheduler);
	}
}

/* A client is given no more jobs than the coming step can make progress on. */
static bool
wants_to_start(const Scheduler *scheduler, const Client *client, int budget)
{
	const Job *job = oldest_in(&client->waiting);

	return client->admits && job != NULL && client->backlog < budget &&
		   client->nrunning < scheduler->cache->backend->max_picks &&
		   job->kv_bytes <= scheduler->cache->tree.pool.limit;
}

/* The next job of the client that has the fewest pages. */
static Job *
next_to_start(const Scheduler *scheduler, int budget)
{
	Job *best = NULL;

	LIST_EACH (Client, client, &scheduler->clients, in_scheduler)
	{
		Job *job = oldest_in(&client->waiting);

		if (!wants_to_start(scheduler, client, budget))
			continue;
		if (best == NULL || client->npages < best->client->npages ||
			(client->npages == best->client->npages && job->arrival < best->arrival))
			best = job;
	}
	return best;
}

static void
start(Scheduler *scheduler, Job *job)
{
	if (job->state == WIRE_JOB_WAITING)
	{
		job->usage.cached_tokens = MIN_OF(job->sequence.ncomputed, job->usage.prompt_tokens);
		scheduler->counters.prompt_tokens += job->usage.prompt_tokens;
		scheduler->counters.cached_tokens += job->usage.cached_tokens;
	}
	job->state = WIRE_JOB_PREFILL;
	move_by_age(job, &job->client->running);
	job->client->nrunning++;
	count_work(job->client);
	scheduler->nrunning++;
	scheduler_note_update(scheduler, job);
}

/* Only if the victim's client would still have more afterwards: else they would take turns. */
static bool
displace_for(Scheduler *scheduler, const Job *job)
{
	Job *victim = choose_victim(scheduler);
	int would_have = job->client->npages + DIVIDE_UP(job->sequence.ntokens, PAGE_TOKENS);

	if (victim == NULL || victim->client->npages - victim->sequence.npages <= would_have)
		return false;
	victim->client->admits = false;
	preempt(scheduler, victim);
	return true;
}

/* Half a page for each running job to grow into, or a job would start only to be preempted. */
static uint64_t
headroom(const Scheduler *scheduler)
{
	return scheduler->nrunning * sequence_bytes(scheduler->cache, 1, 1) / 2;
}

static OpenResult
try_to_open(Scheduler *scheduler, Job *job)
{
	if (job->kind->prepare != NULL && !job->kind->prepare(job))
		return SEQUENCE_BEHIND;
	return sequence_open(scheduler->cache, &job->sequence, headroom(scheduler));
}

void
scheduler_admit(Scheduler *scheduler, int budget)
{
	Job *job;

	LIST_EACH (Client, client, &scheduler->clients, in_scheduler)
	{
		client->admits = true;
		count_work(client);
	}
	grow_running_jobs(scheduler);
	while ((job = next_to_start(scheduler, budget)) != NULL)
	{
		OpenResult result = try_to_open(scheduler, job);

		if (result == SEQUENCE_OPENED)
			start(scheduler, job);
		else if (result == SEQUENCE_BEHIND)
			job->client->admits = false;
		else if (!displace_for(scheduler, job))
			break; /* smaller jobs must not keep a large one out for ever */
	}
}
