/*
 * node.h
 *		The ReadAhead plan node.
 *
 * Its child is the outer plan, whose columns its expressions name as INDEX_VAR.  custom_exprs holds
 * two items, the quals and the expressions to give to sites_find().
 */
#ifndef INFER_PG_NODE_H
#define INFER_PG_NODE_H

#include "nodes/extensible.h"

extern const CustomScanMethods read_ahead_methods;

/* The rows that it has read and its parent has yet to see. */
extern int read_ahead_rows_held(const PlanState *node);

static inline bool
is_read_ahead(const Plan *plan)
{
	return IsA(plan, CustomScan) && ((const CustomScan *) plan)->methods == &read_ahead_methods;
}

#endif
