/*
 * step.c
 *		Runs an engine's jobs, a step at a time, within its share of the machine.
 */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "engine/state.h"

/* A new call waits for the step in progress, and so does a cancel. */
#define STEP_SECONDS 0.2
/* Fewer tokens than this would save little time: the weights must be read in any case. */
#define MIN_STEP_TOKENS 48

static Job *
oldest_job(const Engine *engine)
{
	const Link *jobs = &engine->scheduler.jobs;

	return LIST_AT(jobs, jobs->next, Job, in_engine);
}

static void
remove_job(Engine *engine, Job *job)
{
	speculator_forget(engine->speculator, job);
	scheduler_remove(&engine->scheduler, job);
}

static void
drop_job(Engine *engine, Job *job)
{
	remove_job(engine, job);
	list_remove(&job->in_updates);
	job_free(job);
}

void
engine_drop_jobs(Engine *engine)
{
	Job *job;

	while ((job = oldest_job(engine)) != NULL)
		drop_job(engine, job);
	while ((job = engine_next_update(engine)) != NULL)
		job_free(job);
}

/* A draft model gets only what the jobs could never need, so it preempts none. */
static void
divide_share(Engine *engine)
{
	Scheduler *scheduler = &engine->scheduler;
	DraftModel *model = engine->speculator->model;
	uint64_t share = engine->share.kv_limit;
	uint64_t wanted = MAX_OF(scheduler->kv_wanted, prefix_tree_used_bytes(&engine->cache.tree));

	if (model != NULL)
		share -=
			draft_model_fit(model, &scheduler->jobs, share, (share - MIN_OF(wanted, share)) / 2);
	prefix_tree_set_limit(&engine->cache.tree, share);
}

static bool
refuse_for_size(const Engine *engine, const Job *job, InferError *err)
{
	const KvPool *pool = &engine->cache.tree.pool;
	bool fits_host = job->kv_bytes <= pool->capacity;

	infer_fail(err, INFER_ERR_CACHE_TOO_SMALL, "the request cannot fit the KV cache");
	infer_detail(err,
				 "Its prompt and answer can reach %d tokens, which take %" PRIu64
				 " MB, but the %s %" PRIu64 " MB.",
				 job->longest + 1, DIVIDE_UP(job->kv_bytes, MEBIBYTE),
				 fits_host ? "GPU has room for its layers of" : "cache has",
				 (fits_host ? kv_pool_usable(pool, pool->capacity) : pool->capacity) / MEBIBYTE);
	return infer_hint(err, "%s, or lower max_tokens.",
					  fits_host ? "Give the model fewer gpu_layers" : "Raise infer.kv_cache_size");
}

bool
engine_submit(Engine *engine, Job *job, InferError *err)
{
	const KvPool *pool = &engine->cache.tree.pool;

	if (!engine_check_device(engine, err))
		return false;
	if (job->kind->begin != NULL)
		job->kind->begin(job);
	if (job->finished)
	{
		scheduler_note_update(&engine->scheduler, job);
		return true;
	}
	job->kv_bytes = sequence_bytes(&engine->cache, job->longest, job->sequence.nfixed);
	if (job->kv_bytes > kv_pool_usable(pool, pool->capacity))
		return refuse_for_size(engine, job, err);
	return scheduler_add(&engine->scheduler, job, err);
}

void
engine_cancel(Engine *engine, uint64_t id)
{
	LIST_EACH (Job, job, &engine->scheduler.jobs, in_engine)
		if (job->origin.job == id)
		{
			drop_job(engine, job);
			return;
		}
}

static int
step_budget(const Engine *engine)
{
	if (engine->fixed_budget > 0)
		return engine->fixed_budget;
	if (engine->token_seconds == 0)
		return MIN_STEP_TOKENS;
	return (int) fmin(fmax(STEP_SECONDS / engine->token_seconds, MIN_STEP_TOKENS),
					  engine->backend->max_rows);
}

static void
note_step_time(Engine *engine, double started)
{
	double each;

	engine->last_step = clock_seconds();
	if (engine->batch.nrows < MIN_STEP_TOKENS / 2)
		return;
	each = (engine->last_step - started) / engine->batch.nrows;
	engine->token_seconds = engine->token_seconds > 0 ? (engine->token_seconds + each) / 2 : each;
}

static void
fill_batch(Engine *engine)
{
	engine->batch.nrows = engine->batch.npicks = 0;
	for (int i = 0; i < engine->plan.nentries; i++)
	{
		const PlanEntry *entry = &engine->plan.entries[i];

		job_add_rows(entry->job, entry->nrows, &engine->batch);
		if (entry->chain != NULL)
			draft_add_rows(&entry->chain->draft, &engine->batch);
	}
}

static void
run_batch(Engine *engine)
{
	double started = clock_seconds();

	model_forward(&engine->model, engine->backend, &engine->batch);
	engine->backend->ops->pick(engine->backend, &engine->batch);
	speculator_note_step(engine->speculator, &engine->batch, started);
}

static void
take_results(Engine *engine)
{
	Scheduler *scheduler = &engine->scheduler;
	const Batch *batch = &engine->batch;
	const Pick *pick = batch->picks;
	int end_row = 0;

	for (int i = 0; i < engine->plan.nentries; i++)
	{
		Job *job = engine->plan.entries[i].job;
		Chain *chain = engine->plan.entries[i].chain;
		int output_before = job->usage.output_tokens;

		end_row += engine->plan.entries[i].nrows;
		sequence_advance(&engine->cache, &job->sequence, engine->plan.entries[i].nrows);
		for (; pick < batch->picks + batch->npicks && pick->row < end_row; pick++)
			job->kind->take_pick(job, pick, batch->rows[pick->row].position);
		if (chain != NULL)
		{
			speculator_verify(engine->speculator, chain, pick);
			end_row += chain->draft.nrows;
			pick += chain->ntried;
		}
		scheduler->counters.output_tokens += job->usage.output_tokens - output_before;
		if (job_is_decoding(job))
			job->state = WIRE_JOB_DECODE;
		scheduler_note_update(scheduler, job);
		if (job->finished)
			remove_job(engine, job);
	}
	scheduler->counters.steps++;
}

static void
fail_all_jobs(Engine *engine)
{
	Job *job;

	while ((job = oldest_job(engine)) != NULL)
	{
		job->finished = true;
		job->failure = engine->backend->failure;
		scheduler_note_update(&engine->scheduler, job);
		remove_job(engine, job);
	}
}

bool
engine_check_device(const Engine *engine, InferError *err)
{
	if (engine->backend->failure != NULL)
		*err = *engine->backend->failure;
	return engine->backend->failure == NULL;
}

bool
engine_step(Engine *engine)
{
	int budget = step_budget(engine);
	double started = clock_seconds();

	divide_share(engine);
	scheduler_admit(&engine->scheduler, budget);
	if (engine->model.config.architecture->is_encoder)
		scheduler_plan_whole(&engine->scheduler, budget, &engine->plan);
	else
		scheduler_plan(&engine->scheduler, budget, &engine->plan);
	if (engine->plan.nentries == 0)
		return false;
	speculator_plan(engine->speculator, &engine->plan, budget);
	fill_batch(engine);
	run_batch(engine);
	if (engine->backend->failure != NULL)
		fail_all_jobs(engine);
	else
		take_results(engine);
	note_step_time(engine, started);
	return true;
}

Job *
engine_next_update(Engine *engine)
{
	Link *updates = &engine->scheduler.updates;
	Job *job = LIST_AT(updates, updates->next, Job, in_updates);

	if (job != NULL)
		list_remove(&job->in_updates);
	return job;
}

void
engine_set_share(Engine *engine, const WireShare *share)
{
	engine->share = *share;
	scheduler_fit(&engine->scheduler, share->kv_limit);
	divide_share(engine);
	pool_share(engine->pool, share->place, share->busy_engines);
}

/* Spare pages have no age of their own, and count as used in the last step. */
static double
release_cold(const Engine *engine, PrefixTree *tree)
{
	double cold = clock_seconds() - engine->share.cold_after_ms / 1000.0;
	double oldest = fmin(prefix_tree_oldest(tree), engine->last_step);

	if (engine->share.cold_after_ms == 0 || tree->pool.held == prefix_tree_used_bytes(tree))
		return INFINITY;
	if (oldest >= cold)
		return oldest - cold;
	prefix_tree_drop_before(tree, cold);
	return prefix_tree_oldest(tree) - cold;
}

double
engine_release_cold(Engine *engine)
{
	DraftModel *model = engine->speculator->model;

	return fmin(release_cold(engine, &engine->cache.tree),
				model != NULL ? release_cold(engine, &model->cache.tree) : INFINITY);
}

WireStatus
engine_status(const Engine *engine)
{
	const DraftModel *model = engine->speculator->model;
	const PrefixTree *tree = &engine->cache.tree;
	const Job *oldest = oldest_job(engine);

	return (WireStatus){
		.counters = engine->scheduler.counters,
		.kv_limit = engine->share.kv_limit,
		.kv_held = tree->pool.held + (model != NULL ? model->cache.tree.pool.held : 0),
		.kv_needed = oldest != NULL ? oldest->kv_bytes : 0,
		.kv_wanted = engine->scheduler.kv_wanted,
		.pages_active = tree->nused[KV_STORED],
		.pages_cached = tree->nidle[KV_STORED],
	};
}

Profile
engine_take_profile(Engine *engine)
{
	Profile profile = engine->backend->profile;

	engine->backend->profile = (Profile){0};
	return profile;
}
