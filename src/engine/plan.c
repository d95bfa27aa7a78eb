/*
 * plan.c
 *		Divides one step's tokens among the running jobs.
 *
 * Jobs that are decoding come first, a token each, dealt round the clients.  Prompts fill the
 * rest in chunks, and always get some.  While somebody is reading a stream they get little more
 * than that, so that the gaps between tokens stay even.
 */
#include "engine/scheduler.h"

#define MIN_PREFILL_ROWS 24
#define PICKS_KEPT_FOR_PREFILL 4

typedef struct Planner
{
	Scheduler *scheduler;
	Plan *plan;
	int rows_left;
	int picks_left;
	bool streaming;
} Planner;

/* Moves a client's cursor to its next job that is decoding, or that is not. */
static Job *
seek(Client *client, const Link *from, bool decoding)
{
	Job *job = LIST_AT(&client->running, from, Job, in_client);

	while (job != NULL && job_is_decoding(job) != decoding)
		job = LIST_AT(&client->running, job->in_client.next, Job, in_client);
	return client->cursor = job;
}

/* Returns how many clients have such a job. */
static int
rewind_clients(Scheduler *scheduler, bool decoding)
{
	int count = 0;

	LIST_EACH (Client, client, &scheduler->clients, in_scheduler)
		count += seek(client, client->running.next, decoding) != NULL;
	return count;
}

static void
plan_decode(Planner *planner, int most)
{
	Link *clients = &planner->scheduler->clients;
	Plan *plan = planner->plan;
	Client *last_served = NULL;

	for (int nclients = rewind_clients(planner->scheduler, true);
		 nclients > 0 && plan->nentries < most;)
		LIST_EACH (Client, client, clients, in_scheduler)
		{
			Job *job = client->cursor;

			if (job == NULL || plan->nentries == most)
				continue;
			plan->entries[plan->nentries++] = (PlanEntry){job, .nrows = 1};
			planner->streaming |= (job->params.flags & WIRE_STREAM) != 0;
			nclients -= seek(client, job->in_client.next, true) == NULL;
			last_served = client;
		}
	planner->rows_left -= plan->nentries;
	planner->picks_left -= plan->nentries;

	/* The next deal begins where this one ran out: the list's head moves there. */
	if (last_served != NULL && plan->nentries == most)
	{
		list_remove(clients);
		list_insert_before(last_served->in_scheduler.next, clients);
	}
}

static PlanEntry *
entry_for(Plan *plan, Job *job)
{
	for (int i = plan->nentries - 1; i >= 0; i--)
		if (plan->entries[i].job == job)
			return &plan->entries[i];
	plan->entries[plan->nentries] = (PlanEntry){job, .nrows = 0};
	return &plan->entries[plan->nentries++];
}

/* Gives a client's prompts up to "share" more rows.  The caller has one row and one pick left. */
static void
plan_prompts(Planner *planner, Client *client, int share)
{
	client->last_prefill = planner->scheduler->counters.steps + 1;
	while (client->cursor != NULL && share > 0 && planner->picks_left > 0)
	{
		Job *job = client->cursor;
		PlanEntry *entry = entry_for(planner->plan, job);
		int ready = sequence_ready(planner->scheduler->cache, &job->sequence) - entry->nrows;
		int unpicked = MAX_OF(job->first_pick - job->sequence.ncomputed - entry->nrows, 0);
		int nrows = MIN_OF(MIN_OF(ready, share), unpicked + planner->picks_left);

		planner->picks_left -= MAX_OF(nrows - unpicked, 0);
		planner->rows_left -= nrows;
		share -= nrows;
		entry->nrows += nrows;
		if (nrows == ready)
			seek(client, job->in_client.next, false);
	}
}

/* Of the clients with a prompt to compute, the one whose last turn is longest ago. */
static Client *
next_in_turn(const Scheduler *scheduler)
{
	Client *best = NULL;

	LIST_EACH (Client, client, &scheduler->clients, in_scheduler)
		if (client->cursor != NULL && (best == NULL || client->last_prefill < best->last_prefill ||
									   (client->last_prefill == best->last_prefill &&
										client->cursor->arrival < best->cursor->arrival)))
			best = client;
	return best;
}

static void
plan_prefill(Planner *planner)
{
	int nclients = rewind_clients(planner->scheduler, false);
	int share = MAX_OF(planner->rows_left / MAX_OF(nclients, 1), MIN_PREFILL_ROWS);
	Client *client;

	while (planner->rows_left > 0 && planner->picks_left > 0 &&
		   (client = next_in_turn(planner->scheduler)) != NULL)
		plan_prompts(planner, client, MIN_OF(share, planner->rows_left));
}

static bool
goes_before(const Sequence *a, const Sequence *b)
{
	for (int page = 0; page < a->npages && page < b->npages; page++)
		if (a->pages[KV_STORED][page] != b->pages[KV_STORED][page])
			return a->pages[KV_STORED][page] < b->pages[KV_STORED][page];
	return false;
}

/* Makes neighbours of the jobs that share pages.  qsort() may allocate. */
static void
sort_by_pages(Plan *plan)
{
	for (int i = 1; i < plan->nentries; i++)
	{
		PlanEntry entry = plan->entries[i];
		int at = i;

		for (; at > 0 && goes_before(&entry.job->sequence, &plan->entries[at - 1].job->sequence);
			 at--)
			plan->entries[at] = plan->entries[at - 1];
		plan->entries[at] = entry;
	}
}

void
scheduler_plan(Scheduler *scheduler, int budget, Plan *plan)
{
	int max_picks = scheduler->cache->backend->max_picks;
	Planner planner = {scheduler, plan, budget, max_picks, false};
	int most = MIN_OF(budget, max_picks);

	plan->nentries = 0;
	if (rewind_clients(scheduler, false) > 0)
		most = MIN_OF(budget - MIN_OF(MIN_PREFILL_ROWS, DIVIDE_UP(budget, 2)),
					  max_picks - PICKS_KEPT_FOR_PREFILL);
	plan_decode(&planner, most);
	if (planner.streaming)
		planner.rows_left = MIN_OF(planner.rows_left, MAX_OF(MIN_PREFILL_ROWS, plan->nentries / 2));
	plan_prefill(&planner);
	sort_by_pages(plan);
}

void
scheduler_plan_whole(Scheduler *scheduler, int budget, Plan *plan)
{
	Client *client;

	plan->nentries = 0;
	rewind_clients(scheduler, false);
	while ((client = next_in_turn(scheduler)) != NULL)
	{
		Job *job = client->cursor;

		budget -= job->sequence.ntokens;
		if (budget < 0 && plan->nentries > 0)
			break;
		plan->entries[plan->nentries++] = (PlanEntry){job, .nrows = job->sequence.ntokens};
		client->last_prefill = scheduler->counters.steps + 1;
		seek(client, job->in_client.next, false);
	}
}
