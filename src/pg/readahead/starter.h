/*
 * starter.h
 *		Evaluates a row's guards and arguments ahead of the query, and starts its jobs.
 */
#ifndef INFER_PG_STARTER_H
#define INFER_PG_STARTER_H

#include "nodes/execnodes.h"

#include "pg/readahead/ring.h"

typedef struct Starter Starter;

extern Starter *starter_create(List *sites, PlanState *node, Ring *ring);

/* From now until a rescan, harmless sites may start for rows that the query might not reach. */
extern void starter_allow_guesses(Starter *starter);
extern void starter_rescan(Starter *starter);

/* Decides those of the row's pins that it can.  "sure" says that the query will reach the row. */
extern void starter_advance(Starter *starter, Row *row, bool sure);

#endif
