/*
 * state.h
 *		What engine.c and step.c share.
 */
#ifndef INFER_ENGINE_STATE_H
#define INFER_ENGINE_STATE_H

#include "engine/draft/speculator.h"
#include "engine/engine.h"

struct Engine
{
	EngineInfo info;
	const Gguf *gguf;
	Model model;
	Kernels kernels;
	Pool *pool;
	BackendSetup setup;
	Device device;
	Backend *backend;
	KvCache cache;
	Scheduler scheduler;
	Speculator *speculator;
	WireShare share;
	int fixed_budget;
	double token_seconds; /* a moving average over the larger steps */
	double last_step;
	Plan plan;
	Batch batch;
};

/* Frees all of them, finished or not. */
extern void engine_drop_jobs(Engine *engine);

#endif
