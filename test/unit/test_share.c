/*
 * test_share.c
 *		The division of the KV cache among engines: worked examples, and properties of random ones.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include "pg/worker/share.h"

#include <cmocka.h>

#define MOST_ENGINES 6
#define ROUNDS 20000

typedef struct Machine
{
	KvClaim claims[MOST_ENGINES];
	int count;
	uint64_t total;
} Machine;

static unsigned short seed[3] = {1, 2, 3};

static uint64_t
up_to(uint64_t most)
{
	return (uint64_t) nrand48(seed) % (most + 1);
}

/* What is reserved fits the total, and what is held fits what is reserved. */
static Machine
random_machine(void)
{
	Machine machine = {.count = 1 + (int) up_to(MOST_ENGINES - 1), .total = 1 + up_to(1000)};
	uint64_t unreserved = machine.total;

	for (int i = 0; i < machine.count; i++)
	{
		KvClaim *claim = &machine.claims[i];

		claim->reserved = up_to(unreserved);
		claim->held = up_to(claim->reserved);
		unreserved -= claim->reserved;
		if (up_to(2) == 0)
			continue;
		claim->oldest_job = 1 + up_to(100) * MOST_ENGINES + i;
		claim->needed = up_to(machine.total);
		claim->wanted = claim->needed + up_to(machine.total / (1 + up_to(10)));
	}
	share_kv_cache(machine.claims, machine.count, machine.total);
	return machine;
}

static void
expect_targets(KvClaim *claims, uint64_t first, uint64_t second, uint64_t third)
{
	share_kv_cache(claims, 3, 100);
	assert_int_equal(claims[0].target, first);
	assert_int_equal(claims[1].target, second);
	assert_int_equal(claims[2].target, third);
}

static void
needs_are_met_oldest_first_while_they_fit(void **state)
{
	KvClaim claims[] = {{.oldest_job = 2, .needed = 50, .wanted = 50},
						{.oldest_job = 1, .needed = 70, .wanted = 70},
						{.oldest_job = 3, .needed = 20, .wanted = 20}};

	expect_targets(claims, 10, 70, 20);
}

static void
the_rest_is_divided_equally_up_to_wants(void **state)
{
	KvClaim claims[] = {{.oldest_job = 1, .needed = 10, .wanted = 500},
						{.oldest_job = 2, .needed = 20, .wanted = 500},
						{.oldest_job = 3, .needed = 6, .wanted = 10}};

	expect_targets(claims, 40, 50, 10);
}

static void
a_cache_yields_only_to_work(void **state)
{
	KvClaim claims[] = {{.held = 60}, {.oldest_job = 1, .needed = 10, .wanted = 30}, {0}};

	expect_targets(claims, 60, 40, 0);
	claims[1].wanted = 75;
	expect_targets(claims, 25, 75, 0);
}

static void
an_increase_waits_for_the_others_to_confirm(void **state)
{
	KvClaim claims[] = {{.held = 90, .reserved = 90},
						{.oldest_job = 1, .needed = 40, .wanted = 40}};

	share_kv_cache(claims, 2, 100);
	assert_int_equal(claims[0].limit, 60);
	assert_int_equal(claims[1].limit, 10);
	claims[0].held = claims[0].reserved = 60;
	share_kv_cache(claims, 2, 100);
	assert_int_equal(claims[1].limit, 40);
}

static void
the_total_holds_even_if_no_engine_gives_anything_up(void **state)
{
	for (int round = 0; round < ROUNDS; round++)
	{
		Machine machine = random_machine();
		uint64_t worst = 0;

		for (const KvClaim *claim = machine.claims; claim < machine.claims + machine.count; claim++)
		{
			assert_true(claim->limit <= claim->target);
			worst += MAX_OF(claim->limit, claim->reserved);
		}
		assert_true(worst <= machine.total);
	}
}

static void
nothing_is_idle_or_cached_while_work_wants_it(void **state)
{
	for (int round = 0; round < ROUNDS; round++)
	{
		Machine machine = random_machine();
		uint64_t busy = 0;
		uint64_t idle = 0;
		bool any_busy = false;
		bool wanting = false;
		bool surplus = false;

		for (const KvClaim *claim = machine.claims; claim < machine.claims + machine.count; claim++)
		{
			*(claim->oldest_job != 0 ? &busy : &idle) += claim->target;
			any_busy |= claim->oldest_job != 0;
			wanting |= claim->target < claim->wanted;
			surplus |= claim->target > claim->wanted;
			assert_true(claim->oldest_job != 0 || claim->target <= claim->held);
		}
		assert_true(!any_busy || busy + idle == machine.total);
		assert_false(wanting && surplus);
	}
}

static void
the_oldest_job_can_run_once_all_have_confirmed(void **state)
{
	for (int round = 0; round < ROUNDS; round++)
	{
		Machine machine = random_machine();
		const KvClaim *oldest = NULL;

		for (KvClaim *claim = machine.claims; claim < machine.claims + machine.count; claim++)
		{
			claim->reserved = claim->limit;
			claim->held = MIN_OF(claim->held, claim->limit);
			if (claim->oldest_job != 0 &&
				(oldest == NULL || claim->oldest_job < oldest->oldest_job))
				oldest = claim;
		}
		share_kv_cache(machine.claims, machine.count, machine.total);
		assert_true(oldest == NULL || oldest->limit >= oldest->needed);
		for (int i = 0; i < machine.count; i++)
			assert_int_equal(machine.claims[i].limit, machine.claims[i].target);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(needs_are_met_oldest_first_while_they_fit),
		cmocka_unit_test(the_rest_is_divided_equally_up_to_wants),
		cmocka_unit_test(a_cache_yields_only_to_work),
		cmocka_unit_test(an_increase_waits_for_the_others_to_confirm),
		cmocka_unit_test(the_total_holds_even_if_no_engine_gives_anything_up),
		cmocka_unit_test(nothing_is_idle_or_cached_while_work_wants_it),
		cmocka_unit_test(the_oldest_job_can_run_once_all_have_confirmed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
