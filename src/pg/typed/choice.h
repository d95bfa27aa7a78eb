/*
 * choice.h
 *		The results of the functions in which a model weighs fixed answers.
 */
#ifndef INFER_PG_CHOICE_H
#define INFER_PG_CHOICE_H

#include "pg/call/call.h"

extern Datum as_label(Answer *answer);
/* Rows of (label, probability), the likeliest first. */
extern Datum as_scores(Answer *answer);
extern Datum as_probability(Answer *answer);
extern Datum as_verdict(Answer *answer);

#endif
