/*
 * test_invariance.c
 *		Seeded crowds of jobs, under every kind of pressure, get the answers that each gets alone.
 *		That holds with speculation too, and no step among them allocates.
 */
#include <stdatomic.h>

#include "base/alloc.h"
#include "test/unit/rig.h"

#define CROWD 40
#define LONGEST_PROMPT 200
#define LONGEST_ANSWER 70
#define SMALLEST_CACHE 17 /* F16 pages: the longest job fits, with its window, and little else */

static atomic_long allocations;

#ifdef __SANITIZE_ADDRESS__
static bool
count_allocation(size_t bytes)
{
	allocations++;
	return true;
}
#else
/* Standing in for the C library's own functions also catches what libraries allocate. */
extern void *__libc_malloc(size_t size);
extern void *__libc_calloc(size_t count, size_t size);
extern void *__libc_realloc(void *block, size_t size);
extern void *malloc(size_t size);
extern void *calloc(size_t count, size_t size);
extern void *realloc(void *block, size_t size);

void *
malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *
calloc(size_t count, size_t size)
{
	allocations++;
	return __libc_calloc(count, size);
}

void *
realloc(void *block, size_t size)
{
	allocations++;
	return __libc_realloc(block, size);
}
#endif

typedef struct Crowd
{
	uint64_t seed;
	char prompts[CROWD][LONGEST_PROMPT];
	WireRequest requests[CROWD];
	bool cancelled[CROWD];
} Crowd;

static void
ask_for_labels(WireRequest *request, int variant)
{
	request->params.kind = variant % 2 == 0 ? WIRE_CLASSIFY : WIRE_SCORES;
	request->params.flags &= ~(WIRE_RAW | WIRE_IGNORE_EOS);
	request->fields[WIRE_INPUT].len %= 50;
	request->fields[WIRE_LABELS] = slice_of(
		variant % 3 == 0 ? "[\"x\", \"y\"]" : "[\"ab\", \"abcdef\", \"abd\", \"bad\", \"bed\"]");
}

static void
ask_for_json(WireRequest *request)
{
	request->params.flags = (request->params.flags & ~WIRE_IGNORE_EOS) | WIRE_CLOSE;
	request->params.sampling.max_tokens = LONGEST_ANSWER;
	request->fields[WIRE_SCHEMA] =
		slice_of("{\"type\": \"object\", \"required\": [\"first\", \"second\"], \"properties\": "
				 "{\"first\": {\"type\": \"string\", \"maxLength\": 9}, \"second\": {\"type\": "
				 "\"array\"}}}");
}

/* A prompt begins as one of three texts, and may part from it anywhere. */
static void
invent_request(Crowd *crowd, int id)
{
	uint64_t *seed = &crowd->seed;
	size_t len = 1 + random_below(seed, LONGEST_PROMPT);
	size_t shared = random_below(seed, 3) > 0 ? len - random_below(seed, len) / 4 : 0;
	WireRequest *request = &crowd->requests[id];

	random_text(random_below(seed, 3), crowd->prompts[id], shared);
	random_text(*seed, crowd->prompts[id] + shared, len - shared);
	*request =
		rig_request((Slice){crowd->prompts[id], len}, 1 + (int) random_below(seed, LONGEST_ANSWER));
	request->params.flags |= (random_below(seed, 6) == 0 ? WIRE_NO_PREFIX_CACHE : 0) |
							 (random_below(seed, 6) == 0 ? WIRE_STREAM : 0);
	if (id % 7 != 0)
		request->params.flags |= WIRE_SPECULATE;
	if (id % 2 == 0)
		request->params.sampling = (WireSampling){
			id, 1.2f, 40, 0.95f, 0.01f, 1.1f, 0.2f, 0.1f, request->params.sampling.max_tokens};
	if (id % 5 == 1)
		ask_for_labels(request, id / 5);
	else if (id % 5 == 2)
		ask_for_json(request);
	else if (id % 10 == 3)
		request->fields[WIRE_STOP] = (Slice){"e\0t\0a\0", 6};
}

static bool
step_without_allocating(Rig *rig)
{
	long before = allocations;
	bool ran = rig_step(rig);

	assert_int_equal(allocations, before);
	return ran;
}

/* The share may be too small for any job, as when another model holds the cache. */
static void
disturb(Crowd *crowd, Rig *rig, int nsubmitted, uint64_t capacity)
{
	int victim = (int) random_below(&crowd->seed, nsubmitted);
	WireShare share = {random_below(&crowd->seed, 2) ? capacity
													 : random_below(&crowd->seed, capacity),
					   1 + random_below(&crowd->seed, 3), victim % 3, 0};

	if (random_below(&crowd->seed, 30) == 0 && !rig->outcomes[victim].finished)
	{
		engine_cancel(rig->engine, victim);
		crowd->cancelled[victim] = true;
	}
	if (random_below(&crowd->seed, 20) == 0)
	{
		engine_set_share(rig->engine, &share);
		assert_true(engine_status(rig->engine).kv_held <= share.kv_limit);
	}
}

static void
run_crowd(Crowd *crowd, Rig *rig, uint64_t capacity)
{
	long before = allocations;

	for (int id = 0; id < CROWD; id++)
	{
		rig_submit(rig, id, (int) random_below(&crowd->seed, 4), &crowd->requests[id]);
		while (random_below(&crowd->seed, 4) > (id / 10 % 2 ? 0 : 2))
		{
			step_without_allocating(rig);
			disturb(crowd, rig, id + 1, capacity);
		}
	}
	assert_true(allocations > before); /* so the counter works */
	engine_set_share(rig->engine, &(WireShare){.kv_limit = capacity});
	for (int steps = 0; step_without_allocating(rig); steps++)
	{
		assert_true(engine_status(rig->engine).kv_held <= capacity);
		assert_true(steps < CROWD * (LONGEST_PROMPT + LONGEST_ANSWER));
	}
	assert_int_equal(engine_status(rig->engine).pages_active, 0);
	assert_int_equal(engine_status(rig->engine).kv_wanted, 0);
}

static void
compare_with_alone(const Crowd *crowd, const Rig *together, Rig *alone)
{
	for (int id = 0; id < CROWD; id++)
	{
		WireRequest request = crowd->requests[id];
		const Outcome *got = &together->outcomes[id];
		const Outcome *expected;

		request.params.flags = (request.params.flags & ~WIRE_SPECULATE) | WIRE_NO_PREFIX_CACHE;
		assert_int_equal(got->finished, !crowd->cancelled[id]);
		if (crowd->cancelled[id])
			continue;
		expected = rig_run(alone, id, &request);
		assert_memory_equal(got->output, expected->output, sizeof got->output);
		assert_memory_equal(got->bytes, expected->bytes, sizeof got->bytes);
		if ((request.params.flags & WIRE_STREAM) != 0)
			assert_int_equal(got->cuts, expected->cuts);
	}
}

/* A family's name, or NULL for the small random model. */
static Rig *
open_model(const char *family, const EngineOptions *options)
{
	return family != NULL ? rig_open_family(family, options) : rig_open(options);
}

static void
add_counters(WireCounters *totals, WireCounters more)
{
	totals->preemptions += more.preemptions;
	totals->cached_tokens += more.cached_tokens;
	totals->draft_tokens += more.draft_tokens;
	totals->accepted_tokens += more.accepted_tokens;
}

static void
expect_pressure(const WireCounters *totals)
{
	assert_true(totals->preemptions > 10 && totals->cached_tokens > 5000);
	assert_true(totals->accepted_tokens > 200);
	assert_true(totals->draft_tokens - totals->accepted_tokens > 200);
}

static void
run_round(const char *family, EngineOptions options, int round, Rig *alone, WireCounters *totals)
{
	static Crowd crowd;
	ModelConfig config = *engine_info(alone->engine)->model;
	Rig *together;

	crowd = (Crowd){.seed = round * 1000 + options.kv_recent_window};
	for (int id = 0; id < CROWD; id++)
		invent_request(&crowd, id);
	options.kv_cache_size =
		in_system_pages(kv_layout(&config, KV_F16, 0).page_bytes[KV_STORED]) * SMALLEST_CACHE;
	options.kv_cache_size <<= round % 4;
	options.step_tokens = (int[]){256, 7, 64, 2, 0}[round % 5];
	options.threads = round % 6 == 0 ? 3 : 1;
	options.draft_tokens = (int[]){3, 15, 0, 1, 6, 2, 0}[round % 7];
	together = open_model(family, &options);
	if (family == NULL && round % 3 != 0)
		rig_add_draft_model(together);
	run_crowd(&crowd, together, options.kv_cache_size);
	compare_with_alone(&crowd, together, alone);
	add_counters(totals, engine_status(together->engine).counters);
	rig_close(together);
}

static EngineOptions
options_with_cache(const char *kv_type, int window)
{
	EngineOptions options = rig_options();

	options.kv_type = kv_type;
	options.kv_recent_window = window;
	return options;
}

static void
check_cache_type(const char *kv_type, int window)
{
	EngineOptions options = options_with_cache(kv_type, window);
	WireCounters totals = {0};
	Rig *alone = rig_open(&options);

	for (int round = 0; round < 12; round++)
		run_round(NULL, options, round, alone, &totals);
	expect_pressure(&totals);
	rig_close(alone);
}

/* Each meets an F16 cache and a quantized one, whose window is no multiple of a sliding window. */
static void
every_family(void **state)
{
	static const char *const families[] = {
		"mistral",	 "qwen2-sliding",	"qwen3",   "gemma3-capped", "phi2",
		"phi3-long", "smollm3-sliding", "granite", "gpt2",
	};
	WireCounters totals = {0};

	for (int round = 0; round < 2 * (int) COUNT_OF(families); round++)
	{
		const char *family = families[round / 2];
		EngineOptions options = options_with_cache(round % 2 == 0	? "f16"
												   : round % 4 == 1 ? "q8_0"
																	: "q4_0",
												   64);
		Rig *alone = open_model(family, &options);

		run_round(family, options, round, alone, &totals);
		rig_close(alone);
	}
	expect_pressure(&totals);
}

static void
f16_cache(void **state)
{
	check_cache_type("f16", 0);
}

static void
q8_0_cache(void **state)
{
	check_cache_type("q8_0", 64);
	check_cache_type("q8_0", 0);
}

static void
q4_0_cache(void **state)
{
	check_cache_type("q4_0", 32);
	check_cache_type("q4_0", 128);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(f16_cache),
		cmocka_unit_test(q8_0_cache),
		cmocka_unit_test(q4_0_cache),
		cmocka_unit_test(every_family),
	};

#ifdef __SANITIZE_ADDRESS__
	infer_alloc_hook = count_allocation;
#endif
	return cmocka_run_group_tests(tests, NULL, NULL);
}
