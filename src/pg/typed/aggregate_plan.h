/*
 * aggregate_plan.h
 *		Lets read-ahead batch infer_agg across groups.
 */
#ifndef INFER_PG_AGGREGATE_PLAN_H
#define INFER_PG_AGGREGATE_PLAN_H

extern void aggregate_plan_install_hooks(void);

#endif
