/*
 * topology.c
 *		The one file that uses hwloc.
 */
#include "machine/topology.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <math.h>

#include "machine/quota.h"

/* With fewer, a query that takes one core would hold up all of its node's work. */
#define MIN_THREADS_PER_NODE 2

Machine
topology_here(void)
{
	Machine machine = {.quota = quota_cpus("")};

	/* That fails only where there are more CPUs than a set holds. */
	if (sched_getaffinity(0, sizeof machine.allowed, &machine.allowed) != 0)
		memset(&machine.allowed, 0xff, sizeof machine.allowed);
	return machine;
}

static bool
restrict_to(hwloc_topology_t topology, const cpu_set_t *allowed)
{
	hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
	bool ok;

	if (cpus == NULL)
		return false;
	hwloc_cpuset_from_glibc_sched_affinity(topology, cpus, allowed, sizeof *allowed);
	ok = hwloc_topology_restrict(topology, cpus, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0;
	hwloc_bitmap_free(cpus);
	return ok;
}

/* The x86 back end would visit every CPU, allowed or not, and Linux has told us enough. */
static bool
load(hwloc_topology_t topology, const Machine *machine)
{
	(void) hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
	if (machine->synthetic != NULL &&
		hwloc_topology_set_synthetic(topology, machine->synthetic) != 0)
		return false;
	return hwloc_topology_load(topology) == 0 && restrict_to(topology, &machine->allowed);
}

/* A quota is rounded down: a group that overruns it is stopped whole, queries and all. */
static int
count_threads(const Machine *machine, int asked, int ncores)
{
	int count = asked > 0 ? asked : (int) fmin(ncores, machine->quota);

	return MAX_OF(MIN_OF(count, POOL_MAX_THREADS), 1);
}

/* A core may have further nodes, of special memory, but none if we may not use its memory. */
static hwloc_obj_t
node_of(hwloc_topology_t topology, hwloc_obj_t core)
{
	hwloc_obj_t node =
		hwloc_get_numanode_obj_by_os_index(topology, hwloc_bitmap_first(core->nodeset));

	return node != NULL ? node : hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0);
}

static Seat
seat_at(hwloc_topology_t topology, hwloc_obj_t core, bool pin)
{
	hwloc_obj_t node = node_of(topology, core);
	hwloc_obj_t package = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, core);
	bool is_local = hwloc_bitmap_isincluded(core->cpuset, node->cpuset);
	hwloc_obj_t range = is_local ? node : hwloc_get_root_obj(topology);
	Seat seat = {.node = (int) node->os_index,
				 .package = package != NULL ? (int) package->logical_index : 0};

	hwloc_cpuset_to_glibc_sched_affinity(topology, pin ? core->cpuset : range->cpuset, &seat.cpus,
										 sizeof seat.cpus);
	return seat;
}

static int
count_nodes(hwloc_topology_t topology, int depth, int ncores)
{
	int count = 1;

	for (int i = 1; i < ncores; i++)
		count += node_of(topology, hwloc_get_obj_by_depth(topology, depth, i)) !=
				 node_of(topology, hwloc_get_obj_by_depth(topology, depth, i - 1));
	return count;
}

static void
fill_seats(hwloc_topology_t topology, const Machine *machine, int asked, bool pin, Seating *seating)
{
	int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
	int ncores = (int) hwloc_get_nbobjs_by_depth(topology, depth);
	int nnodes = count_nodes(topology, depth, ncores);

	seating->count = count_threads(machine, asked, ncores);
	seating->binds = pin || (nnodes > 1 && seating->count >= MIN_THREADS_PER_NODE * nnodes);
	for (int i = 0; seating->binds && i < seating->count; i++)
		seating->seats[i] = seat_at(
			topology, hwloc_get_obj_by_depth(topology, depth, i * ncores / seating->count), pin);
}

void
topology_seat(const Machine *machine, int nthreads, bool pin, Seating *seating)
{
	hwloc_topology_t topology;

	*seating = (Seating){.count = count_threads(machine, nthreads, CPU_COUNT(&machine->allowed))};
	if (hwloc_topology_init(&topology) != 0)
		return;
	if (load(topology, machine))
		fill_seats(topology, machine, nthreads, pin, seating);
	hwloc_topology_destroy(topology);
}
