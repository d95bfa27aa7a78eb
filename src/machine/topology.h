/*
 * topology.h
 *		Chooses how many threads an engine has, and where they run.
 */
#ifndef INFER_TOPOLOGY_H
#define INFER_TOPOLOGY_H

#include "base/seating.h"

typedef struct Machine
{
	const char *synthetic; /* a description in hwloc's syntax, or NULL for the real one */
	cpu_set_t allowed;
	double quota; /* in CPUs */
} Machine;

/* What this process may use of this machine. */
extern Machine topology_here(void);

/*
 * 0 threads asks for one on each physical core, within the quota.  Threads are spread evenly over
 * the cores.  Each keeps to its core if "pin" is set, and otherwise to its node, if there are
 * several.  Where the topology cannot be read, each CPU counts as a core and nothing is bound.
 */
extern void topology_seat(const Machine *machine, int nthreads, bool pin, Seating *seating);

#endif
