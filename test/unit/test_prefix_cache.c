/*
 * test_prefix_cache.c
 *		What the cache keeps, for whom, and when it lets go.
 */
#include <math.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/job/kinds.h"
#include "test/unit/rig.h"

#define PAGE_BYTES 16384 /* of the small model, in F16 */
#define TEXT_BYTES 300

/* The first "common" characters are the same for every variant, and the next one is not. */
static WireRequest
variant_request(char *text, int common, int variant, int len)
{
	random_text(1, text, common);
	random_text(variant + 2, text + common, len - common);
	text[common] = (char) ('A' + variant);
	return rig_request((Slice){text, len}, 3);
}

static int
cached_for(Rig *rig, int common, int variant, int len)
{
	char text[TEXT_BYTES];
	WireRequest request = variant_request(text, common, variant, len);

	return rig_run(rig, 0, &request)->usage.cached_tokens;
}

static void
reuse_is_exact_to_the_token(void **state)
{
	EngineOptions options = rig_options();

	for (int common = 0; common < 70; common++)
	{
		Rig *rig = rig_open(&options);

		assert_int_equal(cached_for(rig, common, 0, 100), 0);
		assert_int_equal(cached_for(rig, common, 1, 100), common);
		assert_int_equal(cached_for(rig, common, 0, common + 2), common + 1);
		rig_close(rig);
	}
}

static void
scopes_and_private_jobs_share_nothing(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);
	char text[TEXT_BYTES];
	WireRequest request = variant_request(text, 50, 0, 100);

	request.params.flags |= WIRE_NO_PREFIX_CACHE;
	rig_run(rig, 0, &request);
	assert_int_equal(engine_status(rig->engine).pages_cached, 0);
	assert_int_equal(cached_for(rig, 50, 0, 100), 0);
	assert_int_equal(rig_run(rig, 0, &request)->usage.cached_tokens, 0);

	request = variant_request(text, 50, 0, 100);
	request.params.scope = 7;
	assert_int_equal(rig_run(rig, 0, &request)->usage.cached_tokens, 0);
	assert_int_equal(rig_run(rig, 0, &request)->usage.cached_tokens, 99);
	rig_close(rig);
}

static uint64_t
cached_for_twenty(const char *kv_type)
{
	EngineOptions options = rig_options();
	char text[TEXT_BYTES];
	uint64_t cached;
	Rig *rig;

	options.kv_type = kv_type;
	options.kv_recent_window = 64;
	rig = rig_open(&options);
	for (int id = 0; id < 20; id++)
	{
		WireRequest request = variant_request(text, 150, id, 200);

		rig_submit(rig, id, id % 5, &request);
	}
	while (rig_step(rig))
		;
	cached = engine_status(rig->engine).counters.cached_tokens;
	rig_close(rig);
	return cached;
}

static void
jobs_that_arrive_together_compute_their_prefix_once(void **state)
{
	assert_int_equal(cached_for_twenty("f16"), 19 * 150);
	/* The first leaves the prefix's last window, so the second computes that again for all. */
	assert_int_equal(cached_for_twenty("q8_0"), 128 + 18 * 150);
}

static void
check_second_turn(const char *kv_type)
{
	EngineOptions options = rig_options();
	char text[TEXT_BYTES];
	WireRequest request = variant_request(text, 0, 0, 120);
	Token prompt[TEXT_BYTES] = {0};
	InferError err;
	Rig *rig;
	Job *job;

	options.kv_type = kv_type;
	rig = rig_open(&options);
	request.params.sampling.max_tokens = 50;
	for (int i = 0; i < 120; i++)
		prompt[i] = (unsigned char) text[i];
	memcpy(prompt + 120, rig_run(rig, 0, &request)->output, 50 * sizeof(Token));
	job = text_job_create(
		&(JobSource){&request, engine_info(rig->engine)->tokenizer, prompt, .nprompt = 200}, &err);
	assert_true(job != NULL && engine_submit(rig->engine, job, &err));
	rig_step(rig);
	assert_int_equal(rig->outcomes[0].usage.cached_tokens, 120 + 49);
	rig_close(rig);
}

static void
an_answer_is_cached_for_the_next_turn(void **state)
{
	check_second_turn("f16");
	check_second_turn("q8_0");
}

/* Each job leaves the window in which the shared prefix ends. */
static void
a_popular_prefix_keeps_its_f16_pages(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig;

	options.kv_type = "q4_0";
	options.kv_recent_window = 64;
	rig = rig_open(&options);
	assert_int_equal(cached_for(rig, 110, 0, 200), 0);
	assert_int_equal(cached_for(rig, 110, 1, 200), 64);
	for (int variant = 2; variant < 6; variant++)
		assert_int_equal(cached_for(rig, 110, variant, 200), 110);
	rig_close(rig);
}

/* The second job computes the first one's pages again for their F16 copies, beside the old ones. */
static void
a_twin_of_a_page_hides_nothing_beneath_it(void **state)
{
	EngineOptions options = rig_options();

	options.kv_type = "q8_0";
	options.kv_recent_window = 64;
	for (int common = 45; common < 200; common += 64)
	{
		Rig *rig = rig_open(&options);

		assert_int_equal(cached_for(rig, common, 0, 280), 0);
		assert_int_equal(cached_for(rig, common, 1, 280), common - 45);
		assert_int_equal(cached_for(rig, common, 0, 280), 279);
		assert_int_equal(cached_for(rig, common, 1, 280), 279);
		assert_int_equal(cached_for(rig, common, 2, 280), common);
		rig_close(rig);
	}
}

/* A job computes its prompt's last token itself, so here it makes a twin of a full page. */
static void
the_same_without_a_window(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);
	char text[TEXT_BYTES];
	WireRequest start = variant_request(text, 2 * PAGE_TOKENS, 0, 200);

	start.fields[WIRE_INPUT].len = 2 * PAGE_TOKENS;
	rig_run(rig, 0, &start);
	assert_int_equal(rig_run(rig, 0, &start)->usage.cached_tokens, 2 * PAGE_TOKENS - 1);
	assert_int_equal(cached_for(rig, 2 * PAGE_TOKENS, 0, 200), 2 * PAGE_TOKENS);
	assert_int_equal(cached_for(rig, 2 * PAGE_TOKENS, 0, 200), 199);
	rig_close(rig);
}

static void
the_least_recently_used_goes_first(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig;

	options.kv_cache_size = 7 * in_system_pages(PAGE_BYTES);
	rig = rig_open(&options);
	/* Each of these takes three pages, of which the first two can be shared. */
	cached_for(rig, 0, 0, 65);
	cached_for(rig, 0, 1, 65);
	assert_int_equal(cached_for(rig, 0, 0, 65), 64);
	cached_for(rig, 0, 2, 65);
	assert_int_equal(cached_for(rig, 0, 0, 65), 64);
	assert_int_equal(cached_for(rig, 0, 1, 65), 0);
	rig_close(rig);
}

static off_t
resident_bytes(int fd)
{
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	return status.st_blocks * 512;
}

static void
cold_pages_go_back_to_the_system(void **state)
{
	EngineOptions options = rig_options();
	WireShare share = {.kv_limit = options.kv_cache_size, .cold_after_ms = 3600 * 1000};
	Rig *rig;

	options.kv_fd = memfd_create("kv", MFD_CLOEXEC);
	rig = rig_open(&options);
	assert_int_equal(resident_bytes(options.kv_fd), 0);
	cached_for(rig, 0, 0, 200);
	assert_true(isinf(engine_release_cold(rig->engine)));
	engine_set_share(rig->engine, &share);
	assert_in_range(engine_release_cold(rig->engine), 3000, 3600);
	assert_true(resident_bytes(options.kv_fd) >= (off_t) 7 * PAGE_BYTES);

	share.cold_after_ms = 1;
	engine_set_share(rig->engine, &share);
	usleep(2000);
	assert_true(isinf(engine_release_cold(rig->engine)));
	assert_int_equal(resident_bytes(options.kv_fd), 0);
	assert_int_equal(engine_status(rig->engine).kv_held, 0);
	assert_int_equal(cached_for(rig, 0, 0, 200), 0);
	close(options.kv_fd);
	rig_close(rig);
}

/* Each row has three pages of its own. */
static void
a_long_scan_leaves_only_so_many_rows_behind(void **state)
{
	EngineOptions options = rig_options();
	char text[2 * PAGE_TOKENS + 8];
	WireRequest request = rig_request((Slice){text, sizeof text}, 1);
	Rig *rig;

	options.kv_cache_size = 1 << 30;
	rig = rig_open(&options);
	for (int row = 0; row < MAX_IDLE_CHILDREN + 100; row++)
	{
		int cached;

		random_text(row % 500 == 0 ? 0 : row, text, sizeof text);
		cached = rig_run(rig, 0, &request)->usage.cached_tokens;
		assert_int_equal(cached == sizeof text - 1, row > 0 && row % 500 == 0);
	}
	assert_int_equal(engine_status(rig->engine).pages_cached, 3 * MAX_IDLE_CHILDREN + 2);
	random_text(0, text, sizeof text);
	assert_int_equal(rig_run(rig, 0, &request)->usage.cached_tokens, sizeof text - 1);
	rig_close(rig);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_scan_leaves_only_so_many_rows_behind),
		cmocka_unit_test(reuse_is_exact_to_the_token),
		cmocka_unit_test(scopes_and_private_jobs_share_nothing),
		cmocka_unit_test(jobs_that_arrive_together_compute_their_prefix_once),
		cmocka_unit_test(an_answer_is_cached_for_the_next_turn),
		cmocka_unit_test(a_popular_prefix_keeps_its_f16_pages),
		cmocka_unit_test(a_twin_of_a_page_hides_nothing_beneath_it),
		cmocka_unit_test(the_same_without_a_window),
		cmocka_unit_test(the_least_recently_used_goes_first),
		cmocka_unit_test(cold_pages_go_back_to_the_system),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
