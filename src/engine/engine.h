/*
 * engine.h
 *		One loaded model, which runs its jobs together, a step at a time.
 *
 * One thread creates the engine and makes every call here.  Others may meanwhile turn requests
 * into jobs: see lanes.h.
 */
#ifndef INFER_ENGINE_H
#define INFER_ENGINE_H

#include "engine/job/job.h"
#include "model/device.h"

#define ENGINE_MAX_WINDOW 4096

typedef struct Engine Engine;

typedef struct EngineOptions
{
	int threads;	 /* 0: one for each core */
	int pin_threads; /* if not 0, each keeps to one core */
	const char *max_isa;
	uint64_t kv_cache_size;
	int kv_fd;			/* an empty memfd, or -1 for the engine to make its own */
	int context_length; /* 0: the model's own */
	const char *kv_type;
	int kv_recent_window;
	int step_tokens;		 /* 0: as many as keep a step short */
	int draft_tokens;		 /* for each job in a step; 0: as many as pay */
	int gpu_layers;			 /* or GPU_LAYERS_THAT_FIT */
	const char *draft_model; /* its name or path, for whoever opens the files; empty for none */
	const char *device;
	void (*on_progress)(void); /* called now and then while a GPU is loaded, if set */
} EngineOptions;

extern const EngineOptions engine_defaults;

typedef struct EngineInfo
{
	const ModelConfig *model;
	Tokenizer *tokenizer;
	int context_length;
	const char *isa;
	int threads;
	const Device *device;
} EngineInfo;

/* The Gguf must outlive the engine. */
extern Engine *engine_create(const Gguf *gguf, const EngineOptions *options, InferError *err);
/* Frees the jobs that it still has, too. */
extern void engine_free(Engine *engine);
extern const EngineInfo *engine_info(const Engine *engine);
/* Reads a part of its file, or its draft model's, into the NUMA nodes that will use it. */
extern void engine_warm(const Engine *engine, const Gguf *gguf, size_t offset, size_t bytes);

/* The Gguf must outlive its use.  On failure the engine goes on without one. */
extern bool engine_add_draft_model(Engine *engine, const Gguf *gguf, InferError *err);
extern void engine_drop_draft_model(Engine *engine);
/* False once its draft model has given something that is not a number.  It is no longer asked. */
extern bool engine_check_draft_model(const Engine *engine, InferError *err);

/* The engine takes the job, unless it could never fit the cache. */
extern bool engine_submit(Engine *engine, Job *job, InferError *err);
/* Frees the job with this id, if the engine has it. */
extern void engine_cancel(Engine *engine, uint64_t id);

/* Runs one batch, without allocating.  False if no job could run. */
extern bool engine_step(Engine *engine);
/* False once its GPU has failed.  Its jobs have then failed too, and it takes no more. */
extern bool engine_check_device(const Engine *engine, InferError *err);
/*
 * The next job that has changed, or NULL.  Collect them all after each step.  One that is
 * finished has left the engine, and is the caller's to free.
 */
extern Job *engine_next_update(Engine *engine);

/* It starts with the whole cache and all its threads, and keeps pages for ever. */
extern void engine_set_share(Engine *engine, const WireShare *share);
/* For an idle engine: frees cold pages, and returns the seconds until more are, or infinity. */
extern double engine_release_cold(Engine *engine);
extern WireStatus engine_status(const Engine *engine);
/* Since the last call. */
extern Profile engine_take_profile(Engine *engine);

#endif
