/*
 * fleet.c
 *		All the engines: which one gets a job, what each may use, and when one is stopped.
 *
 * An engine serves one key and one version of its files.  When a file or a setting changes, new
 * jobs go to a new engine while the old one finishes what it has.  Beside a key's shared engine
 * there may be an isolated one, where the jobs that may kill it take turns.
 */
#include "postgres.h"

#include "base/clock.h"
#include "pg/models/directory.h"
#include "pg/settings.h"
#include "pg/worker/fleet.h"
#include "pg/worker/relay.h"
#include "pg/worker/share.h"
#include "pg/worker/stats.h"

#define EXIT_GRACE_MS 5000
/* A statement that began before its model was dropped may have more rows to come. */
#define ORPHAN_IDLE_S 1
#define ISOLATED_IDLE_S 1
/* The relay may wait minutes for the rest of a request, and an isolated engine serves no other. */
#define ISOLATED_UNFED_S 2

StaticAssertDecl(MAX_ENGINES < MAX_ENGINE_STATS, "every engine needs an entry of figures");

Engine engines[MAX_ENGINES];

static uint64 starts;

uint64
fleet_changes(void)
{
	uint64 stops = starts;

	for_each_engine (engine)
		stops -= engine_is_alive(engine);
	return starts + stops;
}

static bool
is_same_version(const struct stat *then, const struct stat *now)
{
	return now->st_dev == then->st_dev && now->st_ino == then->st_ino &&
		   now->st_size == then->st_size && now->st_mtim.tv_sec == then->st_mtim.tv_sec &&
		   now->st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static bool
is_up_to_date(const Engine *engine)
{
	EngineSettings current = engine_current_settings();
	struct stat draft = engine_stat_draft(&engine->key);
	struct stat now;

	return memcmp(&current, &engine->settings, sizeof current) == 0 &&
		   directory_stat(engine->key.file, &now) && is_same_version(&engine->file, &now) &&
		   is_same_version(&engine->draft_file, &draft);
}

static Engine *
find_running(const EngineKey *key, bool isolated)
{
	for_each_engine (engine)
	{
		if (!engine_is_alive(engine) || engine->retiring || engine->isolated != isolated ||
			!engine_key_equal(&engine->key, key))
			continue;
		if (is_up_to_date(engine))
			return engine;
		engine->retiring = true;
	}
	return NULL;
}

/* With every entry taken, one is freed if that costs no job. */
static Placement
make_room(InferError *err)
{
	Engine *idlest = NULL;

	for_each_engine (engine)
	{
		if (engine->state == ENGINE_DYING)
			return PLACE_LATER;
		if (!engine_is_busy(engine) && (idlest == NULL || engine->last_busy < idlest->last_busy))
			idlest = engine;
	}
	if (idlest != NULL)
	{
		engine_stop(idlest);
		return PLACE_LATER;
	}
	infer_fail(err, INFER_ERR_OUT_OF_MEMORY, "too many models are busy");
	infer_detail(err, "At most %d can be loaded at once, and each has calls in flight.",
				 MAX_ENGINES);
	infer_hint(err, "Try again when some have finished.");
	return PLACE_FAILED;
}

/*
 * A new engine fits its layers to the GPU memory that is free.  So it waits for the engines that
 * are on their way out and have no job, and for the last jobs of the one that it replaces.  It does
 * not wait for one that a driver keeps from dying.
 */
static bool
gpu_is_being_freed(const EngineKey *key)
{
	bool freeing = false;

	for_each_engine (engine)
	{
		if (engine->state == ENGINE_UNUSED || !engine->uses_gpu)
			continue;
		if (engine_is_alive(engine) && !engine_is_busy(engine) &&
			(engine->retiring || engine->stats->is_orphan))
			engine_stop(engine);
		if (engine->state == ENGINE_DYING)
			freeing |= clock_seconds() - engine->killed_at < EXIT_GRACE_MS / 1000.0;
		else
			freeing |= engine->retiring && engine_key_equal(&engine->key, key);
	}
	return freeing;
}

Placement
fleet_place(const EngineKey *key, bool isolate, Engine **placed, InferError *err)
{
	/* The name comes from a table, and so from whoever supplied a dump. */
	if (!directory_name_is_valid(key->file))
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "invalid model file name \"%s\"", key->file);
		infer_hint(err, "Add the model again, with replace => true.");
		return PLACE_FAILED;
	}
	if ((*placed = find_running(key, isolate)) != NULL)
		return isolate && engine_is_busy(*placed) ? PLACE_LATER : PLACED;
	if (!isolate && gpu_is_being_freed(key))
		return PLACE_LATER;
	for_each_engine (engine)
	{
		if (engine->state != ENGINE_UNUSED)
			continue;
		if (!engine_start(engine, key, isolate, err))
			return PLACE_FAILED;
		starts++;
		*placed = engine;
		return PLACED;
	}
	return make_room(err);
}

Engine *
fleet_retire(const EngineKey *key)
{
	Engine *newest = NULL;

	for_each_engine (engine)
	{
		if (engine->state == ENGINE_UNUSED || !engine_key_equal(&engine->key, key))
			continue;
		engine->retiring = true;
		if (newest == NULL || engine->pid == engine->stats->pid)
			newest = engine;
	}
	return newest;
}

void
fleet_retire_outdated(void)
{
	for_each_engine (engine)
		if (engine_is_alive(engine) && !is_up_to_date(engine))
			engine->retiring = true;
}

/*
 * It owes nothing for a job whose backend is still sending the request.  It does for a cancelled
 * one, or callers with a statement_timeout below infer.stall_timeout would keep it for ever.
 */
static bool
owes_sign_of_life(const Engine *engine)
{
	return engine->state != ENGINE_READY || engine->full || !engine->kv_confirmed ||
		   engine->runnable_jobs > 0 || engine->owes_status;
}

static bool
has_idled_enough(const Engine *engine, double seconds)
{
	return engine->retiring || (engine->stats->is_orphan && seconds > ORPHAN_IDLE_S) ||
		   (engine->isolated && seconds > ISOLATED_IDLE_S) ||
		   (settings.idle_unload_s > 0 && seconds > settings.idle_unload_s);
}

static void
watch_engine(Engine *engine, double now)
{
	if (engine_is_busy(engine))
		engine->last_busy = now;
	if (!owes_sign_of_life(engine))
		engine->last_sign = now;
	if (!engine_is_busy(engine) || engine->runnable_jobs > 0 || engine->full)
		engine->last_fed = now;
	else if (engine->isolated && now - engine->last_fed > ISOLATED_UNFED_S)
		engine->retiring = true;

	if (now - engine->last_sign > settings.stall_timeout_s)
		engine_lose(engine, "stopped responding for longer than infer.stall_timeout");
	else if (!engine_is_busy(engine) && has_idled_enough(engine, now - engine->last_busy))
		engine_stop(engine);
}

static KvClaim
claim_of(Engine *engine)
{
	/* A dying engine claims nothing, but its memory is not free until it has been reaped. */
	KvClaim claim = {.reserved = engine->state != ENGINE_UNUSED ? engine->kv_reserved : 0};

	if (engine_is_alive(engine))
	{
		claim.oldest_job = relay_oldest_job(engine);
		claim.needed = engine->status.kv_needed;
		claim.wanted = engine->status.kv_wanted;
		claim.held = engine->status.kv_held;
	}
	return claim;
}

static void
send_share(Engine *engine, WireShare share)
{
	struct
	{
		WireHeader header;
		WireShare share;
	} frame = {{.kind = WIRE_SHARE, .len = sizeof share}, share};

	if (memcmp(&share, &engine->share, sizeof share) == 0 || !engine_send(engine, &frame.header))
		return;
	engine->kv_confirmed &= share.kv_limit == engine->share.kv_limit;
	engine->kv_reserved = Max(engine->kv_reserved, share.kv_limit);
	engine->share = share;
}

static void
share_machine(void)
{
	KvClaim claims[MAX_ENGINES];
	uint64 total = settings_kv_cache_bytes();
	uint16 places[MAX_ENGINES] = {0};
	uint16 busy = 0;

	for_each_engine (engine)
	{
		claims[engine - engines] = claim_of(engine);
		if (claims[engine - engines].oldest_job == 0)
			continue;
		places[engine - engines] = busy++;
		/* The setting may have been lowered under jobs that were admitted by the old one. */
		total = Max(total, engine->settings.kv_cache_bytes);
	}
	share_kv_cache(claims, MAX_ENGINES, total);

	for_each_engine (engine)
	{
		/*
		 * One change of limit at a time, or an old status could pass for a confirmation.  And no
		 * change while all are idle, which spares a lone caller two messages for each call.
		 */
		bool may_change = engine->kv_confirmed && busy > 0;

		if (engine_is_alive(engine))
			send_share(engine, (WireShare){.kv_limit = may_change ? claims[engine - engines].limit
																  : engine->share.kv_limit,
										   .busy_engines = Max(busy, 1),
										   .place = places[engine - engines],
										   .cold_after_ms = settings.kv_idle_release_ms});
	}
}

void
fleet_supervise(void)
{
	double now = clock_seconds();

	for_each_engine (engine)
		if (engine_is_alive(engine))
			watch_engine(engine, now);
	share_machine();
}

void
fleet_stop_all(void)
{
	for_each_engine (engine)
		if (engine_is_alive(engine))
			engine_stop(engine);
	for_each_engine (engine)
		if (engine->state == ENGINE_DYING && !engine_reap(engine, EXIT_GRACE_MS))
			stats_detach(engine->stats, engine->pid, false);
}
