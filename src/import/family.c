/*
 * family.c
 *		How each family of Hugging Face models maps to a GGUF architecture.
 */
#include "import/family.h"

#include <strings.h>

static const TensorRule llama_outer[] = {
	{"model.embed_tokens", "token_embd", EXTENT_VOCABULARY, EXTENT_WIDTH, KIND_EMBEDDING},
	{"model.norm", "output_norm", EXTENT_NONE, EXTENT_WIDTH, KIND_PLAIN},
	{"lm_head", "output", EXTENT_VOCABULARY, EXTENT_WIDTH, KIND_HEAD},
	{0},
};

static const TensorRule llama_layer[] = {
	{"input_layernorm", "attn_norm", EXTENT_NONE, EXTENT_WIDTH, KIND_PLAIN},
	{"self_attn.q_proj", "attn_q", EXTENT_QUERIES, EXTENT_WIDTH, KIND_ROTATED},
	{"self_attn.k_proj", "attn_k", EXTENT_KEYS, EXTENT_WIDTH, KIND_ROTATED},
	{"self_attn.v_proj", "attn_v", EXTENT_KEYS, EXTENT_WIDTH, KIND_PLAIN},
	{"self_attn.o_proj", "attn_output", EXTENT_WIDTH, EXTENT_QUERIES, KIND_PLAIN},
	{"post_attention_layernorm", "ffn_norm", EXTENT_NONE, EXTENT_WIDTH, KIND_PLAIN},
	{"mlp.gate_proj", "ffn_gate", EXTENT_FFN, EXTENT_WIDTH, KIND_PLAIN},
	{"mlp.up_proj", "ffn_up", EXTENT_FFN, EXTENT_WIDTH, KIND_PLAIN},
	{"mlp.down_proj", "ffn_down", EXTENT_WIDTH, EXTENT_FFN, KIND_PLAIN},
	{0},
};

static const Family families[] = {
	{
		.model_type = "llama",
		.class_name = "LlamaForCausalLM",
		.architecture = "llama",
		.interleave_rope = true,
		.layer_prefix = "model.layers",
		.outer_tensors = llama_outer,
		.layer_tensors = llama_layer,
	},
};

static const Family *
refuse(const Json *name, InferError *err)
{
	if (name == NULL)
		infer_fail(err, INFER_ERR_CORRUPT, "file \"config.json\" names no architecture");
	else
		infer_fail(err, INFER_ERR_UNSUPPORTED, "architecture \"%.*s\" is not supported",
				   SLICE_ARGS(name->text));
	infer_hint(err, "Use a model of one of these architectures:");
	for (size_t i = 0; i < COUNT_OF(families); i++)
	{
		size_t len = strlen(err->hint);

		infer_set_text(err->hint + len, sizeof err->hint - len, " %s (%s)%s",
					   families[i].model_type, families[i].class_name,
					   i + 1 < COUNT_OF(families) ? "," : ".");
	}
	return NULL;
}

static const Json *
if_string(const Json *value)
{
	return json_is(value, JSON_STRING) ? value : NULL;
}

const Family *
family_of(const Json *config, InferError *err)
{
	const Json *type = if_string(json_get(config, "model_type"));
	const Json *classes = json_get(config, "architectures");
	const Json *class_name =
		json_is(classes, JSON_ARRAY) && classes->count > 0 ? if_string(classes->items) : NULL;

	for (const Family *family = families; family < families + COUNT_OF(families); family++)
	{
		bool same_type = json_is_string(type, family->model_type);
		bool same_class =
			class_name != NULL && strcasecmp(class_name->text.data, family->class_name) == 0;

		/* The same layers can end in another head, such as a classifier's. */
		if (same_type && class_name != NULL && !same_class)
			return refuse(class_name, err);
		if (same_type || (type == NULL && same_class))
			return family;
	}
	return refuse(type != NULL ? type : class_name, err);
}
