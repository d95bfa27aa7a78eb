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
	const char *body; /* the prefix of most names */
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
find_named(const Planner *planner, const char *prefix, const char *stem, const char *suffix)
{
	char name[NAME_SIZE];

	infer_set_text(name, sizeof name, "%s%s.%s", prefix, stem, suffix);
	return safetensors_find(planner->sources, name);
}

/* The head stands beside the body, which may itself be part of a larger model. */
static const char *
prefix_for(const Planner *planner, const TensorRule *rule)
{
	if (rule->kind != KIND_HEAD)
		return planner->source_prefix;
	return strcmp(planner->body, "language_model.model.") == 0 ? "language_model." : "";
}

/* Norms that came from TensorFlow have a gamma and a beta. */
static Safetensor *
find_source(const Planner *planner, const TensorRule *rule, const char *suffix)
{
	const char *prefix = prefix_for(planner, rule);
	Safetensor *source = find_named(planner, prefix, rule->source, suffix);

	if (source != NULL || rule->rows != EXTENT_NONE)
		return source;
	return find_named(planner, prefix, rule->source,
					  strcmp(suffix, "bias") == 0 ? "beta" : "gamma");
}

static TensorType
matrix_type(const Planner *planner, const TensorRule *rule, uint64_t columns)
{
	bool is_head = rule->kind == KIND_HEAD || (rule->kind == KIND_EMBEDDING && !planner->has_head);
	TensorType type = is_head ? planner->quantization->head : planner->quantization->matrices;

	if (rule->kind == KIND_TABLE)
		return TENSOR_F32;
	return columns % tensor_type_info(type)->block_weights == 0 ? type : TENSOR_F16;
}

static bool
mismatch(InferError *err)
{
	infer_fail(err, INFER_ERR_CORRUPT, "the model's weights do not match its " CONFIG_FILE);
	return infer_hint(err, "Download the model again, with all of its files from one revision.");
}

static bool
missing(const Planner *planner, const TensorRule *rule, const char *suffix)
{
	mismatch(planner->err);
	return infer_detail(planner->err, "Tensor \"%s%s.%s\" is missing.", prefix_for(planner, rule),
						rule->source, suffix);
}

/* With 0 rows the tensor is a vector. */
static bool
check_shape(const Safetensor *source, uint64_t rows, uint64_t columns, InferError *err)
{
	if (source->ndimensions == (rows > 0 ? 2 : 1) && source->rows == MAX_OF(rows, 1) &&
		source->columns == columns)
		return true;
	mismatch(err);
	return infer_detail(err,
						"Tensor \"%.*s\" should have %" PRIu64 " by %" PRIu64
						" weights, but has %" PRIu64 " by %" PRIu64 ".",
						SLICE_ARGS(source->name), MAX_OF(rows, 1), columns, source->rows,
						source->columns);
}

/* There is one scale in all, one for each row, or one for each block of the stated size. */
static bool
find_scale_block(const Planner *planner, PlannedTensor *tensor)
{
	const int *stated = planner->config->scale_block;
	const Safetensor *scales = tensor->scales;
	uint64_t count = scales->rows * scales->columns;

	tensor->block_rows = count == 1 ? tensor->rows : 1;
	tensor->block_columns = tensor->columns;
	if (count == 1 ||
		(stated[0] == 0 && count == tensor->rows && MIN_OF(scales->rows, scales->columns) == 1))
		return true;
	if (stated[0] == 0)
		return check_shape(scales, tensor->rows, 1, planner->err);
	tensor->block_rows = stated[0];
	tensor->block_columns = stated[1];
	return check_shape(scales, DIVIDE_UP(tensor->rows, tensor->block_rows),
					   DIVIDE_UP(tensor->columns, tensor->block_columns), planner->err);
}

/* Under either name, the weights are multiplied by them. */
static bool
add_scales(const Planner *planner, const TensorRule *rule, PlannedTensor *tensor)
{
	const char *prefix = prefix_for(planner, rule);
	Safetensor *scales = find_named(planner, prefix, rule->source, "weight_scale_inv");

	if (tensor->transposed || tensor->source->ndimensions != 2)
	{
		infer_fail(planner->err, INFER_ERR_UNSUPPORTED, "cannot convert tensor \"%.*s\" from FP8",
				   SLICE_ARGS(tensor->source->name));
		return infer_hint(planner->err, "Use the model's unquantized weights.");
	}
	if (scales == NULL &&
		(scales = find_named(planner, prefix, rule->source, "weight_scale")) == NULL)
		return missing(planner, rule, "weight_scale");
	scales->used = true;
	tensor->scales = scales;
	return safetensor_check_numbers(scales, planner->err) && find_scale_block(planner, tensor);
}

static PlannedTensor
plan_tensor(const Planner *planner, const TensorRule *rule, const Safetensor *source, uint64_t rows,
			uint64_t columns)
{
	const HfConfig *config = planner->config;
	bool interleave =
		rule->kind == KIND_ROTATED && config->architecture->rope_style == ROPE_ADJACENT;
	PlannedTensor tensor = {
		.source = source,
		.type = rows > 0 ? matrix_type(planner, rule, columns) : TENSOR_F32,
		.rows = MAX_OF(rows, 1),
		.columns = columns,
		.head_size = interleave ? config->head_size : 0,
		.transposed = rows > 0 && rule->kind == KIND_TRANSPOSED,
		.add_one = rule->rows == EXTENT_NONE && config->family->norms_add_one,
	};

	if (rows == 0 && interleave)
	{
		tensor.rows = columns;
		tensor.columns = 1;
	}
	return tensor;
}

/* With 0 rows the tensor is a vector. */
static bool
add_tensor(Planner *planner, const TensorRule *rule, const char *suffix, uint64_t rows,
		   uint64_t columns)
{
	Safetensor *source = find_source(planner, rule, suffix);
	PlannedTensor tensor = plan_tensor(planner, rule, source, rows, columns);
	uint64_t shape[] = {rows, columns};
	char name[NAME_SIZE];

	if (source == NULL)
		return missing(planner, rule, suffix);
	if (!safetensor_check_numbers(source, planner->err) ||
		!check_shape(source, shape[tensor.transposed], shape[!tensor.transposed], planner->err) ||
		(source->dtype->is_scaled && !add_scales(planner, rule, &tensor)))
		return false;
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

/* Some checkpoints, such as the small Qwen3s, store a tied head as a copy of the embedding. */
static bool
settle_head(Planner *planner)
{
	const HfConfig *config = planner->config;
	const TensorRule *rule = config->family->outer_tensors;
	const Safetensor *embedding = find_source(planner, rule, "weight");
	Safetensor *head;

	while (rule->source != NULL && rule->kind != KIND_HEAD)
		rule++;
	head = rule->source != NULL ? find_source(planner, rule, "weight") : NULL;
	if (head == NULL)
	{
		planner->has_head = config->needs_head && !config->is_for_embedding;
		return true;
	}
	if (!config->needs_head && embedding != NULL && !head->dtype->is_scaled &&
		find_source(planner, rule, "bias") == NULL &&
		!safetensors_compare(head, embedding, &head->used, planner->err))
		return false;
	planner->has_head = !head->used;
	return true;
}

/* The prefix that the embedding has, or else the usual one. */
static const char *
find_body(const Planner *planner)
{
	const Family *family = planner->config->family;

	for (const char *const *body = family->bodies; *body != NULL; body++)
		if (find_named(planner, *body, family->outer_tensors->source, "weight") != NULL)
			return *body;
	return family->bodies[0];
}

static bool
contains_any(Slice name, const char *const *parts)
{
	for (; *parts != NULL; parts++)
		if (memmem(name.data, name.len, *parts, strlen(*parts)) != NULL)
			return true;
	return false;
}

/* RoPE's frequencies are computed afresh, and we quantize activations and keys in our own way. */
static bool
is_needless(const Family *family, Slice name)
{
	static const char *const parts[] = {".rotary_emb.inv_freq",
										".input_scale",
										".activation_scale",
										".k_scale",
										".v_scale",
										".kv_scale",
										NULL};

	return contains_any(name, parts) || contains_any(name, family->unused);
}

static bool
refuse_leftovers(const Planner *planner)
{
	for (size_t i = 0; i < planner->sources->count; i++)
	{
		const Safetensor *source = &planner->sources->tensors[i];

		if (source->used || is_needless(planner->config->family, source->name))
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
	planner.body = find_body(&planner);
	infer_set_text(planner.source_prefix, sizeof planner.source_prefix, "%s", planner.body);
	if (plan->tensors == NULL || !settle_head(&planner) ||
		!add_tensors(&planner, family->outer_tensors))
		return false;
	for (int layer = 0; layer < config->nlayers; layer++)
	{
		infer_set_text(planner.source_prefix, sizeof planner.source_prefix, "%s%s.%d.",
					   planner.body, family->layers, layer);
		infer_set_text(planner.target_prefix, sizeof planner.target_prefix, "blk.%d.", layer);
		for (const TensorRule *const *rules = family->layer_tensors; *rules != NULL; rules++)
			if (!add_tensors(&planner, *rules))
				return false;
	}
	return refuse_leftovers(&planner);
}
