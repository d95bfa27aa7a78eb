/*
 * architecture.c
 *		The architectures that we run.
 */
#include "model/architecture.h"

static const Architecture architectures[] = {
	{.name = "llama"},
	{.name = "qwen2", .rope_style = ROPE_HALVES},
	{.name = "qwen3", .qk_norm = true, .rope_style = ROPE_HALVES},
	{
		.name = "gemma3",
		.norms = NORMS_AROUND,
		.qk_norm = true,
		.activation = ACTIVATION_GELU_TANH,
		.rope_style = ROPE_HALVES,
		.rope_base = 1e6f,
		.local_rope_base = 1e4f,
		.global_period = 6,
		.scales_embedding = true,
		.layers_scaled_by_width = 62,
	},
	{
		.name = "phi2",
		.norms = NORMS_SHARED,
		.layer_norm = true,
		.activation = ACTIVATION_GELU_TANH,
		.ungated = true,
		.rope_style = ROPE_HALVES,
	},
	{.name = "phi3", .fused_gate = true, .rope_style = ROPE_HALVES},
	{.name = "smollm3", .no_rope_period = 4},
	{.name = "granite", .rope_switch = "rope.scaling.finetuned"},
	{
		.name = "gpt2",
		.layer_norm = true,
		.activation = ACTIVATION_GELU_TANH,
		.ungated = true,
		.learned_positions = true,
	},
	{
		.name = "bert",
		.is_encoder = true,
		.norms = NORMS_ON_STREAM,
		.layer_norm = true,
		.activation = ACTIVATION_GELU,
		.ungated = true,
		.learned_positions = true,
	},
};

const Architecture *
architecture_named(Slice name, InferError *err)
{
	for (size_t i = 0; i < COUNT_OF(architectures); i++)
		if (slice_is(name, architectures[i].name))
			return &architectures[i];
	infer_fail(err, INFER_ERR_UNSUPPORTED, "model architecture \"%.*s\" is not supported",
			   SLICE_ARGS(name));
	for (size_t i = 0; i < COUNT_OF(architectures); i++)
		architecture_hint(err, architectures[i].name, i + 1 == COUNT_OF(architectures));
	return NULL;
}

void
architecture_hint(InferError *err, const char *name, bool is_last)
{
	size_t len = strlen(err->hint);

	infer_set_text(err->hint + len, sizeof err->hint - len, "%s %s%s",
				   len == 0 ? "Use a model of one of these architectures:" : "", name,
				   is_last ? "." : ",");
}

bool
activation_is_named(Activation activation, Slice name)
{
	static const struct
	{
		const char *name;
		Activation activation;
	} names[] = {
		{"silu", ACTIVATION_SILU},
		{"swish", ACTIVATION_SILU},
		{"gelu_new", ACTIVATION_GELU_TANH},
		{"gelu_fast", ACTIVATION_GELU_TANH},
		{"gelu_pytorch_tanh", ACTIVATION_GELU_TANH},
		{"gelu", ACTIVATION_GELU},
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (slice_is(name, names[i].name))
			return names[i].activation == activation;
	return false;
}
