/*
 * harmless.h
 *		What may be done for a row that the query might never reach.
 *
 * Harmless work has no side effect and cannot fail because of a row's values.  It can still run
 * out of memory, be cancelled or meet a damaged page.
 */
#ifndef INFER_PG_HARMLESS_H
#define INFER_PG_HARMLESS_H

#include "nodes/execnodes.h"

/* It is "proven" if all of it, or of a list, has been evaluated for an earlier row of the scan. */
extern bool expression_is_harmless(const void *expr, bool proven, EState *estate);

/* Is it harmless to read further rows from a plan that has already given one? */
extern bool reading_on_is_harmless(const Plan *plan, EState *estate);

#endif
