/*
 * demand.h
 *		How many more rows a running plan node is sure to be asked for.
 */
#ifndef INFER_PG_DEMAND_H
#define INFER_PG_DEMAND_H

#include "nodes/execnodes.h"

#define ALL_ROWS PG_INT64_MAX

typedef struct Demand
{
	PlanState *node;
	List *readers;			/* of Demand: its parent, or each scan of the CTE that it computes */
	const SubPlan *subplan; /* if it is the top of one */
	bool is_cut_off;		/* the tree grew too large, and nothing is known of its readers */
} Demand;

/* Finds who reads the node's rows.  Its query must be running. */
extern Demand *demand_create(PlanState *node);

/*
 * While the node is being asked for a row: how many, from that one on, the query will use unless
 * it fails or they run out.  0 if even that one may only be looked at.
 */
extern int64 demand_sure_rows(const Demand *demand);

/* The bound that a Limit above would have given the node through ExecSetTupleBound(), or -1. */
extern int64 demand_tuple_bound(const Demand *demand);

#endif
