/*
 * stream_plan.h
 *		Keeps infer_stream streaming where the planner would not inline it.
 */
#ifndef INFER_PG_STREAM_PLAN_H
#define INFER_PG_STREAM_PLAN_H

extern void stream_plan_install_hooks(void);

#endif
