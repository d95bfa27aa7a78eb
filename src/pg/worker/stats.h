/*
 * stats.h
 *		The worker's writes to the figures that infer_stats shows.
 */
#ifndef INFER_PG_STATS_H
#define INFER_PG_STATS_H

#include "pg/shared.h"

/* Returns the entry for an engine that has just started.  It is valid until stats_detach(). */
extern EngineStats *stats_attach(const EngineKey *key, int pid, bool takes_gauges);
extern void stats_update(EngineStats *stats, int pid, const WireStatus *before,
						 const WireStatus *now);
extern void stats_note_split(EngineStats *stats, const WireSplit *split);
extern void stats_detach(EngineStats *stats, int pid, bool lost);

#endif
