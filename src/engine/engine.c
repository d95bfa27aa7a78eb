/*
 * engine.c
 *		Puts the parts of an engine together.
 */
#include "engine/engine.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "engine/state.h"
#include "machine/topology.h"
#include "model/cpu/placement.h"
#include "wire/isa.h"

const EngineOptions engine_defaults = {
	.max_isa = "auto",
	.kv_cache_size = 2048 * MEBIBYTE,
	.kv_fd = -1,
	.kv_type = "f16",
	.kv_recent_window = 128,
	.draft_model = "",
	.device = "auto",
	.gpu_layers = GPU_LAYERS_THAT_FIT,
};

static bool
load_model(Engine *engine, const Gguf *gguf, int context_length, InferError *err)
{
	const ModelConfig *config = &engine->model.config;
	int ntokens;

	if (!model_load(&engine->model, gguf, err) ||
		(engine->info.tokenizer = tokenizer_load(gguf, err)) == NULL)
		return false;
	ntokens = tokenizer_vocabulary(engine->info.tokenizer)->size;
	if (ntokens != config->vocabulary)
		return gguf_corrupt(err, "It has %d tokens, but embeddings for %d.", ntokens,
							config->vocabulary);
	if (context_length > config->context_length)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"context_length\" is out of range");
		return infer_hint(err, "Use at most the %d tokens that the model was trained for.",
						  config->context_length);
	}
	engine->info.model = config;
	engine->info.context_length = context_length > 0 ? context_length : config->context_length;
	model_limit_context(&engine->model, engine->info.context_length);
	return true;
}

static bool
choose_layout(Engine *engine, const EngineOptions *options, InferError *err)
{
	int window = options->kv_recent_window;

	if (window % PAGE_TOKENS != 0 || window > ENGINE_MAX_WINDOW)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"kv_recent_window\" is out of range");
		return infer_hint(err, "Use a multiple of %d, up to %d.", PAGE_TOKENS, ENGINE_MAX_WINDOW);
	}
	for (KvType type = 0; type < KV_TYPES; type++)
		if (strcmp(options->kv_type, kv_types[type].name) == 0)
		{
			engine->cache.layout = kv_layout(&engine->model.config, type, window);
			return true;
		}
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "unknown kv_type \"%s\"", options->kv_type);
	return infer_hint(err, "Use f16, q8_0 or q4_0.");
}

static bool
open_cache(Engine *engine, const EngineOptions *options, InferError *err)
{
	int fd = options->kv_fd >= 0 ? options->kv_fd : memfd_create("infer_kv", MFD_CLOEXEC);
	bool opened;

	if (fd < 0)
		return infer_fail_errno(err, "could not create the KV cache");
	opened = prefix_tree_open(&engine->cache.tree, &engine->cache.layout, fd,
							  options->kv_cache_size, err);
	if (options->kv_fd < 0)
		close(fd);
	return opened;
}

static Pool *
start_threads(const EngineOptions *options, InferError *err)
{
	Machine machine = topology_here();
	Seating seating;

	topology_seat(&machine, options->threads, options->pin_threads != 0, &seating);
	return pool_create_seated(&seating, err);
}

static bool
open_device(Engine *engine, const EngineOptions *options, InferError *err)
{
	KvPool *pages = &engine->cache.tree.pool;

	engine->setup = (BackendSetup){
		.model = &engine->model,
		.kernels = &engine->kernels,
		.pool = engine->pool,
		.layout = engine->cache.layout,
		.memory = pages->memory,
		.kv_capacity = pages->capacity,
		.context_length = engine->info.context_length,
		.on_progress = options->on_progress,
	};
	if (!device_open(&engine->device, &engine->setup, options->device, options->gpu_layers, err))
		return false;
	engine->info.device = &engine->device;
	engine->backend = engine->cache.backend = engine->device.backend;
	if (engine->device.gpu_layers > 0)
		pages->device = engine->backend;
	return true;
}

static bool
start_backend(Engine *engine, const EngineOptions *options, InferError *err)
{
	if (!kernels_select(&engine->kernels, options->max_isa))
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "unknown instruction set \"%s\"",
				   options->max_isa);
		return infer_hint(err, "Use one of " ISA_LIST ".");
	}
	engine->pool = start_threads(options, err);
	if (engine->pool == NULL)
		return false;
	engine->info.isa = engine->kernels.name;
	engine->info.threads = pool_size(engine->pool);
	return open_device(engine, options, err);
}

Engine *
engine_create(const Gguf *gguf, const EngineOptions *options, InferError *err)
{
	Engine *engine = infer_alloc(1, sizeof(Engine), err);

	if (engine == NULL)
		return NULL;
	engine->gguf = gguf;
	scheduler_init(&engine->scheduler, &engine->cache);
	engine->share.kv_limit = options->kv_cache_size;
	engine->fixed_budget = MIN_OF(options->step_tokens, BATCH_MAX_ROWS);
	if (load_model(engine, gguf, options->context_length, err) &&
		choose_layout(engine, options, err) && open_cache(engine, options, err) &&
		start_backend(engine, options, err) &&
		(engine->speculator = speculator_create(&engine->scheduler, &engine->model,
												options->draft_tokens, err)) != NULL)
		return engine;
	engine_free(engine);
	return NULL;
}

void
engine_free(Engine *engine)
{
	if (engine == NULL)
		return;
	engine_drop_jobs(engine);
	speculator_free(engine->speculator);
	device_close(&engine->device);
	pool_free(engine->pool);
	prefix_tree_close(&engine->cache.tree);
	tokenizer_free(engine->info.tokenizer);
	model_free(&engine->model);
	infer_free(engine);
}

const EngineInfo *
engine_info(const Engine *engine)
{
	return &engine->info;
}

void
engine_warm(const Engine *engine, const Gguf *gguf, size_t offset, size_t bytes)
{
	Slice part = {gguf->file.data + offset, MIN_OF(bytes, gguf->file.len - offset)};
	const Model *model = gguf == engine->gguf ? &engine->model : &engine->speculator->model->model;

	gguf_prefault(gguf, offset, bytes);
	if (pool_spans_nodes(engine->pool))
		placement_move(model, engine->pool, part);
}

bool
engine_add_draft_model(Engine *engine, const Gguf *gguf, InferError *err)
{
	DraftHost host = {engine->gguf, &engine->cache, &engine->device, &engine->setup};

	speculator_set_model(engine->speculator, draft_model_create(gguf, &host, err));
	return engine->speculator->model != NULL;
}

void
engine_drop_draft_model(Engine *engine)
{
	speculator_set_model(engine->speculator, NULL);
}

bool
engine_check_draft_model(const Engine *engine, InferError *err)
{
	const DraftModel *model = engine->speculator->model;

	return model == NULL || !model->is_damaged ||
		   infer_fail(err, INFER_ERR_CORRUPT, "the draft model's output is not a number");
}
