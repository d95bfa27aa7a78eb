/*
 * step_cost.h
 *		What a step of so many rows takes on this machine, learned from the steps that it runs.
 */
#ifndef INFER_STEP_COST_H
#define INFER_STEP_COST_H

#include "model/model.h"

typedef struct StepCost
{
	double weight_bytes; /* that a step reads */
	double head_share;	 /* of a row's arithmetic, which only a row with a pick needs */

	double unit;  /* the time to read the weights, in the unit of the times that it is given */
	double knee;  /* the rows whose arithmetic takes as long as that */
	double doubt; /* the variance of the knee's logarithm */

	int nsteps;
	double last_load;
	double last_time;
} StepCost;

extern void step_cost_init(StepCost *cost, const Model *model);

/* A step's size, counted in rows with picks. */
extern double step_cost_load(const StepCost *cost, int nrows, int npicks);
/* In multiples of "unit". */
extern double step_cost_of(const StepCost *cost, double load);
/* "follows" says that the machine cannot have changed much since the last step. */
extern void step_cost_learn(StepCost *cost, double load, double time, bool follows);

#endif
