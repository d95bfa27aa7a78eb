/*
 * test_sample.c
 *		Tokens are drawn with the odds that transformers' logits processors give them.
 */
#include <math.h>

#include "model/cpu/state.h"
#include "test/unit/support.h"

#define MAX_LOGITS 96
#define DRAWS 20000

static const WireSampling greedy = {.top_p = 1, .repeat_penalty = 1};

static Pick
pick_from(const float *logits, int count, Pick pick)
{
	static Kernels kernels;
	float copy[MAX_LOGITS];
	float scratch[MAX_LOGITS];

	if (kernels.name == NULL)
		kernels_select(&kernels, "auto");
	memcpy(copy, logits, count * sizeof(float));
	cpu_pick(&kernels, &pick, copy, count, scratch);
	return pick;
}

static float
number_or(const Json *value, double otherwise)
{
	json_to_double(value, &otherwise);
	return (float) otherwise;
}

/* Each count must be within five standard deviations, and a token that is cut must never occur. */
static void
check_odds(const Json *options, const float *logits, int count, Pick pick)
{
	const Json *expected = json_get(options, "probabilities");
	WireSampling sampling = {
		.temperature = number_or(json_get(options, "temperature"), 0),
		.top_k = (int) number_or(json_get(options, "top_k"), 0),
		.top_p = number_or(json_get(options, "top_p"), 1),
		.min_p = number_or(json_get(options, "min_p"), 0),
		.repeat_penalty = number_or(json_get(options, "repeat_penalty"), 1),
	};
	int drawn[MAX_LOGITS] = {0};

	pick.sampling = &sampling;
	for (uint64_t draw = 0; draw < DRAWS; draw++)
	{
		pick.noise_key = draw * 0x9e3779b97f4a7c15U;
		drawn[pick_from(logits, count, pick).token]++;
	}
	for (int token = 0; token < count; token++)
	{
		double mean = DRAWS * (double) number_or(&expected->items[token], NAN);

		if (!(fabs(drawn[token] - mean) <= 5 * sqrt(mean) + (mean > 0)))
			fail_msg("token %d was drawn %d times, not %.1f", token, drawn[token], mean);
	}
}

static void
odds_equal_transformers(void **state)
{
	Arena arena = {0};
	const Json *fixture = read_json_file("test/fixtures/sampling.json", &arena);
	const Json *values = json_get(fixture, "logits");
	const Json *history = json_get(fixture, "seen");
	const Json *cases = json_get(fixture, "cases");
	float logits[MAX_LOGITS] = {0};
	SeenToken seen[MAX_LOGITS];

	for (size_t i = 0; i < values->count; i++)
		logits[i] = number_or(&values->items[i], NAN);
	for (size_t i = 0; i < history->count; i++)
		seen[i] = (SeenToken){(int32_t) number_or(&history->items[i], -1), 0};
	assert_true(cases->count > 0);
	for (size_t i = 0; i < cases->count; i++)
		check_odds(&cases->items[i], logits, (int) values->count,
				   (Pick){.seen = seen, .nseen = (int) history->count});
	arena_free(&arena);
}

static void
presence_and_frequency_count_only_the_output(void **state)
{
	const float logits[] = {5, 4.5f, 4, 1};
	WireSampling sampling = greedy;
	SeenToken seen[] = {{0, 3}, {1, 1}, {2, 0}};
	Pick pick = {.sampling = &sampling, .seen = seen, .nseen = 3};

	assert_int_equal(pick_from(logits, 4, pick).token, 0);
	sampling.frequency_penalty = 0.3f; /* 4.1, 4.2, 4 */
	assert_int_equal(pick_from(logits, 4, pick).token, 1);
	sampling.presence_penalty = 0.25f; /* 3.85, 3.95, 4 */
	assert_int_equal(pick_from(logits, 4, pick).token, 2);
}

static void
banned_tokens_are_never_chosen(void **state)
{
	const float logits[] = {9, 1, 8, 1};
	Pick pick = {.sampling = &greedy, .banned = (int32_t[]){0, 2}, .nbanned = 2};

	assert_int_equal(pick_from(logits, 4, pick).token, 1);
}

/* A damaged model can give anything.  The token must still be one of the vocabulary. */
static void
broken_logits_give_a_token(void **state)
{
	const float kinds[] = {NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 0, 1};
	WireSampling sampling = {.top_k = 3, .top_p = 0.9f, .min_p = 0.1f, .repeat_penalty = 1};
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++)
	{
		float logits[3];

		for (size_t i = 0; i < COUNT_OF(logits); i++)
			logits[i] = kinds[random_below(&seed, COUNT_OF(kinds))];
		sampling.temperature = (float[]){0, 1e-30f, 1e-5f, 1, 100}[round % 5];
		assert_in_range(pick_from(logits, 3, (Pick){.sampling = &sampling}).token, 0, 2);
	}
}

static void
scores_are_log_probabilities(void **state)
{
	const float logits[] = {100 + logf(1), 100 + logf(2), 100 + logf(5), -100};
	float logprobs[2];

	pick_from(logits, 4, (Pick){.scored = (int32_t[]){1, 3}, .nscored = 2, .logprobs = logprobs});
	assert_float_equal(logprobs[0], logf(0.25f), 1e-5);
	assert_float_equal(logprobs[1], -200 - logf(8), 1e-4);
}

static void
only_allowed_tokens_are_drawn(void **state)
{
	static const uint64_t masks[][2] = {{1 << 7, 0}, {0, 1 << 5}, {UINT64_C(1) << 63, 1}};
	WireSampling sampling = greedy;
	float logits[70] = {100, 100};

	for (int round = 0; round < 300; round++)
	{
		const uint64_t *mask = masks[round % COUNT_OF(masks)];
		Pick pick = {.sampling = &sampling, .allowed = mask, .noise_key = round};

		sampling.temperature = (float) (round % 2 * 50);
		pick = pick_from(logits, COUNT_OF(logits), pick);
		assert_true(mask[pick.token / 64] >> pick.token % 64 & 1);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(odds_equal_transformers),
		cmocka_unit_test(presence_and_frequency_count_only_the_output),
		cmocka_unit_test(banned_tokens_are_never_chosen),
		cmocka_unit_test(broken_logits_give_a_token),
		cmocka_unit_test(scores_are_log_probabilities),
		cmocka_unit_test(only_allowed_tokens_are_drawn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
