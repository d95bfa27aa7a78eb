/*
 * explain.h
 *		What EXPLAIN shows of a ReadAhead node.
 */
#ifndef INFER_PG_EXPLAIN_H
#define INFER_PG_EXPLAIN_H

#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_state.h"
#endif

#include "pg/readahead/ring.h"

extern void explain_read_ahead(Plan *plan, const List *sites, const RingTotals *totals,
							   List *ancestors, ExplainState *es);

#endif
