/*
 * monitor.c
 *		The functions behind infer_models, infer_stats and infer_activity.
 *
 * They only read shared memory, so they answer while the worker is busy or gone.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/dsm.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/tuplestore.h"

#include "pg/encoding.h"
#include "pg/models/lookup.h"
#include "pg/shared.h"

#define FIRST_COUNTER 5 /* among the columns of infer_stats_rows() */

static bool
may_see_all(void)
{
	return has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

/* All zeros for an engine that has never run, as on a server that does not preload us. */
static EngineStats
read_stats(const Model *model)
{
	EngineStats found = {0};
	EngineKey key;

	if (shared == NULL)
		return found;
	model_engine_key(model, &key);
	LWLockAcquire(shared->stats_lock, LW_SHARED);
	for (int i = 0; i < MAX_ENGINE_STATS; i++)
		if (engine_key_equal(&shared->stats[i].key, &key))
			found = shared->stats[i];
	LWLockRelease(shared->stats_lock);
	return found;
}

static char *
describe_device(const WireSplit *split)
{
	if (split->gpu_layers <= 0)
		return "cpu";
	return psprintf("cuda:%d%s", split->gpu_number,
					split->gpu_layers < split->nlayers ? "+cpu" : "");
}

static void
put_stats_row(ReturnSetInfo *set, const Model *model)
{
	EngineStats stats = read_stats(model);
	int32 gpu_layers = stats.split.nlayers > 0 ? stats.split.gpu_layers : model->gpu_layers;
	Datum values[] = {
		CStringGetTextDatum(model->name),
		Int32GetDatum(stats.pid),
		BoolGetDatum(stats.split.sandboxed != 0),
		CStringGetTextDatum(describe_device(&stats.split)),
		Int32GetDatum(gpu_layers),
		[FIRST_COUNTER] = UInt64GetDatum(stats.counters.requests),
		UInt64GetDatum(stats.counters.steps),
		UInt64GetDatum(stats.counters.prompt_tokens),
		UInt64GetDatum(stats.counters.cached_tokens),
		UInt64GetDatum(stats.counters.output_tokens),
		UInt64GetDatum(stats.counters.draft_tokens),
		UInt64GetDatum(stats.counters.accepted_tokens),
		UInt64GetDatum(stats.counters.preemptions),
		UInt64GetDatum(stats.restarts),
		UInt64GetDatum(stats.pages_active),
		UInt64GetDatum(stats.pages_cached),
		UInt64GetDatum(stats.kv_held),
	};
	bool nulls[lengthof(values)] = {
		false, stats.pid == 0, stats.pid == 0 || stats.split.nlayers == 0, false, gpu_layers < 0};

	/* On a quiet server their changes would spell out another role's calls and cache hits. */
	if (!may_see_all())
		memset(&nulls[FIRST_COUNTER], true, lengthof(nulls) - FIRST_COUNTER);
	tuplestore_putvalues(set->setResult, set->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(infer_stats_rows);
Datum
infer_stats_rows(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, catalog_models())
		put_stats_row((ReturnSetInfo *) fcinfo->resultinfo, lfirst(cell));
	return (Datum) 0;
}

/* Takes no lock.  Returns false if the slot holds no job, or got another one meanwhile. */
static bool
read_slot(ChannelSlot *slot, JobLabel *label, WireProgress *progress)
{
	uint64 job = pg_atomic_read_u64(&slot->wanted);

	if (job == 0)
		return false;
	pg_read_barrier();
	*label = slot->label;
	*progress = slot->progress;
	pg_read_barrier();
	if (progress->job != job)
		*progress = (WireProgress){.state = WIRE_JOB_WAITING};
	return pg_atomic_read_u64(&slot->wanted) == job && progress->state != CHANNEL_JOB_ENDED;
}

static bool
may_see(Oid role)
{
	return has_privs_of_role(GetUserId(), role) || may_see_all();
}

static void
put_activity_row(ReturnSetInfo *set, const Channel *channel, const JobLabel *label,
				 const WireProgress *progress)
{
	static const char *const states[] = {[WIRE_JOB_WAITING] = "waiting",
										 [WIRE_JOB_PREFILL] = "prefill",
										 [WIRE_JOB_DECODE] = "decode",
										 [WIRE_JOB_PREEMPTED] = "preempted"};
	/* Another database may have another encoding. */
	const char *model = channel->database == MyDatabaseId
							? NameStr(label->model)
							: encoding_from_utf8(slice_of(NameStr(label->model)), NULL);
	Datum values[] = {
		Int32GetDatum(channel->pid),
		ObjectIdGetDatum(channel->database),
		ObjectIdGetDatum(label->role),
		CStringGetTextDatum(model),
		CStringGetTextDatum(states[progress->state < lengthof(states) ? progress->state : 0]),
		TimestampTzGetDatum(label->submitted),
		Int32GetDatum(progress->prompt_tokens),
		Int32GetDatum(progress->cached_tokens),
		Int32GetDatum(progress->output_tokens),
	};
	bool nulls[lengthof(values)] = {0};

	tuplestore_putvalues(set->setResult, set->setDesc, values, nulls);
}

static void
put_activity_rows(ReturnSetInfo *set, dsm_segment *segment)
{
	Channel *channel = dsm_segment_address(segment);
	WireProgress progress;
	JobLabel label;

	/* The backend may have left, and its handle may now belong to some other segment. */
	if (dsm_segment_map_length(segment) < sizeof(Channel) || channel->magic != CHANNEL_MAGIC)
		return;
	for (int slot = 0; slot < CHANNEL_SLOTS; slot++)
		if (read_slot(&channel->slots[slot], &label, &progress) && may_see(label.role))
			put_activity_row(set, channel, &label, &progress);
}

PG_FUNCTION_INFO_V1(infer_activity_rows);
Datum
infer_activity_rows(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *set = (ReturnSetInfo *) fcinfo->resultinfo;

	require_preload();
	InitMaterializedSRF(fcinfo, 0);
	for (int i = 0; i < MaxBackends; i++)
	{
		dsm_handle handle = pg_atomic_read_u32(&shared->backends[i].channel);
		dsm_segment *segment;

		if (handle == 0)
			continue;
		if ((segment = dsm_find_mapping(handle)) != NULL)
			put_activity_rows(set, segment);
		else if ((segment = dsm_attach(handle)) != NULL)
		{
			put_activity_rows(set, segment);
			dsm_detach(segment);
		}
	}
	return (Datum) 0;
}
