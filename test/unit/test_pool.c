/*
 * test_pool.c
 *		Every task runs once, whatever the number of threads and whether or not they slept,
 *		and threads keep to the tasks and the CPUs of their seats.
 */
#include <stdatomic.h>
#include <unistd.h>

#include "base/pool.h"
#include "test/unit/support.h"

#define THREADS 21
#define MAX_TASKS 100

typedef struct Tally
{
	int runs[MAX_TASKS];
	atomic_int busy[THREADS];
	atomic_int overlaps;
	atomic_int arrived;
	int expected;
	int threads[MAX_TASKS];
	cpu_set_t cpus[MAX_TASKS];
} Tally;

static void
count_task(void *context, int task, int thread)
{
	Tally *tally = context;

	tally->overlaps += tally->busy[thread]++;
	tally->runs[task]++;
	tally->busy[thread]--;
}

/* Nodes of 10, 10 and 1 seats, which make five teams. */
static Pool *
create_pool(void)
{
	Seating seating = {.count = THREADS};
	InferError err;

	for (int i = 0; i < THREADS; i++)
		seating.seats[i].node = i / 10;
	return pool_create_seated(&seating, &err);
}

static void
each_task_runs_once(void **state)
{
	Pool *pool = create_pool();
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++)
	{
		int ntasks = (int) random_below(&seed, MAX_TASKS);
		Tally tally = {0};

		if (round % 50 == 0)
			pool_share(pool, round / 50, (int) random_below(&seed, round % 100 ? THREADS + 2 : 4));
		if (round % 500 == 0)
			usleep(3000);
		pool_run(pool, ntasks, count_task, &tally);
		for (int task = 0; task < MAX_TASKS; task++)
			assert_int_equal(tally.runs[task], task < ntasks);
		assert_int_equal(tally.overlaps, 0);
	}
	pool_free(pool);
}

/* Ends only if all the expected threads are at work at once, or after a minute. */
static void
meet(void *context, int task, int thread)
{
	Tally *tally = context;

	tally->arrived++;
	for (int waits = 0; tally->arrived < tally->expected && waits < 60000; waits++)
		usleep(1000);
	tally->runs[task] = tally->arrived;
	tally->threads[task] = thread;
	sched_getaffinity(0, sizeof(cpu_set_t), &tally->cpus[task]);
}

/* Nobody can finish a task and steal another, so each is done by the thread that was dealt it. */
static Tally
hold_meeting(Pool *pool)
{
	Tally tally = {.expected = pool_active(pool)};

	usleep(10000);
	pool_run(pool, tally.expected, meet, &tally);
	for (int task = 0; task < tally.expected; task++)
		assert_int_equal(tally.runs[task], tally.expected);
	return tally;
}

static void
sleeping_threads_wake_to_their_own_tasks(void **state)
{
	Pool *pool = create_pool();

	for (int nparts = 1; nparts <= 4; nparts++)
	{
		int total = 0;

		for (int part = 0; part < nparts; part++)
		{
			Tally tally;

			pool_share(pool, part, nparts);
			tally = hold_meeting(pool);
			for (int task = 0; task < tally.expected; task++)
				assert_int_equal(tally.threads[task], task > 0 ? part + task * nparts : 0);
			total += tally.expected;
		}
		assert_int_equal(total, THREADS);
	}
	pool_free(pool);
}

static void
expect_callers_cpus(const cpu_set_t *expected)
{
	cpu_set_t cpus;

	assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
	assert_true(CPU_EQUAL(&cpus, expected));
}

static void
threads_keep_to_their_seats(void **state)
{
	Seating seating = {.count = 4, .binds = true};
	cpu_set_t allowed;
	InferError err;
	Pool *pool;

	assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
	for (int seat = 0, cpu = 0; seat < seating.count; cpu = (cpu + 1) % CPU_SETSIZE)
		if (CPU_ISSET(cpu, &allowed))
			CPU_SET(cpu, &seating.seats[seat++].cpus);
	pool = pool_create_seated(&seating, &err);
	expect_callers_cpus(&allowed);
	for (int nparts = 1; nparts <= 2; nparts++)
	{
		Tally tally;

		pool_share(pool, nparts - 1, nparts);
		tally = hold_meeting(pool);
		for (int task = 0; task < tally.expected; task++)
			assert_true(CPU_EQUAL(&tally.cpus[task], &seating.seats[(task + 1) * nparts - 1].cpus));
	}
	pool_free(pool);
	expect_callers_cpus(&allowed);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_task_runs_once),
		cmocka_unit_test(sleeping_threads_wake_to_their_own_tasks),
		cmocka_unit_test(threads_keep_to_their_seats),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
