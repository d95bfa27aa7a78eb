/*
 * pruning.h
 *		Keeps a plain EXPLAIN from running a model to prune partitions.
 */
#ifndef INFER_PG_PRUNING_H
#define INFER_PG_PRUNING_H

#include "nodes/plannodes.h"

extern void defer_model_pruning(PlannedStmt *statement);

#endif
