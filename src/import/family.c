/*
 * family.c
 *		How each family of Hugging Face models maps to a GGUF architecture.
 */
#include "import/family.h"

#include <strings.h>

#include "model/architecture.h"

#define NORM(source, target) \
	{ \
		source, target, EXTENT_NONE, EXTENT_WIDTH, KIND_PLAIN \
	}
#define EMBEDDING(source) \
	{ \
		source, "token_embd", EXTENT_VOCABULARY, EXTENT_WIDTH, KIND_EMBEDDING \
	}
#define HEAD \
	{ \
		"lm_head", "output", EXTENT_VOCABULARY, EXTENT_WIDTH, KIND_HEAD \
	}
#define JSON(...) #__VA_ARGS__

static const TensorRule llama_outer[] = {
	EMBEDDING("embed_tokens"),
	NORM("norm", "output_norm"),
	HEAD,
	{0},
};

static const TensorRule llama_qkv[] = {
	NORM("input_layernorm", "attn_norm"),
	{"self_attn.q_proj", "attn_q", EXTENT_QUERIES, EXTENT_WIDTH, KIND_ROTATED},
	{"self_attn.k_proj", "attn_k", EXTENT_KEYS, EXTENT_WIDTH, KIND_ROTATED},
	{"self_attn.v_proj", "attn_v", EXTENT_KEYS, EXTENT_WIDTH, KIND_PLAIN},
	{0},
};

static const TensorRule qk_norms[] = {
	{"self_attn.q_norm", "attn_q_norm", EXTENT_NONE, EXTENT_HEAD, KIND_PLAIN},
	{"self_attn.k_norm", "attn_k_norm", EXTENT_NONE, EXTENT_HEAD, KIND_PLAIN},
	{0},
};

static const TensorRule llama_middle[] = {
	{"self_attn.o_proj", "attn_output", EXTENT_WIDTH, EXTENT_QUERIES, KIND_PLAIN},
	NORM("post_attention_layernorm", "ffn_norm"),
	{0},
};

static const TensorRule gemma_middle[] = {
	{"self_attn.o_proj", "attn_output", EXTENT_WIDTH, EXTENT_QUERIES, KIND_PLAIN},
	NORM("post_attention_layernorm", "post_attention_norm"),
	NORM("pre_feedforward_layernorm", "ffn_norm"),
	NORM("post_feedforward_layernorm", "post_ffw_norm"),
	{0},
};

static const TensorRule llama_ffn[] = {
	{"mlp.gate_proj", "ffn_gate", EXTENT_FFN, EXTENT_WIDTH, KIND_PLAIN},
	{"mlp.up_proj", "ffn_up", EXTENT_FFN, EXTENT_WIDTH, KIND_PLAIN},
	{"mlp.down_proj", "ffn_down", EXTENT_WIDTH, EXTENT_FFN, KIND_PLAIN},
	{0},
};

static const TensorRule phi2_outer[] = {
	EMBEDDING("embed_tokens"),
	NORM("final_layernorm", "output_norm"),
	HEAD,
	{0},
};

static const TensorRule phi2_rest[] = {
	{"self_attn.dense", "attn_output", EXTENT_WIDTH, EXTENT_QUERIES, KIND_PLAIN},
	{"mlp.fc1", "ffn_up", EXTENT_FFN, EXTENT_WIDTH, KIND_PLAIN},
	{"mlp.fc2", "ffn_down", EXTENT_WIDTH, EXTENT_FFN, KIND_PLAIN},
	{0},
};

static const TensorRule phi3_qkv[] = {
	NORM("input_layernorm", "attn_norm"),
	{"self_attn.qkv_proj", "attn_qkv", EXTENT_QKV, EXTENT_WIDTH, KIND_PLAIN},
	{0},
};

static const TensorRule phi3_ffn[] = {
	{"mlp.gate_up_proj", "ffn_up", EXTENT_GATE_AND_UP, EXTENT_WIDTH, KIND_PLAIN},
	{"mlp.down_proj", "ffn_down", EXTENT_WIDTH, EXTENT_FFN, KIND_PLAIN},
	{0},
};

static const TensorRule gpt2_outer[] = {
	EMBEDDING("wte"),
	{"wpe", "position_embd", EXTENT_POSITIONS, EXTENT_WIDTH, KIND_TABLE},
	NORM("ln_f", "output_norm"),
	HEAD,
	{0},
};

static const TensorRule gpt2_layer[] = {
	NORM("ln_1", "attn_norm"),
	{"attn.c_attn", "attn_qkv", EXTENT_QKV, EXTENT_WIDTH, KIND_TRANSPOSED},
	{"attn.c_proj", "attn_output", EXTENT_WIDTH, EXTENT_QUERIES, KIND_TRANSPOSED},
	NORM("ln_2", "ffn_norm"),
	{"mlp.c_fc", "ffn_up", EXTENT_FFN, EXTENT_WIDTH, KIND_TRANSPOSED},
	{"mlp.c_proj", "ffn_down", EXTENT_WIDTH, EXTENT_FFN, KIND_TRANSPOSED},
	{0},
};

static const TensorRule bert_outer[] = {
	EMBEDDING("embeddings.word_embeddings"),
	{"embeddings.position_embeddings", "position_embd", EXTENT_POSITIONS, EXTENT_WIDTH, KIND_TABLE},
	{"embeddings.token_type_embeddings", "token_types", EXTENT_SEGMENTS, EXTENT_WIDTH, KIND_TABLE},
	NORM("embeddings.LayerNorm", "token_embd_norm"),
	{0},
};

static const TensorRule bert_layer[] = {
	{"attention.self.query", "attn_q", EXTENT_QUERIES, EXTENT_WIDTH, KIND_PLAIN},
	{"attention.self.key", "attn_k", EXTENT_KEYS, EXTENT_WIDTH, KIND_PLAIN},
	{"attention.self.value", "attn_v", EXTENT_KEYS, EXTENT_WIDTH, KIND_PLAIN},
	{"attention.output.dense", "attn_output", EXTENT_WIDTH, EXTENT_QUERIES, KIND_PLAIN},
	NORM("attention.output.LayerNorm", "attn_output_norm"),
	{"intermediate.dense", "ffn_up", EXTENT_FFN, EXTENT_WIDTH, KIND_PLAIN},
	{"output.dense", "ffn_down", EXTENT_WIDTH, EXTENT_FFN, KIND_PLAIN},
	NORM("output.LayerNorm", "layer_output_norm"),
	{0},
};

/* The tables below read better than the formatter would leave them. */
/* clang-format off */
#define LLAMA_BODY .bodies = {"model.", ""}, .layers = "layers", .outer_tensors = llama_outer
#define LLAMA_TENSORS LLAMA_BODY, .layer_tensors = {llama_qkv, llama_middle, llama_ffn}
#define QWEN_DEFAULTS(more) \
	"{" more JSON("max_position_embeddings": 32768, "use_sliding_window": false, \
				  "sliding_window": 4096, "max_window_layers": 28) "}"
#define MISTRAL \
	.classes = {"MistralForCausalLM", "MistralModel", "MinistralForCausalLM", "MinistralModel"}, \
	.architecture = "llama", \
	.defaults = JSON({"num_key_value_heads": 8, "max_position_embeddings": 131072, \
					  "sliding_window": 4096}), \
	.windows = WINDOW_EVERYWHERE, \
	LLAMA_TENSORS
#define GEMMA3 \
	.architecture = "gemma3", \
	.defaults = JSON({"vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216, \
					  "num_hidden_layers": 26, "num_attention_heads": 8, "head_dim": 256, \
					  "num_key_value_heads": 4, "hidden_activation": "gelu_pytorch_tanh", \
					  "max_position_embeddings": 131072, "query_pre_attn_scalar": 256, \
					  "sliding_window": 4096, "rope_theta": 1e6, "rope_local_base_freq": 1e4, \
					  "final_logit_softcapping": null, "attn_logit_softcapping": null, \
					  "use_bidirectional_attention": false}), \
	.windows = WINDOW_PERIODIC, \
	.norms_add_one = true, \
	.layers = "layers", \
	.outer_tensors = llama_outer, \
	.layer_tensors = {llama_qkv, qk_norms, gemma_middle, llama_ffn}

static const Family families[] = {
	{
		.model_type = "llama",
		.classes = {"LlamaForCausalLM", "LlamaModel"},
		.architecture = "llama",
		.defaults = "{}",
		LLAMA_TENSORS,
	},
	{.model_type = "mistral", MISTRAL},
	{.model_type = "ministral", MISTRAL},
	{
		.model_type = "qwen2",
		.classes = {"Qwen2ForCausalLM", "Qwen2Model"},
		.architecture = "qwen2",
		.defaults = QWEN_DEFAULTS(""),
		.windows = WINDOW_LATE_LAYERS,
		LLAMA_TENSORS,
	},
	{
		.model_type = "qwen3",
		.classes = {"Qwen3ForCausalLM", "Qwen3Model"},
		.architecture = "qwen3",
		.defaults = QWEN_DEFAULTS(JSON("head_dim": 128,)),
		.windows = WINDOW_LATE_LAYERS,
		LLAMA_BODY,
		.layer_tensors = {llama_qkv, qk_norms, llama_middle, llama_ffn},
	},
	{
		.model_type = "gemma3_text",
		.classes = {"Gemma3ForCausalLM", "Gemma3TextModel"},
		.bodies = {"model.", ""},
		GEMMA3,
	},
	{
		.model_type = "gemma3",
		.classes = {"Gemma3ForConditionalGeneration"},
		.bodies = {"language_model.model.", "model.language_model."},
		.unused = {"vision_tower.", "multi_modal_projector."},
		GEMMA3,
	},
	{
		.model_type = "phi",
		.classes = {"PhiForCausalLM", "PhiModel"},
		.architecture = "phi2",
		.defaults = JSON({"layer_norm_eps": 1e-5, "partial_rotary_factor": 0.5,
						  "qk_layernorm": false}),
		.bodies = {"model.", ""},
		.layers = "layers",
		.outer_tensors = phi2_outer,
		.layer_tensors = {llama_qkv, phi2_rest},
	},
	{
		.model_type = "phi3",
		.classes = {"Phi3ForCausalLM", "Phi3Model"},
		.architecture = "phi3",
		.defaults = JSON({"rms_norm_eps": 1e-5, "max_position_embeddings": 4096,
						  "original_max_position_embeddings": 4096, "partial_rotary_factor": 1}),
		.windows = WINDOW_EVERYWHERE,
		LLAMA_BODY,
		.layer_tensors = {phi3_qkv, llama_middle, phi3_ffn},
	},
	{
		.model_type = "smollm3",
		.classes = {"SmolLM3ForCausalLM", "SmolLM3Model"},
		.architecture = "smollm3",
		.defaults = JSON({"num_key_value_heads": 4, "max_position_embeddings": 32768,
						  "rope_theta": 2e6, "no_rope_layer_interval": 4,
						  "use_sliding_window": false}),
		.windows = WINDOW_WITHOUT_ROPE,
		LLAMA_TENSORS,
	},
	{
		.model_type = "granite",
		.classes = {"GraniteForCausalLM", "GraniteModel"},
		.architecture = "granite",
		.defaults = JSON({"embedding_multiplier": 1, "attention_multiplier": 1,
						  "residual_multiplier": 1, "logits_scaling": 1}),
		LLAMA_TENSORS,
	},
	{
		.model_type = "gpt2",
		.classes = {"GPT2LMHeadModel", "GPT2Model"},
		.architecture = "gpt2",
		.defaults = JSON({"n_layer": 12, "n_embd": 768, "n_inner": null, "n_head": 12,
						  "n_positions": 1024, "vocab_size": 50257, "layer_norm_epsilon": 1e-5,
						  "activation_function": "gelu_new", "scale_attn_weights": true,
						  "scale_attn_by_inverse_layer_idx": false, "add_cross_attention": false}),
		.bodies = {"transformer.", ""},
		.layers = "h",
		.outer_tensors = gpt2_outer,
		.layer_tensors = {gpt2_layer},
		.unused = {".attn.bias", ".attn.masked_bias"},
	},
	{
		.model_type = "bert",
		.classes = {"BertModel", "BertForMaskedLM", "BertForPreTraining"},
		.architecture = "bert",
		.defaults = JSON({"layer_norm_eps": 1e-12, "max_position_embeddings": 512,
						  "position_embedding_type": "absolute", "is_decoder": false,
						  "add_cross_attention": false}),
		.bodies = {"", "bert."},
		.layers = "encoder.layer",
		.outer_tensors = bert_outer,
		.layer_tensors = {bert_layer},
		.unused = {"embeddings.position_ids", "pooler.dense.", "cls.predictions.",
				   "cls.seq_relationship."},
	},
};
/* clang-format on */

static const Family *
refuse(const Json *name, InferError *err)
{
	if (name == NULL)
		infer_fail(err, INFER_ERR_CORRUPT, "file \"config.json\" names no architecture");
	else
		infer_fail(err, INFER_ERR_UNSUPPORTED, "architecture \"%.*s\" is not supported",
				   SLICE_ARGS(name->text));
	for (size_t i = 0; i < COUNT_OF(families); i++)
		architecture_hint(err, families[i].model_type, i + 1 == COUNT_OF(families));
	return NULL;
}

static const Json *
if_string(const Json *value)
{
	return json_is(value, JSON_STRING) ? value : NULL;
}

static bool
has_class(const Family *family, const Json *name)
{
	for (const char *const *known = family->classes; name != NULL && *known != NULL; known++)
		if (strcasecmp(name->text.data, *known) == 0)
			return true;
	return false;
}

static const Family *
refuse_head(const Family *family, const Json *name, InferError *err)
{
	refuse(name, err);
	infer_hint(err, "Use a %s model of class %s.", family->model_type, family->classes[0]);
	return NULL;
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
		bool same_class = has_class(family, class_name);

		/* The same layers can end in another head, such as a classifier's. */
		if (same_type && class_name != NULL && !same_class)
			return refuse_head(family, class_name, err);
		if (same_type || (type == NULL && same_class))
			return family;
	}
	return refuse(type != NULL ? type : class_name, err);
}
