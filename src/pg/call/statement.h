/*
 * statement.h
 *		What is counted for each statement that a client sends, with all that it runs in turn.
 */
#ifndef INFER_PG_STATEMENT_H
#define INFER_PG_STATEMENT_H

#include "executor/execdesc.h"

#include "base/error.h"

typedef struct Tally
{
	int64 calls;
	int64 cut_answers;
	int64 lossy_answers;
	int64 failed_rows;
} Tally;

/* The warnings that have counted something already. */
typedef struct Warned
{
	bool cut;
	bool lossy;
	bool failed;
} Warned;

/* A query that is inside ExecutorRun or ExecutorFinish. */
typedef struct RunningQuery
{
	const QueryDesc *query;
	uint64 count; /* the rows asked of this run; 0 for all */
	const struct RunningQuery *outer;
} RunningQuery;

extern void statement_install_hooks(void);

/* Raises an error past infer.max_calls_per_statement. */
extern void statement_count_call(void);
extern int64 statement_calls_left(void);

/* Each kind is reported in one WARNING as the statement ends. */
extern void statement_count_cut_answer(void);
extern void statement_count_lossy_answer(void);
extern void statement_count_failed_row(const InferError *err);

/* For work that must not be counted. */
extern Tally statement_tally(void);
extern void statement_restore_tally(Tally earlier);
/* Takes back what those warnings have counted since "earlier", and notes any others that have. */
extern void statement_warn_once(Tally earlier, Warned *warned);

/* NULL if that executor is not running. */
extern const RunningQuery *statement_running_query(const EState *estate);
/* NULL if none is. */
extern const QueryDesc *statement_innermost_query(void);

/* Changes when a statement or a transaction ends. */
extern uint64 statement_epoch(void);
/* Changes then too, and after a utility command or a rollback in it, which may alter a type. */
extern uint64 statement_catalog_epoch(void);

#endif
