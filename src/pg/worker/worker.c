/*
 * worker.c
 *		The background worker's life and main loop.
 *
 * It has one thread, parses no file and waits in one place only, so that nothing an engine or a
 * backend does can hang it.  If it exits, its engines go with it and it is started again.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/guc.h"

#include "base/clock.h"
#include "pg/background.h"
#include "pg/compat.h"
#include "pg/models/directory.h"
#include "pg/worker/fleet.h"
#include "pg/worker/relay.h"
#include "pg/worker/worker.h"

#define HOUSEKEEPING_MS 1000
#define REAP_POLL_MS 2
#define REAP_PATIENCE_S 1 /* then the jobs fail without the exit status */

PGDLLEXPORT void infer_worker_main(Datum unused);

static void
bury_engine(Engine *engine)
{
	bool reaped = engine_reap(engine, 0);

	if (reaped || clock_seconds() - engine->killed_at > REAP_PATIENCE_S)
		relay_fail_jobs(engine);
	if (reaped)
	{
		relay_answer_unloaders(engine);
		engine->state = ENGINE_UNUSED;
	}
}

static void
serve_engine(Engine *engine)
{
	engine->full = false;
	relay_read_engine(engine);
	if (engine->state == ENGINE_DYING)
		bury_engine(engine);
	else
		engine_send_cancels(engine);
}

static void
keep_house(bool at_once)
{
	static double due;

	if (!at_once && clock_seconds() < due)
		return;
	due = clock_seconds() + HOUSEKEEPING_MS / 1000.0;
	directory_sweep();
	fleet_retire_outdated();
}

/* A wait set cannot forget a socket, so it is made anew when the engines change. */
static WaitEventSet *
current_wait_set(void)
{
	static WaitEventSet *set;
	static uint64 changes;

	if (set != NULL && changes == fleet_changes())
		return set;
	if (set != NULL)
		FreeWaitEventSet(set);
	changes = fleet_changes();
	set = create_wait_set(2 + MAX_ENGINES);
	AddWaitEventToSet(set, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, NULL);
	AddWaitEventToSet(set, WL_EXIT_ON_PM_DEATH, PGINVALID_SOCKET, NULL, NULL);
	for_each_engine (engine)
		if (engine_is_alive(engine))
			engine->wait_index =
				AddWaitEventToSet(set, WL_SOCKET_READABLE, engine->socket, NULL, NULL);
	return set;
}

static void
wait_for_work(uint32 wait_event)
{
	WaitEventSet *set = current_wait_set();
	long timeout_ms = HOUSEKEEPING_MS;
	WaitEvent event;

	for_each_engine (engine)
	{
		if (engine_is_alive(engine))
			ModifyWaitEvent(set, engine->wait_index,
							WL_SOCKET_READABLE | (engine->full ? WL_SOCKET_WRITEABLE : 0), NULL);
		else if (engine->state == ENGINE_DYING &&
				 clock_seconds() - engine->killed_at <= REAP_PATIENCE_S)
			timeout_ms = REAP_POLL_MS;
	}
	(void) WaitEventSetWait(set, timeout_ms, &event, 1, wait_event);
}

static void
on_worker_exit(int code, Datum unused)
{
	shared_set_worker(NULL);
	fleet_stop_all();
}

void
infer_worker_main(Datum unused)
{
	uint32 wait_event;

	pqsignal(SIGINT, SIG_IGN);
	background_handle_signals();
	/* To no database, but it puts the worker in pg_stat_activity. */
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	MemoryContextSwitchTo(TopMemoryContext);

	wait_event = named_wait_event("InferWorkerMain");
	relay_init();
	before_shmem_exit(on_worker_exit, 0);
	shared_set_worker(MyProc);

	for (;;)
	{
		bool reload;

		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		reload = ConfigReloadPending;
		if (reload)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
		keep_house(reload);
		for_each_engine (engine)
			if (engine->state != ENGINE_UNUSED)
				serve_engine(engine);
		relay_serve_clients();
		fleet_supervise();
		wait_for_work(wait_event);
	}
}

void
worker_register(void)
{
	BackgroundWorker worker = background_worker("infer worker", "infer_worker_main");

	/* So that it runs on a hot standby too. */
	worker.bgw_start_time = BgWorkerStart_ConsistentState;
	worker.bgw_restart_time = 1;
	RegisterBackgroundWorker(&worker);
}
