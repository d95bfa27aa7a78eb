/*
 * fleet.h
 *		All the engines: which one gets a job, what each may use, and when one is stopped.
 */
#ifndef INFER_PG_FLEET_H
#define INFER_PG_FLEET_H

#include "pg/worker/engine.h"

#define MAX_ENGINES 16

extern Engine engines[MAX_ENGINES];

#define for_each_engine(engine) \
	for (Engine * (engine) = engines; (engine) < engines + MAX_ENGINES; (engine)++)

/* Counts the starts of engines and their stops, which change the set of sockets. */
extern uint64 fleet_changes(void);

typedef enum Placement
{
	PLACED,
	PLACE_LATER, /* an idle engine is making room, or the isolated one is taken */
	PLACE_FAILED
} Placement;

/* Finds or starts the engine for a new job. */
extern Placement fleet_place(const EngineKey *key, bool isolate, Engine **placed, InferError *err);

/* Retires every engine of this key.  Returns one that is still there, or NULL. */
extern Engine *fleet_retire(const EngineKey *key);

/* Stops the engines that are idle, retired or stalled, and sends new shares. */
extern void fleet_supervise(void);
/* Retires the engines whose file is gone or whose settings are stale.  Makes system calls. */
extern void fleet_retire_outdated(void);

extern void fleet_stop_all(void);

#endif
