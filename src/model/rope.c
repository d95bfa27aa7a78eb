/*
 * rope.c
 *		How fast each pair of a head's dimensions turns, under every kind of scaling.
 */
#include <math.h>

#include "kernels/portable_math.h"
#include "model/loader.h"

/* The place, among the pairs, of one that would turn so many times in the original context. */
static double
pair_that_turns(const ModelConfig *config, double times)
{
	double radians = config->rope.original_context / (2 * PORTABLE_PI * times);

	return portable_log2(radians) / portable_log2(config->rope.base) * config->rope_size / 2;
}

static double
scaling_divisor(const ModelConfig *config, int pair)
{
	const RopeConfig *rope = &config->rope;
	double first;
	double last;
	double scaled;

	if (!rope->yarn)
		return rope->factor;
	first = fmax(floor(pair_that_turns(config, rope->fast_turns)), 0);
	last = fmin(ceil(pair_that_turns(config, rope->slow_turns)), config->rope_size - 1);
	scaled = fmin(fmax((pair - first) / (last != first ? last - first : 0.001), 0), 1);
	return 1 / (scaled / rope->factor + (1 - scaled));
}

/* "stem" names a tensor with a further divisor for each pair, or is NULL. */
static bool
make_turns(Loader *loader, RopeKind kind, const char *stem, const double **out)
{
	const ModelConfig *config = &loader->model->config;
	int npairs = config->rope_size / 2;
	double *turns = arena_alloc(&loader->model->arena, npairs, sizeof(double), loader->err);
	double log_base =
		portable_log2(kind == ROPE_LOCAL ? config->rope.local_base : config->rope.base);
	const float *divisors = NULL;

	if (turns == NULL || (stem != NULL && !load_vector(loader, stem, "weight", npairs, &divisors)))
		return false;
	for (int pair = 0; pair < npairs; pair++)
	{
		double divisor = (kind == ROPE_LOCAL ? 1 : scaling_divisor(config, pair)) *
						 (divisors != NULL ? divisors[pair] : 1);

		turns[pair] = portable_exp2(-log_base * pair / npairs) / divisor / (2 * PORTABLE_PI);
		if (!isfinite(turns[pair]))
			return gguf_corrupt(loader->err, "Its RoPE frequencies are not finite.");
	}
	*out = turns;
	return true;
}

static bool
load_global_rope(Loader *loader, Rope *rope)
{
	rope->magnitude = loader->model->config.rope.magnitude;
	if (loader_find(loader, "rope_factors_long", "weight") != NULL)
		return make_turns(loader, ROPE_GLOBAL, "rope_factors_long", &rope->turns) &&
			   make_turns(loader, ROPE_GLOBAL, "rope_factors_short", &rope->short_turns);
	return make_turns(loader, ROPE_GLOBAL,
					  loader_find(loader, "rope_freqs", "weight") != NULL ? "rope_freqs" : NULL,
					  &rope->turns);
}

bool
load_ropes(Loader *loader)
{
	Model *model = loader->model;

	if (model->config.rope_size == 0)
		return true;
	model->ropes[ROPE_LOCAL].magnitude = 1;
	return load_global_rope(loader, &model->ropes[ROPE_GLOBAL]) &&
		   (model->config.rope.local_base == 0 ||
			make_turns(loader, ROPE_LOCAL, NULL, &model->ropes[ROPE_LOCAL].turns));
}

/* If the table went by a sequence's length, its cached keys would go stale as it grew. */
void
model_limit_context(Model *model, int context_length)
{
	Rope *rope = &model->ropes[ROPE_GLOBAL];

	if (rope->short_turns != NULL && context_length <= model->config.rope.original_context)
		rope->turns = rope->short_turns;
}
