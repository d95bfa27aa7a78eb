/*
 * test_lanes.c
 *		The order in which requests are prepared.  A slow request here is one that the test holds.
 */
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/alloc.h"
#include "engine/prompt/lanes.h"

#include <cmocka.h>

#define MAX_ID 32
#define LARGE (LARGE_REQUEST_BYTES + 1)
#define GIVE_UP_MS 60000

static Lanes lanes;
static sem_t gates[MAX_ID];
static atomic_int begun[MAX_ID]; /* the lane, plus one */
static atomic_int delivered[MAX_ID];
static atomic_int freed[MAX_ID];

/* The tens of a request's id are its connection. */
static WireHeader
origin_of(int id)
{
	return (WireHeader){.job = id, .client = id / 10};
}

static Parcel *
make_parcel(int id, size_t len)
{
	InferError err;
	Parcel *parcel = infer_alloc(1, sizeof(Parcel) + len, &err);

	parcel->origin = origin_of(id);
	parcel->len = len;
	return parcel;
}

static void
note_freed(Job *job)
{
	freed[job->origin.job]++;
}

static Job *
prepare(void *context, int lane, const Parcel *parcel)
{
	static const JobKind kind = {.release = note_freed};
	InferError err;
	Job *job = infer_alloc(1, sizeof *job, &err);

	job->kind = &kind;
	job->origin = parcel->origin;
	begun[parcel->origin.job] = lane + 1;
	sem_wait(&gates[parcel->origin.job]);
	return job;
}

static void
deliver(void *context, Job *job)
{
	delivered[job->origin.job]++;
	job_free(job);
}

static void
add_held(int id, size_t len)
{
	InferError err;

	begun[id] = delivered[id] = freed[id] = 0;
	sem_init(&gates[id], 0, 0);
	assert_true(lanes_add(&lanes, make_parcel(id, len), &err));
}

static void
add_quick(int id, size_t len)
{
	add_held(id, len);
	sem_post(&gates[id]);
}

static bool
cancel(int id)
{
	WireHeader origin = origin_of(id);

	return lanes_cancel(&lanes, &origin);
}

/* For a flag, or with NULL for every lane to be free. */
static void
await(const atomic_int *flag)
{
	for (int ms = 0; ms < GIVE_UP_MS; ms++)
	{
		bool idle = lanes_tend(&lanes) < 0;

		if (flag != NULL ? *flag != 0 : idle)
			return;
		usleep(1000);
	}
	fail();
}

static void
let_go(int id)
{
	sem_post(&gates[id]);
	await(NULL);
}

static void
only_its_own_connection_waits_for_a_slow_request(void **state)
{
	add_held(1, 1);
	add_quick(2, 1);
	add_held(11, 1);
	add_quick(21, 1);
	await(&delivered[21]);
	assert_false(begun[2]);
	assert_true(lanes_tend(&lanes) >= 0);
	sem_post(&gates[11]);
	let_go(1);
	assert_true(delivered[1] && delivered[2] && delivered[11]);

	add_quick(22, 1);
	await(NULL);
	assert_int_equal(begun[22], 1);
}

static void
large_requests_go_one_at_a_time(void **state)
{
	add_held(1, LARGE);
	add_quick(11, LARGE);
	add_quick(12, 1);
	assert_true(cancel(1));
	add_quick(21, LARGE - 1);
	await(&delivered[21]);
	assert_false(begun[11] || begun[12]);
	let_go(1);
	assert_true(delivered[11] && delivered[12]);
}

static void
a_cancel_finds_its_request_wherever_it_is(void **state)
{
	add_held(1, 1);
	add_quick(2, 1);
	add_quick(3, 1);
	await(&begun[1]);
	assert_true(cancel(2));
	assert_true(cancel(1));
	await(&delivered[3]);
	let_go(1);
	assert_false(begun[2]);
	assert_false(delivered[1]);
	assert_int_equal(freed[1], 1);
	assert_false(cancel(3));
}

static void
connections_take_turns(void **state)
{
	static const int arrivals[] = {1, 2, 3, 11, 12, 21};
	static const int turns[] = {1, 11, 21, 2, 12, 3};
	Backlog backlog;
	InferError err;

	backlog_init(&backlog);
	for (size_t i = 0; i < COUNT_OF(arrivals); i++)
		assert_true(backlog_add(&backlog, make_parcel(arrivals[i], 1), &err));
	for (size_t i = 0; i < COUNT_OF(turns); i++)
	{
		Parcel *parcel = backlog_next(&backlog);

		assert_int_equal(parcel->origin.job, turns[i]);
		backlog_finish(&backlog, parcel);
	}
	assert_true(list_is_empty(&backlog.lines));
}

static int
start_lanes(void **state)
{
	InferError err;

	return !lanes_start(&lanes, (LaneWork){prepare, deliver, NULL}, &err);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_its_own_connection_waits_for_a_slow_request),
		cmocka_unit_test(large_requests_go_one_at_a_time),
		cmocka_unit_test(a_cancel_finds_its_request_wherever_it_is),
		cmocka_unit_test(connections_take_turns),
	};

	return cmocka_run_group_tests(tests, start_lanes, NULL);
}
