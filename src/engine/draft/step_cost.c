/*
 * step_cost.c
 *		A curve with one bend: flat while memory bounds a step, and in proportion past the knee.
 *
 * The machine's speed drifts with the queries beside us, and a step grows with its context.  So
 * the knee is fitted to the ratio of two neighbouring steps, in which all that cancels.  Every
 * request gives such a pair where its prompt ends, so no step is spent on finding out.
 *
 * These numbers choose only how many rows to try.  They may differ between machines and runs.
 */
#include "engine/draft/step_cost.h"

#include <math.h>

#define SHARPNESS 1.5 /* of the bend; memory and arithmetic overlap only in part */
#define FIRST_KNEE 4
#define LEAST_KNEE 0.25
#define MOST_KNEE 256

/* Variances of logarithms, for a Kalman filter of one variable. */
#define FIRST_DOUBT 0.1
#define DRIFT 0.0001
#define NOISE 0.02
#define MOST_SURPRISE 0.4 /* more is a step that was descheduled */

#define UNIT_STEPS 8 /* that the unit is averaged over */

static double
count_weights(const Matrix *matrix)
{
	return (double) matrix->rows * matrix->columns;
}

void
step_cost_init(StepCost *cost, const Model *model)
{
	double nweights = count_weights(&model->head);

	*cost = (StepCost){.unit = 1, .knee = FIRST_KNEE, .doubt = FIRST_DOUBT};
	cost->weight_bytes = (double) model->head.row_bytes * model->head.rows;
	for (const Layer *layer = model->layers; layer < model->layers + model->config.nlayers; layer++)
	{
		const Matrix *all[] = {LAYER_MATRICES(layer)};

		for (size_t i = 0; i < COUNT_OF(all); i++)
		{
			nweights += count_weights(all[i]);
			cost->weight_bytes += (double) all[i]->row_bytes * all[i]->rows;
		}
	}
	cost->head_share = count_weights(&model->head) / nweights;
}

double
step_cost_load(const StepCost *cost, int nrows, int npicks)
{
	return nrows - cost->head_share * (nrows - npicks);
}

static double
arithmetic(const StepCost *cost, double load)
{
	return pow(load / cost->knee, SHARPNESS);
}

double
step_cost_of(const StepCost *cost, double load)
{
	return pow(1 + arithmetic(cost, load), 1 / SHARPNESS);
}

/* The derivative of the cost by the knee, both as logarithms. */
static double
sensitivity(const StepCost *cost, double load)
{
	return 1 / (1 + arithmetic(cost, load)) - 1;
}

static void
fit_knee(StepCost *cost, double load, double time)
{
	double expected = step_cost_of(cost, load) / step_cost_of(cost, cost->last_load);
	double surprise = log(time / cost->last_time / expected);
	double slope = sensitivity(cost, load) - sensitivity(cost, cost->last_load);
	double gain = cost->doubt * slope / (cost->doubt * slope * slope + NOISE);

	surprise = fmax(fmin(surprise, MOST_SURPRISE), -MOST_SURPRISE);
	cost->knee = fmax(fmin(cost->knee * exp(gain * surprise), MOST_KNEE), LEAST_KNEE);
	cost->doubt = fmin(cost->doubt * (1 - gain * slope) + DRIFT, FIRST_DOUBT);
}

void
step_cost_learn(StepCost *cost, double load, double time, bool follows)
{
	if (time <= 0)
		return;
	if (follows && cost->last_time > 0 && load != cost->last_load)
		fit_knee(cost, load, time);
	cost->nsteps = MIN_OF(cost->nsteps + 1, UNIT_STEPS);
	cost->unit *= pow(time / step_cost_of(cost, load) / cost->unit, 1.0 / cost->nsteps);
	cost->last_load = load;
	cost->last_time = time;
}
