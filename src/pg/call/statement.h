/*
 * statement.h
 *		What is counted for each statement that a client sends, with all that it runs in turn.
 */
#ifndef INFER_PG_STATEMENT_H
#define INFER_PG_STATEMENT_H

#include "base/error.h"

extern void statement_install_hooks(void);

/* Raises an error past infer.max_calls_per_statement. */
extern void statement_count_call(void);

/* Each kind is reported in one WARNING as the statement ends. */
extern void statement_count_cut_answer(void);
extern void statement_count_lossy_answer(void);
extern void statement_count_failed_row(const InferError *err);

/* Changes when a statement or a transaction ends, and when a subtransaction aborts. */
extern uint64 statement_epoch(void);

#endif
