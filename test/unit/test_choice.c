/*
 * test_choice.c
 *		The walk through a tree of labels gives what scoring each label as a whole text gives.
 */
#include <math.h>

#include "base/alloc.h"
#include "engine/job/kinds.h"
#include "test/unit/rig.h"

#define LABELS 24
#define LONGEST_LABEL 6
#define LONGEST_PROMPT 80
#define END '.'

typedef struct Trial
{
	Token prompt[LONGEST_PROMPT];
	Token other[LONGEST_PROMPT];
	Token tokens[LABELS][LONGEST_LABEL + 1];
	TokenRun row;
	Baselines baselines;
	TokenRun labels[LABELS];
	int nlabels;
} Trial;

static bool
is_new(const Trial *trial, TokenRun label)
{
	for (int i = 0; i < trial->nlabels; i++)
		if (trial->labels[i].count == label.count &&
			memcmp(trial->labels[i].tokens, label.tokens, label.count * sizeof(Token)) == 0)
			return false;
	return true;
}

/* With three letters, labels share their beginnings, and the prompts share theirs. */
static void
invent_trial(Trial *trial, uint64_t seed)
{
	size_t shared = random_below(&seed, LONGEST_PROMPT);

	*trial = (Trial){0};
	for (size_t i = 0; i < LONGEST_PROMPT; i++)
	{
		trial->prompt[i] = (Token) random_below(&seed, 256);
		trial->other[i] = i < shared ? trial->prompt[i] : (Token) random_below(&seed, 256);
	}
	trial->row = (TokenRun){trial->prompt, 1 + (int) random_below(&seed, LONGEST_PROMPT)};
	trial->baselines.count = 1 + (int) random_below(&seed, MAX_BASELINES);
	for (int i = 0; i < trial->baselines.count; i++)
		trial->baselines.prompts[i] =
			(TokenRun){trial->other, 1 + (int) random_below(&seed, LONGEST_PROMPT)};
	for (int tries = 0; tries < LABELS; tries++)
	{
		Token *tokens = trial->tokens[trial->nlabels];
		int count = 1 + (int) random_below(&seed, LONGEST_LABEL);

		for (int i = 0; i < count; i++)
			tokens[i] = 'a' + (Token) random_below(&seed, 3);
		tokens[count++] = END;
		if (is_new(trial, (TokenRun){tokens, count}))
			trial->labels[trial->nlabels++] = (TokenRun){tokens, count};
	}
}

static const Outcome *
run_job(Rig *rig, Job *job)
{
	InferError err;

	rig->outcomes[0] = (Outcome){0};
	assert_true(job != NULL && engine_submit(rig->engine, job, &err));
	while (rig_step(rig))
		;
	assert_true(rig->outcomes[0].finished);
	return &rig->outcomes[0];
}

static JobSource
source_of(const Rig *rig, const WireRequest *request, TokenRun prompt)
{
	return (JobSource){request, engine_info(rig->engine)->tokenizer, prompt.tokens,
					   .nprompt = prompt.count};
}

static double
whole_logprob(Rig *rig, TokenRun prompt, TokenRun label)
{
	static const WireRequest request = {.params.kind = WIRE_LOGPROBS};
	Token text[LONGEST_PROMPT + LONGEST_LABEL + 1];
	JobSource source = source_of(rig, &request, (TokenRun){text, prompt.count + label.count});
	const Outcome *outcome;
	WireLogprob record;
	InferError err;
	double sum = 0;

	memcpy(text, prompt.tokens, prompt.count * sizeof(Token));
	memcpy(text + prompt.count, label.tokens, label.count * sizeof(Token));
	outcome = run_job(rig, logprobs_job_create(&source, prompt.count, &err));
	for (size_t at = 0; at < outcome->nbytes; at += sizeof record + record.piece_len)
	{
		memcpy(&record, outcome->bytes + at, sizeof record);
		sum += record.logprob;
	}
	return sum;
}

static double
corrected_logprob(Rig *rig, const Trial *trial, TokenRun label)
{
	double bias = 0;

	for (int i = 0; i < trial->baselines.count; i++)
		bias += whole_logprob(rig, trial->baselines.prompts[i], label);
	return whole_logprob(rig, trial->row, label) - bias / trial->baselines.count;
}

static const Outcome *
choose(Rig *rig, const Trial *trial, LabelTree *tree, WireRequestKind kind)
{
	WireRequest request = {.params.kind = kind};
	JobSource source = source_of(rig, &request, trial->row);
	InferError err;

	return run_job(rig, choice_job_create(&source, tree, &err));
}

/* Returns the tokens that pruning saved. */
static int
check_trial(Rig *rig, const Trial *trial)
{
	InferError err;
	LabelTree *tree = label_tree_create(trial->labels, trial->nlabels, &trial->baselines, &err);
	double expected[LABELS];
	double got[LABELS];
	double total = 0;
	int32_t best;
	int saved;

	for (int i = 0; i < trial->nlabels; i++)
		total += expected[i] = exp(corrected_logprob(rig, trial, trial->labels[i]));
	memcpy(&best, choose(rig, trial, tree, WIRE_CLASSIFY)->bytes, sizeof best);
	saved = -rig->outcomes[0].usage.output_tokens;
	memcpy(got, choose(rig, trial, tree, WIRE_SCORES)->bytes, sizeof got);
	assert_int_equal(rig->outcomes[0].nbytes, trial->nlabels * sizeof(double));
	assert_int_equal(rig->outcomes[0].usage.output_tokens, tree->nnodes - trial->nlabels - 1);
	for (int i = 0; i < trial->nlabels; i++)
	{
		assert_true(fabs(got[i] / (expected[i] / total) - 1) < 1e-4);
		assert_true(i < best ? got[i] < got[best] : got[i] <= got[best]);
	}
	counted_release(&tree->counted);
	return saved + rig->outcomes[0].usage.output_tokens;
}

static void
scores_are_those_of_whole_texts(void **state)
{
	EngineOptions options = rig_options();
	int saved = 0;

	options.kv_recent_window = 32;
	for (int seed = 0; seed < 40; seed++)
	{
		Trial trial;
		Rig *rig;

		options.kv_type = seed % 2 == 0 ? "f16" : "q4_0";
		options.step_tokens = seed % 3 == 0 ? 2 : 128;
		rig = rig_open(&options);
		invent_trial(&trial, seed);
		saved += check_trial(rig, &trial);
		rig_close(rig);
	}
	assert_true(saved > 0);
}

static WireRequest
classification(const char *input, const char *labels)
{
	return (WireRequest){
		.params.kind = WIRE_SCORES,
		.fields = {[WIRE_INPUT] = slice_of(input), [WIRE_LABELS] = slice_of(labels)},
	};
}

static void
another_job_measures_the_bias_if_the_first_is_cancelled(void **state)
{
	WireRequest request = classification("a row", "[\"one\", \"two\", \"three\"]");
	EngineOptions options = rig_options();
	Rig *alone = rig_open(&options);
	Rig *rig = rig_open(&options);

	rig_submit(rig, 1, 1, &request);
	rig_submit(rig, 2, 2, &request);
	assert_true(rig_step(rig) && rig_step(rig));
	assert_int_equal(rig->outcomes[2].usage.output_tokens, 0);
	engine_cancel(rig->engine, 1);
	while (rig_step(rig))
		;
	assert_true(rig->outcomes[2].finished);
	assert_memory_equal(rig->outcomes[2].bytes, rig_run(alone, 0, &request)->bytes,
						3 * sizeof(double));
	rig_close(rig);
	rig_close(alone);
}

static void
the_bias_is_measured_once(void **state)
{
	WireRequest request = classification("a row", "[\"a\", \"b\", \"c\", \"d\", \"e\", \"f\"]");
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);
	uint64_t first;

	rig_run(rig, 0, &request);
	first = engine_status(rig->engine).counters.steps;
	request.fields[WIRE_INPUT] = slice_of("another");
	rig_run(rig, 0, &request);
	assert_true(engine_status(rig->engine).counters.steps - first <= first / 2);
	rig_close(rig);
}

static int allocations;

static bool
count_allocation(size_t bytes)
{
	allocations++;
	return true;
}

static int
allocations_to_start(Rig *rig, const char *row, const char *labels)
{
	WireRequest request = classification(row, labels);
	Conversation conversation;
	InferError err;
	Slice key;

	allocations = 0;
	infer_alloc_hook = count_allocation;
	assert_true(prompter_start_choice(&rig->prompter, &conversation, &request, &key, &err));
	infer_alloc_hook = NULL;
	assert_true(slice_is(conversation.row, row));
	assert_int_equal(conversation.labels.items[0].name.data[0], labels[2]);
	prompter_trim(&rig->prompter);
	return allocations;
}

static void
equal_labels_are_read_once(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);
	int for_new_labels;

	allocations_to_start(rig, "one", "[\"a\", \"b\"]");
	for_new_labels = allocations_to_start(rig, "two", "[\"c\", \"d\"]");
	assert_true(allocations_to_start(rig, "six", "[\"c\", \"d\"]") < for_new_labels);
	rig_close(rig);
}

static void
bad_labels_are_refused(void **state)
{
	static const char *const cases[][2] = {
		{"[]", "no labels"},
		{"\"a\"", "no labels"},
		{"[\"a\", \"\"]", "label 2 is empty"},
		{"[\"a\", null]", "label 2 is not a string"},
		{"{\"a\": 1}", "description of label 1"},
		{"[\"a\", \"b\", \"a\"]", "\"a\" is given twice"},
		{"[\"a\"", "labels"},
	};
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);
	WireRequest request;
	InferError err;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		request = classification("a row", cases[i][0]);
		assert_false(rig_try_submit(rig, 0, 0, &request, &err));
		expect_error(&err, INFER_ERR_INVALID_ARGUMENT, cases[i][1]);
	}
	request = classification("a row", "[\"a_b\", \"A b\"]");
	assert_int_equal(rig_run(rig, 0, &request)->nbytes, 2 * sizeof(double));
	rig_close(rig);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scores_are_those_of_whole_texts),
		cmocka_unit_test(another_job_measures_the_bias_if_the_first_is_cancelled),
		cmocka_unit_test(the_bias_is_measured_once),
		cmocka_unit_test(bad_labels_are_refused),
		cmocka_unit_test(equal_labels_are_read_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
