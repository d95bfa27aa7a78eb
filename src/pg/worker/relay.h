/*
 * relay.h
 *		Carries jobs from backends to engines, and their replies back.
 */
#ifndef INFER_PG_RELAY_H
#define INFER_PG_RELAY_H

#include "pg/worker/engine.h"

extern void relay_init(void);

/* Each does a bounded amount of work, and sets the latch if more is waiting. */
extern void relay_serve_clients(void);
extern void relay_read_engine(Engine *engine);

/* Fails the jobs of an engine that is dying. */
extern void relay_fail_jobs(Engine *engine);
/* Answers those who wait for an engine that has gone. */
extern void relay_answer_unloaders(Engine *engine);

/* The place of its oldest job in the order of arrival, from 1, or 0 if it has none. */
extern uint64 relay_oldest_job(Engine *engine);

#endif
