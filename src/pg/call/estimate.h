/*
 * estimate.h
 *		Keeps the planner from running a model.
 */
#ifndef INFER_PG_ESTIMATE_H
#define INFER_PG_ESTIMATE_H

#include "fmgr.h"
#include "nodes/nodes.h"

extern void estimate_install_hooks(void);

/* Has it one value throughout a statement?  For a query that is not planned yet. */
extern bool expression_is_constant(Node *node);

/* Is the planner making this call, only to estimate from its result? */
extern bool call_is_for_estimate(FunctionCallInfo fcinfo);

#endif
