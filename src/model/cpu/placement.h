/*
 * placement.h
 *		Moves each weight to the NUMA node whose threads are dealt it.
 */
#ifndef INFER_CPU_PLACEMENT_H
#define INFER_CPU_PLACEMENT_H

#include "base/pool.h"
#include "model/model.h"

typedef void (*HomeVisitor)(void *context, Slice weights, int node);

/* Names the node for each stretch of every matrix that a product reads. */
extern void placement_visit(const Model *model, const Pool *pool, HomeVisitor visit, void *context);

/*
 * Moves the weights within this part of the file, which should be in memory by now.  Returns the
 * number of pages that are then at home.  It does what it can: the kernel may forbid the call, and
 * leaves a page alone if another process maps it too.
 */
extern size_t placement_move(const Model *model, const Pool *pool, Slice part);

#endif
