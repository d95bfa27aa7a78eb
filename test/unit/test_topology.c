/*
 * test_topology.c
 *		Threads, teams and weights are laid out to suit machines that hwloc makes up.
 */
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/teams.h"
#include "machine/topology.h"
#include "model/cpu/partition.h"
#include "model/cpu/placement.h"
#include "test/unit/random_model.h"

/* In each, CPUs 2n and 2n + 1 are one core, and a node's cores are consecutive. */
#define ONE_SOCKET "package:1 core:64 pu:2"
#define TWO_SOCKETS "package:2 numa:1 core:32 pu:2"
#define EIGHT_NODES "package:2 numa:4 l3:1 core:8 pu:2"
#define ALL_CPUS 128
#define MAX_NODES 8

static Seating seating;

static Machine
machine_of(const char *description, int first_cpu, int end_cpu)
{
	Machine machine = {.synthetic = description, .quota = INFINITY};

	for (int cpu = first_cpu; cpu < end_cpu; cpu++)
		CPU_SET(cpu, &machine.allowed);
	return machine;
}

static int
seat_on(Machine machine, int nthreads, bool pin)
{
	topology_seat(&machine, nthreads, pin, &seating);
	return seating.count;
}

static void
expect_seat(int seat, int node, int first_cpu, int end_cpu)
{
	Machine expected = machine_of(NULL, first_cpu, end_cpu);

	assert_true(seating.binds);
	assert_int_equal(seating.seats[seat].node, node);
	assert_true(CPU_EQUAL(&seating.seats[seat].cpus, &expected.allowed));
}

static void
the_default_is_the_cores_within_mask_and_quota(void **state)
{
	Machine machine = machine_of(TWO_SOCKETS, 0, ALL_CPUS);

	assert_int_equal(seat_on(machine, 0, false), 64);
	assert_int_equal(seat_on(machine_of(TWO_SOCKETS, 0, 8), 0, false), 4);
	assert_int_equal(seat_on(machine_of(TWO_SOCKETS, 1, 9), 0, false), 5);
	assert_int_equal(seat_on(machine_of("package:1 pu:6", 0, 6), 0, false), 6);
	assert_int_equal(seat_on(machine_of("package:2 core:192 pu:1", 0, 384), 0, false), 256);
	machine.quota = 6.5;
	assert_int_equal(seat_on(machine, 0, false), 6);
	assert_int_equal(seat_on(machine, 100, false), 100);
	machine.quota = 0.2;
	assert_int_equal(seat_on(machine, 0, false), 1);
}

static void
without_a_topology_each_cpu_counts(void **state)
{
	assert_int_equal(seat_on(machine_of("nonsense", 0, 12), 0, true), 12);
	assert_false(seating.binds);
}

static void
threads_are_bound_only_with_cause(void **state)
{
	seat_on(machine_of(ONE_SOCKET, 0, ALL_CPUS), 0, false);
	assert_false(seating.binds);
	seat_on(machine_of(TWO_SOCKETS, 64, ALL_CPUS), 0, false);
	assert_false(seating.binds);
	seat_on(machine_of(EIGHT_NODES, 0, ALL_CPUS), 15, false);
	assert_false(seating.binds);

	seat_on(machine_of(EIGHT_NODES, 0, ALL_CPUS), 16, false);
	for (int seat = 0; seat < 16; seat++)
		expect_seat(seat, seat / 2, seat / 2 * 16, seat / 2 * 16 + 16);
	assert_int_equal(seat_on(machine_of(TWO_SOCKETS, 60, 72), 0, false), 6);
	expect_seat(1, 0, 60, 64);
	expect_seat(2, 1, 64, 72);
}

static void
pinned_threads_spread_over_the_cores(void **state)
{
	for (int nthreads = 1; nthreads <= ALL_CPUS; nthreads *= 2)
	{
		seat_on(machine_of(TWO_SOCKETS, 0, ALL_CPUS), nthreads, true);
		for (int seat = 0; seat < nthreads; seat++)
		{
			int core = seat * 64 / nthreads;

			expect_seat(seat, core / 32, 2 * core, 2 * core + 2);
		}
	}
	seat_on(machine_of(TWO_SOCKETS, 65, 68), 0, true);
	expect_seat(0, 1, 65, 66);
	expect_seat(1, 1, 66, 68);
}

static void
this_machine_has_seats_within_its_mask(void **state)
{
	Machine machine = topology_here();

	assert_in_range(seat_on(machine, 0, true), 1, CPU_COUNT(&machine.allowed));
	assert_true(seating.binds);
	for (const Seat *seat = seating.seats; seat < seating.seats + seating.count; seat++)
	{
		cpu_set_t both;

		CPU_AND(&both, &seat->cpus, &machine.allowed);
		assert_true(CPU_COUNT(&both) > 0 && CPU_EQUAL(&both, &seat->cpus));
	}
}

static void
teams_steal_near_before_far(void **state)
{
	static Team teams[POOL_MAX_THREADS];

	seat_on(machine_of("package:2 numa:2 core:12 pu:1", 0, 48), 0, false);
	assert_int_equal(teams_form(&seating, teams), 8);
	for (int team = 0; team < 8; team++)
		assert_true(teams[team].first == 6 * team && teams[team].end == 6 * team + 6);
	assert_memory_equal(teams[0].nearest, ((uint8_t[]){0, 1, 2, 3, 4, 5, 6, 7}), 8);
	assert_memory_equal(teams[3].nearest, ((uint8_t[]){3, 2, 0, 1, 4, 5, 6, 7}), 8);
	assert_memory_equal(teams[5].nearest, ((uint8_t[]){5, 4, 6, 7, 0, 1, 2, 3}), 8);
}

/* Whatever the batch, all but the panels at a border stay with the node that has their weights. */
static void
check_panels(const Pool *pool, int nnodes, int npanels, int nrows)
{
	int nspans = partition_product(npanels, nrows, pool_size(pool)).count;
	int ntasks = npanels * nspans;
	int tasks[MAX_NODES] = {0};
	int abroad = 0;

	for (int task = 0; task < ntasks; task++)
	{
		int node = pool_node_of(pool, task, ntasks);

		tasks[node]++;
		abroad += node != pool_node_of(pool, task / nspans, npanels);
	}
	assert_true(abroad <= (nnodes - 1) * (nspans - 1));
	for (int node = 0; node < nnodes; node++)
		assert_in_range(tasks[node], ntasks / nnodes, DIVIDE_UP(ntasks, nnodes));
}

static void
nodes_get_equal_work_on_the_same_weights(void **state)
{
	static const int weight_rows[] = {960, 1600, 2048, 2560, 8192, 14336, 49152};
	InferError err;

	for (int nnodes = 2; nnodes <= MAX_NODES; nnodes *= 4)
	{
		Pool *pool;

		seat_on(machine_of(nnodes == 2 ? TWO_SOCKETS : EIGHT_NODES, 0, ALL_CPUS), 0, false);
		seating.binds = false;
		pool = pool_create_seated(&seating, &err);
		assert_true(pool_spans_nodes(pool));
		for (size_t i = 0; i < COUNT_OF(weight_rows); i++)
			for (int nrows = 1; nrows <= BATCH_MAX_ROWS; nrows += 15)
				check_panels(pool, nnodes, weight_rows[i] / 32, nrows);
		pool_free(pool);
	}
}

typedef struct Homes
{
	Slice stretches[64];
	int nodes[64];
	int count;
} Homes;

static void
note_home(void *context, Slice weights, int node)
{
	Homes *homes = context;

	assert_true(homes->count < (int) COUNT_OF(homes->nodes));
	homes->stretches[homes->count] = weights;
	homes->nodes[homes->count++] = node;
}

/* The rows before the border belong to node 0 alone, and the rest to node 1. */
static void
expect_border(const Homes *homes, const Matrix *matrix, int border)
{
	for (int row = 0; row < matrix->rows; row++)
	{
		const char *at = matrix->data + row * matrix->row_bytes;
		int found = 0;

		for (int i = 0; i < homes->count; i++)
			if (at >= homes->stretches[i].data &&
				at < homes->stretches[i].data + homes->stretches[i].len)
				found += homes->nodes[i] == (row >= border) ? 1 : 2;
		assert_int_equal(found, 1);
	}
}

static const RandomModel placed_model = {TENSOR_Q8_0, TENSOR_Q8_0, 128, 320,
										 4,			  1,		   32,	.biases = false};

static void
weights_live_where_their_tasks_are_dealt(void **state)
{
	Homes homes = {0};
	InferError err;
	Pool *pool = pool_create_seated(&(Seating){.count = 2, .seats[1].node = 1}, &err);
	Gguf gguf;
	Model model;

	open_random_model(&placed_model, &gguf);
	assert_true(model_load(&model, &gguf, &err));
	placement_visit(&model, pool, note_home, &homes);
	for (const Layer *layer = model.layers; layer < model.layers + model.config.nlayers; layer++)
	{
		/* One product of 128 + 32 + 32 rows. */
		expect_border(&homes, &layer->query, 96);
		expect_border(&homes, &layer->key, 0);
		expect_border(&homes, &layer->value, 0);
		expect_border(&homes, &layer->attention_output, 64);
		expect_border(&homes, &layer->gate, 160);
		expect_border(&homes, &layer->up, 160);
		expect_border(&homes, &layer->down, 64);
	}
	expect_border(&homes, &model.head, 160);
	model_free(&model);
	gguf_close(&gguf);
	pool_free(pool);
}

static void
the_kernel_takes_the_pages(void **state)
{
	size_t page_bytes = sysconf(_SC_PAGESIZE);
	Machine machine = topology_here();
	InferError err;
	Pool *pool;
	Gguf gguf;
	Model model;
	Slice part;

	if (syscall(SYS_move_pages, 0, 0, NULL, NULL, NULL, 0) != 0)
		skip(); /* as in most containers */
	seat_on(machine, 1, true);
	pool = pool_create_seated(&seating, &err);
	open_random_model(&placed_model, &gguf);
	assert_true(model_load(&model, &gguf, &err));
	gguf_prefault(&gguf, 0, gguf.file.len);
	part = (Slice){model.layers[1].up.data, 320 * model.layers[1].up.row_bytes};
	assert_in_range(placement_move(&model, pool, part), part.len / page_bytes,
					part.len / page_bytes + 1);
	model_free(&model);
	gguf_close(&gguf);
	pool_free(pool);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_is_the_cores_within_mask_and_quota),
		cmocka_unit_test(without_a_topology_each_cpu_counts),
		cmocka_unit_test(threads_are_bound_only_with_cause),
		cmocka_unit_test(pinned_threads_spread_over_the_cores),
		cmocka_unit_test(this_machine_has_seats_within_its_mask),
		cmocka_unit_test(teams_steal_near_before_far),
		cmocka_unit_test(nodes_get_equal_work_on_the_same_weights),
		cmocka_unit_test(weights_live_where_their_tasks_are_dealt),
		cmocka_unit_test(the_kernel_takes_the_pages),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
