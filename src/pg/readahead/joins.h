/*
 * joins.h
 *		Brings the calls in a join's keys, quals and inner side to where many rows pass.
 */
#ifndef INFER_PG_JOINS_H
#define INFER_PG_JOINS_H

#include "pg/readahead/moves.h"

/* Must come before the loop's inner side is rewritten. */
extern void pull_up_probe_filter(NestLoop *loop);

/* For a join of any kind whose inputs have been rewritten, and that is about to be lifted. */
extern void prepare_join(Rewrite *rewrite, Join *join);

#endif
