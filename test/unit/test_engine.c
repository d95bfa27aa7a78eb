/*
 * test_engine.c
 *		Loading a model, and turning requests into jobs, when things are wrong or at their limits.
 */
#include "test/unit/rig.h"

#define TEMPLATE_TOKENS 8 /* that the small model's template puts around a user's message */

static void
expect_refusal(RandomModel shape, EngineOptions options, InferErrorCode code, const char *words)
{
	InferError err;
	Gguf gguf;

	open_random_model(&shape, &gguf);
	assert_null(engine_create(&gguf, &options, &err));
	expect_error(&err, code, words);
	assert_true(err.hint[0] != '\0');
	gguf_close(&gguf);
}

static void
files_are_refused_by_name(void **state)
{
	RandomModel shapes[] = {small_model, small_model, small_model, small_model, small_model};

	shapes[0].architecture = "mamba";
	expect_refusal(shapes[0], rig_options(), INFER_ERR_UNSUPPORTED, "\"mamba\"");
	shapes[1].extra_tensor = "blk.0.attn_q_norm.weight";
	expect_refusal(shapes[1], rig_options(), INFER_ERR_UNSUPPORTED, "blk.0.attn_q_norm.weight");
	shapes[2].missing_tensor = "blk.1.ffn_up.weight";
	expect_refusal(shapes[2], rig_options(), INFER_ERR_CORRUPT, "blk.1.ffn_up.weight");
	shapes[3].head_type = 39;
	expect_refusal(shapes[3], rig_options(), INFER_ERR_UNSUPPORTED, "mxfp4");
	shapes[4].nkv_heads = 3;
	expect_refusal(shapes[4], rig_options(), INFER_ERR_CORRUPT, "3 key-value heads");
}

static void
options_are_refused_by_name(void **state)
{
	EngineOptions options[] = {rig_options(), rig_options(), rig_options(), rig_options()};

	options[0].context_length = RANDOM_CONTEXT + 1;
	expect_refusal(small_model, options[0], INFER_ERR_INVALID_ARGUMENT, "context_length");
	options[1].kv_type = "q5_0";
	expect_refusal(small_model, options[1], INFER_ERR_INVALID_ARGUMENT, "q5_0");
	options[2].kv_recent_window = 48;
	expect_refusal(small_model, options[2], INFER_ERR_INVALID_ARGUMENT, "kv_recent_window");
	options[3].max_isa = "mmx";
	expect_refusal(small_model, options[3], INFER_ERR_INVALID_ARGUMENT, "mmx");
}

static void
the_context_bounds_prompt_and_answer(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);
	char text[RANDOM_CONTEXT];
	WireRequest request = rig_request((Slice){text, RANDOM_CONTEXT - 2}, INT32_MAX);
	InferError err;

	random_text(1, text, sizeof text);
	assert_int_equal(rig_run(rig, 0, &request)->usage.output_tokens, 2);
	assert_int_equal(rig->outcomes[0].usage.finish, WIRE_FINISH_LENGTH);
	request.fields[WIRE_INPUT].len = RANDOM_CONTEXT;
	assert_false(rig_try_submit(rig, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_LIMIT, "has 400 tokens");
	request.fields[WIRE_INPUT].len = 0;
	assert_false(rig_try_submit(rig, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_INVALID_INPUT, "empty");
	rig_close(rig);
}

static void
truncation_cuts_only_the_row(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);
	ByteBuffer text = {0};
	WireRequest request;
	InferError err;

	append_repeated(&text, "€", 100000);
	request = rig_request(buffer_slice(&text), 30);
	request.params.flags = WIRE_IGNORE_EOS;
	assert_false(rig_try_submit(rig, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_LIMIT, "bytes");

	/* 362 bytes would fit, but they would end inside a character. */
	request.params.flags |= WIRE_TRUNCATE;
	assert_int_equal(rig_run(rig, 0, &request)->usage.prompt_tokens, 360 + TEMPLATE_TOKENS);
	assert_int_equal(rig->outcomes[0].usage.output_tokens, 30);

	/* A prompt that fits is kept whole, though it leaves less than max_tokens. */
	request.fields[WIRE_INPUT].len = 390;
	assert_int_equal(rig_run(rig, 0, &request)->usage.prompt_tokens, 390 + TEMPLATE_TOKENS);
	assert_int_equal(rig->outcomes[0].usage.output_tokens, 2);

	/* But not if it leaves too little for any valid answer. */
	request.params.flags = WIRE_TRUNCATE;
	request.fields[WIRE_REGEX] = slice_of("[0-9]{20}");
	assert_int_equal(rig_run(rig, 0, &request)->usage.prompt_tokens, 360 + TEMPLATE_TOKENS);

	request.fields[WIRE_INPUT].len = text.len;
	request.fields[WIRE_SYSTEM_PROMPT] = (Slice){text.data, 390};
	assert_false(rig_try_submit(rig, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_LIMIT, "too long");
	buffer_free(&text);
	rig_close(rig);
}

static void
only_raw_prompts_hold_control_tokens(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);
	WireRequest request = rig_request(slice_of("<|end|>"), 1);

	assert_int_equal(rig_run(rig, 0, &request)->usage.prompt_tokens, 1);
	request.params.flags = 0;
	assert_int_equal(rig_run(rig, 0, &request)->usage.prompt_tokens, 7 + TEMPLATE_TOKENS);
	rig_close(rig);
}

static void
the_seed_and_the_prompt_both_change_the_noise(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);
	WireRequest request = rig_request(slice_of("a"), 20);
	const Token *first = rig->outcomes[0].output;
	size_t bytes = 20 * sizeof(Token);

	/* At this temperature the noise alone decides. */
	request.params.sampling.temperature = 100;
	rig_run(rig, 0, &request);
	assert_memory_not_equal(first, first + 1, bytes - sizeof(Token));
	assert_memory_equal(rig_run(rig, 1, &request)->output, first, bytes);
	request.params.sampling.seed = 1;
	assert_memory_not_equal(rig_run(rig, 1, &request)->output, first, 3 * sizeof(Token));
	request.params.sampling.seed = 0;
	request.fields[WIRE_INPUT] = slice_of("b");
	assert_memory_not_equal(rig_run(rig, 1, &request)->output, first, 3 * sizeof(Token));
	rig_close(rig);
}

static bool
load_and_answer(void *state, InferError *err)
{
	Rig *rig = state;
	EngineOptions options = rig_options();
	WireRequest request = rig_request(slice_of("hello"), 5);
	bool submitted;

	options.threads = 2;
	options.kv_type = "q8_0";
	request.params.flags = WIRE_IGNORE_EOS;
	request.params.sampling.repeat_penalty = 1.5f;
	rig->engine = engine_create(&rig->gguf, &options, err);
	if (rig->engine == NULL)
		return false;
	prompter_init(&rig->prompter, engine_info(rig->engine), &rig->gguf);
	submitted = rig_try_submit(rig, 0, 0, &request, err);
	while (rig_step(rig))
		;
	assert_true(!submitted || rig->outcomes[0].usage.output_tokens == 5);
	prompter_free(&rig->prompter);
	engine_free(rig->engine);
	return submitted;
}

static void
any_allocation_may_fail(void **state)
{
	static Rig rig;

	open_random_model(&small_model, &rig.gguf);
	sweep_allocations(load_and_answer, &rig);
	gguf_close(&rig.gguf);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_are_refused_by_name),
		cmocka_unit_test(options_are_refused_by_name),
		cmocka_unit_test(the_context_bounds_prompt_and_answer),
		cmocka_unit_test(truncation_cuts_only_the_row),
		cmocka_unit_test(only_raw_prompts_hold_control_tokens),
		cmocka_unit_test(the_seed_and_the_prompt_both_change_the_noise),
		cmocka_unit_test(any_allocation_may_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
