/*
 * test_pool.c
 *		Every task runs once, whatever the number of threads and whether or not they slept.
 */
#include <stdatomic.h>
#include <unistd.h>

#include "base/pool.h"
#include "test/unit/support.h"

#define THREADS 7
#define MAX_TASKS 100

typedef struct Tally
{
	int runs[MAX_TASKS];
	atomic_int busy[THREADS];
	atomic_int overlaps;
	atomic_int arrived;
} Tally;

static void
count_task(void *context, int task, int thread)
{
	Tally *tally = context;

	tally->overlaps += tally->busy[thread]++;
	tally->runs[task]++;
	tally->busy[thread]--;
}

static void
each_task_runs_once(void **state)
{
	InferError err;
	Pool *pool = pool_create(THREADS, &err);
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++)
	{
		int ntasks = (int) random_below(&seed, MAX_TASKS);
		Tally tally = {0};

		if (round % 50 == 0)
			pool_limit(pool, (int) random_below(&seed, THREADS + 2));
		if (round % 500 == 0)
			usleep(3000);
		pool_run(pool, ntasks, count_task, &tally);
		for (int task = 0; task < MAX_TASKS; task++)
			assert_int_equal(tally.runs[task], task < ntasks);
		assert_int_equal(tally.overlaps, 0);
	}
	pool_free(pool);
}

/* Ends only if all the threads are at work at once, or after a minute. */
static void
meet(void *context, int task, int thread)
{
	Tally *tally = context;

	tally->arrived++;
	for (int waits = 0; tally->arrived < THREADS && waits < 60000; waits++)
		usleep(1000);
	tally->runs[task] = tally->arrived;
}

static void
sleeping_threads_wake(void **state)
{
	InferError err;
	Pool *pool = pool_create(THREADS, &err);

	for (int round = 0; round < 3; round++)
	{
		Tally tally = {0};

		usleep(10000);
		pool_run(pool, THREADS, meet, &tally);
		for (int task = 0; task < THREADS; task++)
			assert_int_equal(tally.runs[task], THREADS);
	}
	pool_free(pool);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_task_runs_once),
		cmocka_unit_test(sleeping_threads_wake),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
