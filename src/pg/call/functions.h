/*
 * functions.h
 *		The model functions that give one result for each call.
 */
#ifndef INFER_PG_FUNCTIONS_H
#define INFER_PG_FUNCTIONS_H

#include "pg/call/call.h"

/* The row for a SQL function, or NULL if it is not one of these. */
extern const ModelFunction *model_function_of(Oid function);
extern bool is_model_call(Node *node);

/* That of infer_generate. */
extern const ModelFunction *const text_function;

/* finish_reason, prompt_tokens, cached_tokens and output_tokens, in that order. */
#define OUTCOME_COLUMNS 4

/* Fills those columns once the job has ended. */
extern void fill_outcome_columns(const Answer *answer, Datum *values, bool *nulls);

#endif
