/*
 * test_variants.c
 *		What a model's files ask for beyond its family is followed or refused by name.
 */
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "test/unit/family_model.h"
#include "test/unit/rig.h"

#define CONFIG "config.json"
#define POOLING "1_Pooling/config.json"

static const Json *
fixture_named(const char *name)
{
	const Json *fixture = json_get(family_fixtures(), name);

	assert_non_null(fixture);
	return fixture;
}

/* Of two settings with one name, the last counts. */
static void
add_settings(const ScratchFolder *folder, const Json *fixture, const char *file, const char *more)
{
	Slice old = json_get(json_get(fixture, "files"), file)->text;
	char text[2048];

	infer_set_text(text, sizeof text, "%.*s,%s%c", (int) old.len - 1, old.data, more,
				   old.data[old.len - 1]);
	scratch_folder_write(folder, file, slice_of(text));
}

static void
folders_are_refused_by_name(void **state)
{
	static const char *const cases[][4] = {
		{"gpt2", CONFIG, "\"scale_attn_by_inverse_layer_idx\":true", "inverse_layer_idx \"true\""},
		{"gpt2", CONFIG, "\"scale_attn_weights\":false", "scale_attn_weights \"false\""},
		{"gpt2", CONFIG, "\"activation_function\":\"relu\"", "activation function \"relu\""},
		{"gpt2", CONFIG, "\"n_positions\":100", "wpe.weight\" should have 100 by"},
		{"gpt2", CONFIG, "\"n_layer\":1", "cannot convert tensor \"transformer.h.1."},
		{"phi2", CONFIG, "\"qk_layernorm\":true", "qk_layernorm"},
		{"phi2", CONFIG, "\"partial_rotary_factor\":0.2", "would rotate 3 dimensions"},
		{"phi3-long", CONFIG, "\"partial_rotary_factor\":1", "\"long_factor\" is not 8 positive"},
		{"gemma3", CONFIG, "\"attn_logit_softcapping\":50", "attn_logit_softcapping \"50\""},
		{"gemma3", CONFIG, "\"use_bidirectional_attention\":true", "use_bidirectional_attention"},
		{"gemma3", CONFIG, "\"layer_types\":[\"full_attention\"]", "does not list 7 layers"},
		{"gemma3", CONFIG, "\"model_type\":\"gemma2\"", "architecture \"gemma2\""},
		{"gemma3-capped", CONFIG, "\"layer_types\":[\"conv\",\"conv\"]", "layer type \"conv\""},
		{"gemma3", CONFIG, "\"rope_parameters\":{\"sliding_attention\":{\"rope_type\":\"yarn\"}}",
		 "sliding layers' RoPE scaling \"yarn\""},
		{"qwen2", CONFIG, "\"rope_scaling\":{\"type\":\"yarn\",\"truncate\":false}", "truncate"},
		{"qwen2", CONFIG, "\"rope_scaling\":{\"type\":\"yarn\",\"mscale_all_dim\":1}",
		 "mscale_all"},
		{"qwen2", CONFIG, "\"is_causal\":false", "is_causal"},
		{"qwen3", CONFIG, "\"model_type\":\"qwen2\",\"architectures\":null", "k_norm.weight"},
		{"qwen2", CONFIG, "\"model_type\":\"qwen3\",\"architectures\":null,\"head_dim\":16",
		 "q_norm.weight\" is missing"},
		{"mistral", CONFIG, "\"sliding_window\":-1", "\"sliding_window\" is not an integer"},
		{"granite", CONFIG, "\"logits_scaling\":0", "\"logits_scaling\" is not a positive"},
		{"fp8-blocks", CONFIG, "\"quantization_config\":{\"quant_method\":\"fp8\"}", "_scale_inv"},
		{"fp8-blocks", CONFIG,
		 "\"quantization_config\":{\"quant_method\":\"fp8\",\"weight_block_size\":[128,128]}",
		 "should have 1 by 1"},
		{"fp8-rows", CONFIG, "\"quantization_config\":{\"quant_method\":\"compressed-tensors\"}",
		 "quantization method \"compressed-tensors\""},
		{"bert", CONFIG, "\"position_embedding_type\":\"relative_key\"", "\"relative_key\""},
		{"bert", CONFIG, "\"architectures\":[\"BertForTokenClassification\"]", "TokenClassif"},
		{"bert", POOLING, "\"pooling_mode_max_tokens\":true", "\"pooling_mode_max_tokens\""},
		{"bert", POOLING, "\"pooling_mode_cls_token\":true", "second pooling"},
		{"bert", "modules.json", "{\"type\":\"models.Dense\"}", "module \"Dense\""},
		{"bert", "modules.json", "{\"type\":\"Pooling\",\"path\":\"..\"}", "not a plain name"},
		{"bert", "modules.json", "{\"type\":\"Pooling\",\"path\":\"a\"}",
		 "no file \"a/config.json\""},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		const Json *fixture = fixture_named(cases[i][0]);
		void *folder;
		InferError err;
		Gguf gguf;

		assert_int_equal(scratch_folder_create(&folder), 0);
		write_family_folder(fixture, folder);
		add_settings(folder, fixture, cases[i][1], cases[i][2]);
		if (import_folder(folder, "q8_0", &gguf, &err))
			fail_msg("%s was accepted with %s", cases[i][0], cases[i][2]);
		expect_error(&err, err.code, cases[i][3]);
		assert_int_equal(scratch_folder_remove(&folder), 0);
	}
}

static void
newer_modules_are_read(void **state)
{
	const Json *fixture = fixture_named("bert");
	ModelConfig config;
	InferError err;
	Gguf gguf;

	write_family_folder(fixture, *state);
	add_settings(*state, fixture, "modules.json", "{\"type\":\"models.Normalize\"}");
	scratch_folder_write(*state, POOLING, slice_of("{\"pooling_mode\":\"cls\"}"));
	assert_true(import_folder(*state, "q8_0", &gguf, &err));
	assert_true(model_read_config(&config, &gguf, &err));
	assert_int_equal(config.pooling, POOLING_FIRST);
	gguf_close(&gguf);
}

/* Adds or replaces a key of an open file.  The key and the item must outlive it. */
static GgufValue *
set_key(Gguf *gguf, const char *key, GgufType type, const void *item)
{
	GgufValue *value = (GgufValue *) gguf_find(gguf, key);
	InferError err;

	if (value == NULL)
	{
		gguf->values = infer_realloc(gguf->values, gguf->nvalues + 1, sizeof(GgufValue), &err);
		value = gguf->values + gguf->nvalues++;
		for (; value > gguf->values && slice_compare(value[-1].key, slice_of(key)) > 0; value--)
			value[0] = value[-1];
	}
	*value = (GgufValue){slice_of(key), type, false, 1, item};
	return value;
}

static void
drop_key(Gguf *gguf, const char *key)
{
	GgufValue *value = (GgufValue *) gguf_find(gguf, key);

	assert_non_null(value);
	memmove(value, value + 1, (gguf->values + --gguf->nvalues - value) * sizeof(GgufValue));
}

static void
keys_are_refused_by_name(void **state)
{
	static const struct
	{
		const char *model;
		const char *key;
		GgufType type;
		int32_t value;
		const char *words;
	} cases[] = {
		{"llama", "llama.expert_count", GGUF_INT32, 8, "mixture of experts"},
		{"llama", "llama.attention.causal", GGUF_BOOL, 0, "bidirectional attention"},
		{"llama", "llama.attention.max_alibi_bias", GGUF_INT32, 8, "ALiBi"},
		{"llama", "split.count", GGUF_INT32, 2, "only part 1 of 2"},
		{"llama", "llama.block_count", GGUF_INT32, 1025, "1024"},
		{"llama", "llama.attention.head_count", GGUF_INT32, 1025, "1024"},
		{"llama", "llama.attention.key_length", GGUF_INT32, 514, "head size 514"},
		{"llama", "llama.embedding_length", GGUF_INT32, (1 << 18) + 1, "262144"},
		{"llama", "llama.feed_forward_length", GGUF_INT32, (1 << 18) + 1, "262144"},
		{"llama", "llama.context_length", GGUF_INT32, (1 << 26) + 1, "67108864"},
		{"gemma3", "gemma3.attn_logit_softcapping", GGUF_INT32, 50, "attn_logit_softcapping"},
		{"gemma3", "gemma3.block_count", GGUF_INT32, 6, "a flag for each of 6 layers"},
		{"gemma3", "gemma3.attention.sliding_window", GGUF_INT32, -1, "sliding_window"},
		{"granite", "granite.logit_scale", GGUF_INT32, -2, "logit_scale\" is not positive"},
		{"phi2", "phi2.block_count", GGUF_INT32, 1, "tensor \"blk.1."},
		{"phi3", "phi3.feed_forward_length", GGUF_INT32, 192, "ffn_down"},
		{"phi3-long", "phi3.rope.dimension_count", GGUF_INT32, 16, "rope_factors_long"},
		{"gpt2", "gpt2.context_length", GGUF_INT32, 513, "position_embd"},
		{"bert", "bert.pooling_type", GGUF_INT32, 4, "reranking"},
		{"bert", "bert.attention.sliding_window", GGUF_INT32, 8, "a sliding window"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		InferError err;
		Model model;
		Gguf gguf;

		open_family_model(fixture_named(cases[i].model), "q8_0", &gguf);
		set_key(&gguf, cases[i].key, cases[i].type, &cases[i].value);
		assert_false(model_load(&model, &gguf, &err));
		expect_error(&err, err.code, cases[i].words);
		assert_true(err.hint[0] != '\0');
		gguf_close(&gguf);
	}
}

static void
companions_of_models_are_named(void **state)
{
	static const char *const cases[][3] = {
		{"general.type", "\7\0\0\0\0\0\0\0adapter", "is an adapter"},
		{"general.type", "\7\0\0\0\0\0\0\0imatrix", "is an importance matrix"},
		{"general.architecture", "\4\0\0\0\0\0\0\0clip", "is an encoder of images"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		InferError err;
		Model model;
		Gguf gguf;

		open_family_model(fixture_named("llama"), "q8_0", &gguf);
		drop_key(&gguf, "llama.block_count");
		set_key(&gguf, cases[i][0], GGUF_STRING, cases[i][1]);
		assert_false(model_load(&model, &gguf, &err));
		expect_error(&err, INFER_ERR_UNSUPPORTED, cases[i][2]);
		gguf_close(&gguf);
	}
}

static ModelConfig
config_of(const Gguf *gguf)
{
	ModelConfig config;
	InferError err;

	assert_true(model_read_config(&config, gguf, &err));
	return config;
}

/* Other converters write none of these keys. */
static void
gemma_files_may_leave_things_out(void **state)
{
	ModelConfig config;
	Gguf gguf;

	open_family_model(fixture_named("gemma3-capped"), "q8_0", &gguf);
	drop_key(&gguf, "gemma3.attention.scale");
	drop_key(&gguf, "gemma3.attention.sliding_window_pattern");
	drop_key(&gguf, "gemma3.rope.freq_base_swa");
	set_key(&gguf, "gemma3.block_count", GGUF_INT32, &(int32_t){26});
	config = config_of(&gguf);
	assert_true(config.score_divisor == sqrt(32) && config.rope.local_base == 10000);
	for (int layer = 0; layer < 26; layer++)
		assert_int_equal(config.slides[layer], layer % 6 != 5);
	set_key(&gguf, "gemma3.block_count", GGUF_INT32, &(int32_t){62});
	assert_true(config_of(&gguf).score_divisor == sqrt(64.0 / 4));
	gguf_close(&gguf);
}

static void
granite_can_do_without_rope(void **state)
{
	Gguf gguf;

	open_family_model(fixture_named("granite"), "q8_0", &gguf);
	assert_true(config_of(&gguf).rotates[0]);
	set_key(&gguf, "granite.rope.scaling.finetuned", GGUF_BOOL, &(bool){false});
	assert_false(config_of(&gguf).rotates[0]);
	gguf_close(&gguf);
}

static void
sizes_may_be_listed_by_layer(void **state)
{
	int32_t sizes[] = {1, 1};
	ModelConfig config;
	GgufValue *list;
	InferError err;
	Gguf gguf;

	open_family_model(fixture_named("granite"), "q8_0", &gguf);
	list = set_key(&gguf, "granite.attention.head_count_kv", GGUF_INT32, sizes);
	list->is_array = true;
	list->count = COUNT_OF(sizes);
	assert_int_equal(config_of(&gguf).nkv_heads, 1);
	sizes[1] = 2;
	assert_false(model_read_config(&config, &gguf, &err));
	expect_error(&err, INFER_ERR_UNSUPPORTED, "differs by layer");
	gguf_close(&gguf);
}

static void
vocabularies_past_their_limits_are_refused(void **state)
{
	const uint64_t piece_bytes = 4096;
	const size_t stride = sizeof piece_bytes + piece_bytes;
	const size_t count = 256 * MEBIBYTE / piece_bytes + 1;
	char *pieces = calloc(count, stride);
	GgufValue *tokens;
	InferError err;
	Gguf gguf;

	assert_non_null(pieces);
	for (size_t i = 0; i < count; i++)
		memcpy(pieces + i * stride, &piece_bytes, sizeof piece_bytes);
	open_family_model(fixture_named("llama"), "q8_0", &gguf);
	drop_key(&gguf, "tokenizer.ggml.token_type");
	tokens = set_key(&gguf, "tokenizer.ggml.tokens", GGUF_STRING, pieces);
	tokens->is_array = true;

	tokens->count = count;
	assert_null(tokenizer_load(&gguf, &err));
	expect_error(&err, INFER_ERR_CORRUPT, "more than 268435456 bytes");
	tokens->count = (1 << 22) + 1;
	assert_null(tokenizer_load(&gguf, &err));
	expect_error(&err, INFER_ERR_CORRUPT, "at most 4194304 strings");
	gguf_close(&gguf);
	free(pieces);
}

static void
yarn_lengthens_the_context(void **state)
{
	Gguf gguf;

	open_family_model(fixture_named("qwen2"), "q8_0", &gguf);
	set_key(&gguf, "qwen2.context_length", GGUF_INT32, &(int32_t){64});
	assert_int_equal(config_of(&gguf).context_length, 8 * 64);
	gguf_close(&gguf);
}

static Outcome
answer_with_context(int context_length)
{
	EngineOptions options = rig_options();
	WireRequest request = rig_request(slice_of("a short prompt"), 40);
	Outcome outcome;
	Rig *rig;

	options.context_length = context_length;
	rig = rig_open_family("phi3-long", &options);
	outcome = *rig_run(rig, 0, &request);
	rig_close(rig);
	return outcome;
}

/* The original context is 64 tokens, and the text never reaches it. */
static void
longrope_follows_the_context_length(void **state)
{
	Outcome own = answer_with_context(0);
	Outcome longer = answer_with_context(65);
	Outcome original = answer_with_context(64);

	assert_memory_equal(own.output, longer.output, sizeof own.output);
	assert_memory_not_equal(own.output, original.output, sizeof own.output);
}

static bool
try_loading(void *gguf, InferError *err)
{
	Model model;

	if (!model_load(&model, gguf, err))
		return false;
	model_free(&model);
	return true;
}

static void
loading_survives_failed_allocations(void **state)
{
	Gguf gguf;

	open_family_model(fixture_named("gpt2"), "q8_0", &gguf);
	sweep_allocations(try_loading, &gguf);
	gguf_close(&gguf);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(folders_are_refused_by_name),
		scratch_folder_test(newer_modules_are_read),
		cmocka_unit_test(keys_are_refused_by_name),
		cmocka_unit_test(companions_of_models_are_named),
		cmocka_unit_test(gemma_files_may_leave_things_out),
		cmocka_unit_test(granite_can_do_without_rope),
		cmocka_unit_test(sizes_may_be_listed_by_layer),
		cmocka_unit_test(vocabularies_past_their_limits_are_refused),
		cmocka_unit_test(yarn_lengthens_the_context),
		cmocka_unit_test(longrope_follows_the_context_length),
		cmocka_unit_test(loading_survives_failed_allocations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
