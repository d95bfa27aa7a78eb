/*
 * plan.c
 *		Which tensors a converted model will have, in which order and of which type.
 *
 * The order is that of the family's rules, so it does not depend on how the source is sharded.
 */
#include "import/plan.h"

#include <inttypes.h>
#include <strings.h>

#define NAME_SIZE 128

typedef struct Planner
{
	Plan *plan;
	const HfConfig *config;
	const Quantization *quantization;
	Safetensors *sources;
	GgufWriter *writer;
	InferError *err;
	bool has_head;
	char source_prefix[NAME_SIZE / 2];
	char target_prefix[NAME_SIZE / 2];
} Planner;

const Quantization *
quantization_named(const char *name, InferError *err)
{
	static const Quantization choices[] = {
		{"f16", TENSOR_F16, TENSOR_F16, 1},
		{"q8_0", TENSOR_Q8_0, TENSOR_Q8_0, 7},
		{"q4_0", TENSOR_Q4_0, TENSOR_Q8_0, 2},
	};

	for (size_t i = 0; i < COUNT_OF(choices); i++)
		if (strcasecmp(name, choices[i].name) == 0)
			return &choices[i];
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "invalid quantization \"%.100s\"", name);
	infer_hint(err, "Use f16, q8_0 or q4_0.");
	return NULL;
}

static Safetensor *
find_source(const Planner *planner, const TensorRule *rule, const char *suffix)
{
	char name[NAME_SIZE];

	infer_set_text(name, sizeof name, "%s%s.%s", planner->source_prefix, rule->source, suffix);
	return safetensors_find(planner->sources, name);
}

static TensorType
matrix_type(const Planner *planner, const TensorRule *rule, uint64_t columns)
{
	bool is_head = rule->kind == KIND_HEAD || (rule->kind == KIND_EMBEDDING && !planner->has_head);
	TensorType type = is_head ? planner->quantization->head : planner->quantization->matrices;

	return columns % tensor_type_info(type)->block_weights == 0 ? type : TENSOR_F16;
}

static bool
mismatch(InferError *err)
{
	infer_fail(err, INFER_ERR_CORRUPT, "the model's weights do not match its " CONFIG_FILE);
	return infer_hint(err, "Download the model again, with all of its files from one revision.");
}

/* With 0 rows the tensor is a vector. */
static bool
add_tensor(Planner *planner, const TensorRule *rule, const char *suffix, uint64_t rows,
		   uint64_t columns)
{
	Safetensor *source = find_source(planner, rule, suffix);
	bool interleave = rule->kind == KIND_ROTATED && planner->config->family->interleave_rope;
	PlannedTensor tensor = {source, TENSOR_F32, 1, columns, 0};
	char name[NAME_SIZE];

	if (source == NULL)
	{
		mismatch(planner->err);
		return infer_detail(planner->err, "Tensor \"%s%s.%s\" is missing.", planner->source_prefix,
							rule->source, suffix);
	}
	if (source->ndimensions != (rows > 0 ? 2 : 1) || source->rows != MAX_OF(rows, 1) ||
		source->columns != columns)
	{
		mismatch(planner->err);
		return infer_detail(planner->err,
							"Tensor \"%.*s\" should have %" PRIu64 " by %" PRIu64
							" weights, but has %" PRIu64 " by %" PRIu64 ".",
							SLICE_ARGS(source->name), MAX_OF(rows, 1), columns, source->rows,
							source->columns);
	}
	if (rows > 0)
		tensor = (PlannedTensor){source, matrix_type(planner, rule, columns), rows, columns, 0};
	else if (interleave)
		tensor = (PlannedTensor){source, TENSOR_F32, columns, 1, 0};
	tensor.head_size = interleave ? planner->config->head_size : 0;
	source->used = true;
	planner->plan->tensors[planner->plan->count++] = tensor;
	infer_set_text(name, sizeof name, "%s%s.%s", planner->target_prefix, rule->target, suffix);
	gguf_declare_tensor(planner->writer, name, tensor.type, columns, rows);
	return true;
}

static bool
add_tensors(Planner *planner, const TensorRule *rule)
{
	for (; rule->source != NULL; rule++)
	{
		uint64_t rows = hf_config_extent(planner->config, rule->rows);
		uint64_t columns = hf_config_extent(planner->config, rule->columns);

		if (rule->kind == KIND_HEAD && !planner->has_head)
			continue;
		if (!add_tensor(planner, rule, "weight", rows, columns))
			return false;
		if (find_source(planner, rule, "bias") != NULL &&
			!add_tensor(planner, rule, "bias", 0, rows > 0 ? rows : columns))
			return false;
	}
	return true;
}

static bool
has_own_head(const Planner *planner)
{
	for (const TensorRule *rule = planner->config->family->outer_tensors; rule->source != NULL;
		 rule++)
		if (rule->kind == KIND_HEAD && find_source(planner, rule, "weight") != NULL)
			return true;
	return planner->config->needs_head;
}

/* Older checkpoints store RoPE's frequencies, which transformers also computes afresh. */
static bool
is_derived(Slice name)
{
	Slice suffix = slice_of(".rotary_emb.inv_freq");

	return name.len > suffix.len &&
		   slice_equal((Slice){name.data + name.len - suffix.len, suffix.len}, suffix);
}

static bool
refuse_leftovers(const Planner *planner)
{
	for (size_t i = 0; i < planner->sources->count; i++)
	{
		const Safetensor *source = &planner->sources->tensors[i];

		if (source->used || is_derived(source->name))
			continue;
		infer_fail(planner->err, INFER_ERR_UNSUPPORTED, "cannot convert tensor \"%.*s\"",
				   SLICE_ARGS(source->name));
		infer_detail(planner->err, "A %s model of %d layers has no use for it.",
					 planner->config->family->model_type, planner->config->nlayers);
		return infer_hint(planner->err, "Use the model without additions. An adapter must be "
										"merged into the weights first.");
	}
	return true;
}

bool
plan_tensors(Plan *plan, const HfConfig *config, const Quantization *quantization,
			 Safetensors *sources, GgufWriter *writer, Arena *arena, InferError *err)
{
	const Family *family = config->family;
	Planner planner = {plan, config, quantization, sources, writer, .err = err};

	*plan = (Plan){0, arena_alloc(arena, sources->count, sizeof(PlannedTensor), err)};
	planner.has_head = has_own_head(&planner);
	if (plan->tensors == NULL || !add_tensors(&planner, family->outer_tensors))
		return false;
	for (int layer = 0; layer < config->nlayers; layer++)
	{
		infer_set_text(planner.source_prefix, sizeof planner.source_prefix, "%s.%d.",
					   family->layer_prefix, layer);
		infer_set_text(planner.target_prefix, sizeof planner.target_prefix, "blk.%d.", layer);
		if (!add_tensors(&planner, family->layer_tensors))
			return false;
	}
	return refuse_leftovers(&planner);
}
