/*
 * shared.h
 *		Our part of the main shared memory: how backends find the worker, and engines' figures.
 */
#ifndef INFER_PG_SHARED_H
#define INFER_PG_SHARED_H

#include "storage/lwlock.h"
#include "storage/proc.h"
#include "storage/spin.h"

#include "pg/channel.h"
#include "pg/jobs/board.h"

/* Beyond this many engine keys, the figures of the one unloaded longest ago are dropped. */
#define MAX_ENGINE_STATS 128

/* Outlives the engines of its key, and the worker.  Only the worker writes the figures. */
typedef struct EngineStats
{
	EngineKey key;
	TimestampTz last_start; /* 0 in an unused entry */
	int engines;			/* processes that report here */
	WireCounters counters;
	uint64 restarts;
	volatile bool is_orphan; /* no model is known to name the key; see models/orphans.c */
	WireSplit split;		 /* of the last load; all 0 before the first */

	/* Of the newest engine; 0 while there is none. */
	int pid;
	uint32 pages_active;
	uint32 pages_cached;
	uint64 kv_held;
} EngineStats;

typedef struct SharedBackend
{
	/* Both hold the handle of a backend's Channel, or 0. */
	pg_atomic_uint32 offer;	  /* until the worker takes it */
	pg_atomic_uint32 channel; /* while the backend is attached */

	pg_atomic_uint64 prompted_statement; /* for its parallel workers; see call/discretion.c */
} SharedBackend;

typedef struct Shared
{
	slock_t mutex;	   /* guards the next two */
	PGPROC *worker;	   /* NULL while there is none */
	uint64 generation; /* changes when a worker starts or exits */

	LWLock *stats_lock;
	EngineStats stats[MAX_ENGINE_STATS];

	LWLock *board_lock;
	Board board;

	pg_atomic_uint64 next_job;
	pg_atomic_uint32 knock;						   /* nonzero: look at the offers */
	SharedBackend backends[FLEXIBLE_ARRAY_MEMBER]; /* by proc number */
} Shared;

/* NULL unless the library was preloaded. */
extern Shared *shared;

extern void shared_install_hooks(void);
extern void require_preload(void);

extern PGPROC *shared_worker(uint64 *generation);
extern void shared_set_worker(PGPROC *worker);

#endif
