/*
 * cleanup.c
 *		Cancels the jobs of a query as soon as it fails.
 *
 * An error skips EndCustomScan, and the query's memory can last until the transaction ends: that of
 * a cursor that fails inside a savepoint, or of a SQL function under an exception block.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "pg/compat.h"
#include "pg/readahead/cleanup.h"
#include "pg/readahead/ring.h"

static ExecutorRun_hook_type next_run;

static void
run_executor(EXECUTOR_RUN_PARAMETERS)
{
	PG_TRY();
	{
		next_run(EXECUTOR_RUN_ARGUMENTS);
	}
	PG_CATCH();
	{
		rings_clear(query->estate);
		PG_RE_THROW();
	}
	PG_END_TRY();
}

void
cleanup_install_hooks(void)
{
	next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = run_executor;
}
