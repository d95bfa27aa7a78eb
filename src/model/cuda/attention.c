/*
 * attention.c
 *		Launches the kernels that write to the KV cache and attend over it.
 */
#include "kernels/portable_math.h"
#include "model/cuda/state.h"

/* With fewer warps than this for each processor, tiles get warps of their own. */
#define BUSY_WARPS 8

_Static_assert(MODEL_MAX_HEAD_SIZE <= MERGE_THREADS, "a merge has a thread for each dimension");

static DeviceCache
cache_of(const Cuda *cuda, const Layer *layer)
{
	const KvLayout *layout = &cuda->layout;
	DeviceCache cache = {
		.pages = cuda->slots.block,
		.tokens = cuda->tokens.device,
		.places = cuda->places.device,
		.ntiers = kv_layout_tiers(layout),
		.first_tile =
			(layer->index - cuda->weights.first_layer) % layout->nlayers * layout->nkv_heads,
		.nheads = cuda->config->nheads,
		.nkv_heads = layout->nkv_heads,
		.head_size = cuda->config->head_size,
		.head_blocks = layout->head_blocks,
	};

	for (int tier = 0; tier < KV_TIERS; tier++)
	{
		cache.types[tier] = layout->types[tier];
		cache.block_bytes[tier] = (int32_t) kv_types[layout->types[tier]].block_bytes;
	}
	return cache;
}

void
cuda_store_kv(Cuda *cuda, const Layer *layer)
{
	const ModelConfig *config = cuda->config;
	int64_t rotation_floats = 2 * config->rope_size;
	StoreArguments arguments = {
		.cache = cache_of(cuda, layer),
		.projected = {cuda->projected[0], cuda->projected[1], cuda->projected[2]},
		.queries = cuda->queries,
		.query_norm = device_layer(cuda, layer->index)->query_norm.weights,
		.key_norm = device_layer(cuda, layer->index)->key_norm.weights,
		.rope_size = config->rope_size,
		.rope_style = config->architecture->rope_style,
		.epsilon = config->norm_epsilon,
		.query_scale = (float) (PORTABLE_LOG2E / config->score_divisor),
	};

	if (layer->rope != ROPE_NONE)
		arguments.rotations =
			(DeviceRows){(float *) cuda->rotations.device + layer->rope * rotation_floats,
						 ROPE_KINDS * rotation_floats};
	QUEUE_ADD(&cuda->queue, rotate_and_store, &arguments,
			  {config->nheads + 2 * config->nkv_heads, cuda->step.nrows}, WARP,
			  cuda->layout.head_blocks * BLOCK_SIZE * (int) sizeof(float));
}

static void
launch_tiles(Cuda *cuda, const AttendArguments *arguments, int nwarps, int depth)
{
	QUEUE_ADD(&cuda->queue, attend_tiles, arguments,
			  {DIVIDE_UP(nwarps, ATTEND_WARPS), cuda->layout.nkv_heads, depth}, ATTEND_THREADS,
			  ATTEND_WARPS * ATTEND_WARP_FLOATS(cuda->layout.head_blocks) * (int) sizeof(float));
}

/* How many tiles a pass should take, or 0 if a warp is to take them all. */
static int
tiles_in_pass(const Cuda *cuda)
{
	const Step *step = &cuda->step;
	size_t tile_bytes = (size_t) step->nrows * cuda->config->nheads *
						PARTIAL_FLOATS(cuda->layout.head_blocks) * sizeof(float);
	size_t room = cuda->plan.partial_bytes / tile_bytes;
	size_t ntiles = ATTEND_WARPS;

	if (step->ntiles == 1 || room <= ATTEND_WARPS ||
		step->nbundles * cuda->layout.nkv_heads >= BUSY_WARPS * cuda->gpu->multiprocessors)
		return 0;
	/* A power of two, so that one graph serves a growing context for long. */
	while (ntiles < (size_t) step->ntiles && 2 * ntiles < room)
		ntiles *= 2;
	return (int) ntiles;
}

static void
attend_in_passes(Cuda *cuda, AttendArguments *arguments)
{
	arguments->partials = cuda->partials;
	for (; !arguments->is_last_pass; arguments->first_tile += arguments->ntiles)
	{
		arguments->is_last_pass = arguments->first_tile + arguments->ntiles >= cuda->step.ntiles;
		launch_tiles(cuda, arguments, arguments->ntiles, arguments->nbundles);
		QUEUE_ADD(&cuda->queue, merge_tiles, arguments, {cuda->config->nheads, cuda->step.nrows},
				  cuda->layout.head_blocks * BLOCK_SIZE, 0);
	}
}

void
cuda_attend(Cuda *cuda, const Layer *layer)
{
	const ModelConfig *config = cuda->config;
	AttendArguments arguments = {
		.cache = cache_of(cuda, layer),
		.queries = cuda->queries,
		.bundles = cuda->bundles.device,
		.to = cuda->attended,
		.nbundles = cuda->step.nbundles,
		.window = layer->window,
		.ntiles = tiles_in_pass(cuda),
		.quantizes = config->head_size % BLOCK_SIZE == 0,
	};

	if (arguments.ntiles > 0)
		attend_in_passes(cuda, &arguments);
	else
		launch_tiles(cuda, &arguments, arguments.nbundles, 1);
	if (!arguments.quantizes && cuda->attended.q != NULL)
		cuda_activate(cuda, &(ActivateArguments){
								.from = {cuda->attended.floats, cuda->attended.stride},
								.to = cuda->attended,
								.width = config->nheads * config->head_size,
								.activation = NO_ACTIVATION,
							});
}
