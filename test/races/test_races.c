/*
 * test_races.c
 *		Has each kind of thread in an engine work beside the others, for TSan to watch.
 */
#include "test/fuzz/fuzz.h"
#include "test/unit/rig.h"

#define JOBS 4
#define LONG_PROMPT 150

/* Only the portable kernels are watched. */
static Rig *
run_jobs(int threads, const char *kv_type)
{
	static char text[LONG_PROMPT];
	EngineOptions options = rig_options();
	Rig *rig;

	options.threads = threads;
	options.max_isa = "scalar";
	options.kv_type = kv_type;
	options.kv_recent_window = PAGE_TOKENS;
	rig = rig_open(&options);
	random_text(1, text, sizeof text);
	for (int id = 0; id < JOBS; id++)
	{
		WireRequest request = rig_request((Slice){text + id, id == 0 ? LONG_PROMPT : 5}, 2 + id);

		request.params.sampling.temperature = (float) (id % 2);
		request.params.sampling.top_k = 10 * (id / 2);
		rig_submit(rig, id, id, &request);
	}
	while (rig_step(rig))
		continue;
	return rig;
}

static void
a_pool_shares_the_steps(void **state)
{
	for (KvType type = 0; type < 2; type++)
	{
		Rig *alone = run_jobs(1, kv_types[type].name);
		Rig *shared = run_jobs(4, kv_types[type].name);

		for (int id = 0; id < JOBS; id++)
		{
			assert_true(shared->outcomes[id].finished);
			assert_memory_equal(shared->outcomes[id].output, alone->outcomes[id].output,
								sizeof alone->outcomes[id].output);
		}
		rig_close(shared);
		rig_close(alone);
	}
}

static void
requests_arrive_during_steps(void **state)
{
	wire_target.make_seeds(wire_target.run);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pool_shares_the_steps),
		cmocka_unit_test(requests_arrive_during_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
