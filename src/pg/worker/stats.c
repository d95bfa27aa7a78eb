/*
 * stats.c
 *		The worker's writes to the figures that infer_stats shows.
 *
 * An engine counts from its own start, so only its increases are added.  Two engines can have one
 * key while the older finishes its jobs.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "pg/worker/stats.h"

/* There are more entries than engines, so one is always free. */
static EngineStats *
entry_for(const EngineKey *key)
{
	EngineStats *stalest = NULL;

	for (EngineStats *stats = shared->stats; stats < shared->stats + MAX_ENGINE_STATS; stats++)
	{
		if (engine_key_equal(&stats->key, key))
			return stats;
		if (stats->engines == 0 && (stalest == NULL || stats->last_start < stalest->last_start))
			stalest = stats;
	}
	Assert(stalest != NULL);
	*stalest = (EngineStats){.key = *key};
	return stalest;
}

static void
set_gauges(EngineStats *stats, int pid, const WireStatus *status)
{
	stats->pid = pid;
	stats->pages_active = status->pages_active;
	stats->pages_cached = status->pages_cached;
	stats->kv_held = status->kv_held;
}

EngineStats *
stats_attach(const EngineKey *key, int pid, bool takes_gauges)
{
	TimestampTz now = GetCurrentTimestamp();
	EngineStats *stats;

	LWLockAcquire(shared->stats_lock, LW_EXCLUSIVE);
	stats = entry_for(key);
	stats->engines++;
	stats->last_start = now;
	if (takes_gauges)
		set_gauges(stats, pid, &(WireStatus){0});
	LWLockRelease(shared->stats_lock);
	return stats;
}

void
stats_update(EngineStats *stats, int pid, const WireStatus *before, const WireStatus *now)
{
#define ADD_INCREASE(name) (stats->counters.name += now->counters.name - before->counters.name)
	LWLockAcquire(shared->stats_lock, LW_EXCLUSIVE);
	ADD_INCREASE(requests);
	ADD_INCREASE(steps);
	ADD_INCREASE(prompt_tokens);
	ADD_INCREASE(cached_tokens);
	ADD_INCREASE(output_tokens);
	ADD_INCREASE(preemptions);
	ADD_INCREASE(draft_tokens);
	ADD_INCREASE(accepted_tokens);
	if (stats->pid == pid)
		set_gauges(stats, pid, now);
	LWLockRelease(shared->stats_lock);
}

void
stats_note_split(EngineStats *stats, const WireSplit *split)
{
	LWLockAcquire(shared->stats_lock, LW_EXCLUSIVE);
	stats->split = *split;
	LWLockRelease(shared->stats_lock);
}

void
stats_detach(EngineStats *stats, int pid, bool lost)
{
	LWLockAcquire(shared->stats_lock, LW_EXCLUSIVE);
	stats->engines--;
	stats->restarts += lost;
	if (stats->pid == pid)
		set_gauges(stats, 0, &(WireStatus){0});
	LWLockRelease(shared->stats_lock);
}
