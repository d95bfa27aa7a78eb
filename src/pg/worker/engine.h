/*
 * engine.h
 *		One engine process, as the worker sees it: its start, its socket and its end.
 */
#ifndef INFER_PG_ENGINE_H
#define INFER_PG_ENGINE_H

#include <sys/stat.h>

#include "lib/ilist.h"
#include "nodes/pg_list.h"

#include "pg/shared.h"

typedef enum EngineState
{
	ENGINE_UNUSED,
	ENGINE_STARTING, /* has not said HELLO */
	ENGINE_LOADING,
	ENGINE_READY,
	ENGINE_DYING /* killed, and not yet reaped */
} EngineState;

/* The settings that an engine reads only at its start.  They are compared as bytes. */
typedef struct EngineSettings
{
	uint64 kv_cache_bytes;
	int16 threads;
	int16 pin_threads;
	int16 max_isa;
	int16 device; /* as device_named() gives it */
} EngineSettings;

typedef struct Engine
{
	EngineState state;
	pid_t pid;
	EngineKey key;
	EngineSettings settings;
	struct stat file;		/* as it was at the start */
	struct stat draft_file; /* likewise; zeros if it had none */
	int model_fd;

	int socket;
	int wait_index; /* in the main loop's wait set */

	int runnable_jobs;	  /* jobs whose whole request it has */
	dlist_head jobs;	  /* oldest first */
	dlist_head unloaders; /* requests that wait for its end */
	List *cancels;		  /* WireHeaders still to be sent */

	WireStatus status; /* the last one */
	EngineStats *stats;
	WireShare share;	/* the last one sent; all 0 before the first */
	uint64 kv_reserved; /* the most that it may hold */

	bool isolated; /* runs one job at a time, on the CPU, and has no gauges in infer_stats */
	bool full;	   /* a send would have blocked in this turn of the main loop */
	bool retiring; /* gets no new job, and stops after its last */
	bool uses_gpu;
	bool kv_confirmed; /* it has put its share in force */
	bool owes_status;  /* for a cancel */

	InferError failure; /* what its jobs are told, once it is dying */

	/* By clock_seconds(). */
	double last_sign; /* of life, or when it last owed none */
	double last_busy;
	double last_fed; /* when it was last not waiting for the rest of a request */
	double killed_at;
} Engine;

extern EngineSettings engine_current_settings(void);

/* Zeros if the key names no draft file, or that is missing. */
extern struct stat engine_stat_draft(const EngineKey *key);

/* Fills an unused entry.  On failure it stays unused. */
extern bool engine_start(Engine *engine, const EngineKey *key, bool isolated, InferError *err);

/* Sends a header and the payload after it: all of the frame, or none. */
extern bool engine_send(Engine *engine, const WireHeader *header);
extern void engine_cancel_job(Engine *engine, const WireHeader *job);
extern void engine_send_cancels(Engine *engine);

/*
 * Returns true for a frame whose kind and length are as frame.h says, and which concerns jobs.
 * Frames about the engine are taken in here, though a STATUS is also returned, for its progress.
 */
extern bool engine_receive(Engine *engine, WireFrame *frame);

/* Both kill it.  A loss is a fault, such as "stopped responding", and counts as a restart. */
extern void engine_stop(Engine *engine);
extern void engine_lose(Engine *engine, const char *fault);

/* For a dying engine.  Once this returns true, deal with its jobs and mark the entry unused. */
extern bool engine_reap(Engine *engine, int timeout_ms);

static inline bool
engine_is_alive(const Engine *engine)
{
	return engine->state != ENGINE_UNUSED && engine->state != ENGINE_DYING;
}

static inline bool
engine_is_busy(Engine *engine)
{
	return !dlist_is_empty(&engine->jobs);
}

#endif
