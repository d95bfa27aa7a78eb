/*
 * test_allocations.c
 *		Any allocation may fail, in an import and in a request of each kind.
 *
 * Each failure must be a clean error that spoils no cache.  Under ASan it must leak nothing.
 */
#include <dirent.h>

#include "base/alloc.h"
#include "import/import.h"
#include "import/tokenizer_file.h"
#include "test/unit/family_model.h"
#include "test/unit/rig.h"

#define SCHEMA \
	("{\"properties\": {\"day\": {\"type\": \"string\", \"format\": \"date\"," \
	 " \"description\": \"d\"}}, \"required\": [\"day\"], \"additionalProperties\": false}")
#define LABELS "{\"red_wine\": \"dark\", \"rose\": null}"
#define EXAMPLE(output) ("[{\"input\": \"a\", \"output\": " output "}]")
/* It shows the last message alone, which keeps the prompts short. */
#define BRIEF_TEMPLATE "{{ messages[-1].content[:9] }}<|turn|>"

typedef struct Case
{
	const char *family; /* NULL for the small random model */
	WireRequestKind kind;
	uint32_t flags;
	const char *fields[WIRE_FIELDS];
} Case;

static const Case cases[] = {
	{NULL, WIRE_GENERATE, WIRE_SPECULATE | WIRE_STREAM, {[WIRE_SYSTEM_PROMPT] = "s"}},
	{NULL,
	 WIRE_GENERATE,
	 WIRE_TRUNCATE,
	 {[WIRE_MESSAGES] = "[{\"role\": \"user\", \"content\": \"hi\"}]",
	  [WIRE_TEMPLATE] = "{% for m in messages if m.role == 'user' %}{{ m.content }}{% endfor %}"}},
	{NULL, WIRE_GENERATE, WIRE_RAW, {[WIRE_REGEX] = "[a-z]{2}, \\d"}},
	{NULL, WIRE_GENERATE, WIRE_CLOSE, {[WIRE_SCHEMA] = SCHEMA}},
	{NULL,
	 WIRE_EXTRACT,
	 WIRE_CLOSE | WIRE_ITEMS,
	 {[WIRE_SCHEMA] = SCHEMA,
	  [WIRE_EXAMPLES] = EXAMPLE("[{\"day\": null}]"),
	  [WIRE_TEMPLATE] = BRIEF_TEMPLATE}},
	{NULL, WIRE_CLASSIFY, 0, {[WIRE_LABELS] = "[\"a\", \"ab\"]", [WIRE_TEMPLATE] = BRIEF_TEMPLATE}},
	{NULL,
	 WIRE_SCORES,
	 0,
	 {[WIRE_LABELS] = LABELS,
	  [WIRE_EXAMPLES] = EXAMPLE("\"rose\""),
	  [WIRE_TEMPLATE] = BRIEF_TEMPLATE}},
	{NULL, WIRE_JUDGE, 0, {[WIRE_INSTRUCTION] = "i", [WIRE_TEMPLATE] = BRIEF_TEMPLATE}},
	{NULL, WIRE_LOGPROBS, 0, {0}},
	{NULL, WIRE_EMBED, 0, {0}},
	{"bert", WIRE_EMBED, 0, {0}},
	{"bert", WIRE_SCORES, 0, {[WIRE_LABELS] = LABELS, [WIRE_EXAMPLES] = EXAMPLE("\"rose\"")}},
};

typedef struct Trial
{
	Rig *rig;
	WireRequest request;
	Outcome expected;
} Trial;

static void
expect_answer(Trial *trial)
{
	const Outcome *outcome = &trial->rig->outcomes[0];

	while (rig_step(trial->rig))
		continue;
	assert_true(outcome->finished);
	assert_string_equal(outcome->failure.message, "");
	assert_int_equal(outcome->nbytes, trial->expected.nbytes);
	assert_memory_equal(outcome->bytes, trial->expected.bytes, outcome->nbytes);
}

/* It starts with empty caches, and after a failure goes on with those that the failure left. */
static bool
answer_afresh(void *state, InferError *err)
{
	Trial *trial = state;
	Rig *rig = trial->rig;
	bool submitted;

	prompter_free(&rig->prompter);
	prompter_init(&rig->prompter, engine_info(rig->engine), &rig->gguf);
	submitted = rig_try_submit(rig, 0, 0, &trial->request, err);
	if (!submitted)
	{
		infer_alloc_hook = NULL;
		rig_submit(rig, 0, 0, &trial->request);
	}
	expect_answer(trial);
	assert_int_equal(engine_status(rig->engine).pages_active, 0);
	return submitted;
}

static void
sweep_request(Rig *rig, WireRequest request)
{
	static Trial trial;

	trial = (Trial){rig, request, *rig_run(rig, 0, &request)};
	assert_true(trial.expected.nbytes > 0);
	sweep_allocations(answer_afresh, &trial);
}

static void
each_kind_of_request_fails_cleanly(void **state)
{
	EngineOptions options = rig_options();

	for (const Case *one = cases; one < cases + COUNT_OF(cases); one++)
	{
		Rig *rig =
			one->family != NULL ? rig_open_family(one->family, &options) : rig_open(&options);
		WireRequest request = rig_request(slice_of("hello"), one->fields[WIRE_SCHEMA] ? 24 : 6);

		request.params.kind = one->kind;
		request.params.flags = one->flags;
		for (int i = 0; i < WIRE_FIELDS; i++)
			if (one->fields[i] != NULL)
				request.fields[i] = slice_of(one->fields[i]);
		sweep_request(rig, request);
		rig_close(rig);
	}
}

static int
count_entries(const char *path)
{
	DIR *listing = opendir(path);
	int count = 0;

	assert_non_null(listing);
	while (readdir(listing) != NULL)
		count++;
	closedir(listing);
	return count;
}

/* The checksum is wrong, so an import does all but wait for the disk. */
static bool
import_up_to_publishing(void *state, InferError *err)
{
	const ScratchFolder *folder = state;
	ImportRequest request = {
		.source = folder->path,
		.directory = folder->path,
		.quantization = "q8_0",
		.sha256 = "0000000000000000000000000000000000000000000000000000000000000000"};
	int nfiles = count_entries(folder->path);
	int ndescriptors = count_entries("/proc/self/fd");

	assert_false(import_model(&request, &(Progress){0}, &(WireImportResult){0}, err));
	assert_int_equal(count_entries(folder->path), nfiles);
	assert_int_equal(count_entries("/proc/self/fd"), ndescriptors);
	return strstr(err->detail, "Its SHA-256 is") != NULL;
}

static void
an_import_fails_cleanly(void **state)
{
	static const char *const families[] = {"fp8-blocks", "bert"};

	for (size_t i = 0; i < COUNT_OF(families); i++)
	{
		write_family_folder(json_get(family_fixtures(), families[i]), *state);
		sweep_allocations(import_up_to_publishing, *state);
	}
}

static bool
convert_tokenizer(void *path, InferError *err)
{
	Gguf gguf = {0};
	bool ok = tokenizer_file_open(&gguf, path, err);

	gguf_close(&gguf);
	return ok;
}

static void
converting_a_tokenizer_fails_cleanly(void **state)
{
	sweep_allocations(convert_tokenizer, "test/fixtures/tokenizers/sentencepiece");
	sweep_allocations(convert_tokenizer, "test/fixtures/tokenizers/sentencepiece-gemma");
	sweep_allocations(convert_tokenizer, "test/fixtures/tokenizers/bert-uncased");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_request_fails_cleanly),
		scratch_folder_test(an_import_fails_cleanly),
		cmocka_unit_test(converting_a_tokenizer_fails_cleanly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
