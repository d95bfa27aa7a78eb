/*
 * aggregates.h
 *		Batches the calls in the arguments of aggregates.
 */
#ifndef INFER_PG_AGGREGATES_H
#define INFER_PG_AGGREGATES_H

#include "pg/readahead/moves.h"

extern void prepare_aggregate(Rewrite *rewrite, Agg *agg, bool may_stop_early);
extern void prepare_window(Rewrite *rewrite, WindowAgg *window, bool may_stop_early);

#endif
