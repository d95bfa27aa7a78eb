/*
 * kept_split.h
 *		The number of GPU layers that a model chose at its first load.
 */
#ifndef INFER_PG_KEPT_SPLIT_H
#define INFER_PG_KEPT_SPLIT_H

#include "pg/worker/engine.h"

/* The option, or else what was kept for the engine's GPU, or else a negative number. */
extern int kept_split_layers(const Engine *engine);
/* Of an engine that is ready.  One whose option is set makes the next that has none choose anew. */
extern void kept_split_note(const Engine *engine, const WireSplit *split);

#endif
