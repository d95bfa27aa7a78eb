/*
 * plans.h
 *		The parts of a finished plan node, for which PostgreSQL has no walker.
 */
#ifndef INFER_PG_PLANS_H
#define INFER_PG_PLANS_H

#include "nodes/plannodes.h"

/* The plans that it reads, apart from subqueries and CTEs. */
extern List *plan_inputs(const Plan *plan);

/* The expressions that it may evaluate, apart from the functions of a FunctionScan. */
extern List *plan_expressions(const Plan *plan);

/* Does it read all of its input before it gives a row? */
extern bool plan_is_blocking(const Plan *plan);

#endif
