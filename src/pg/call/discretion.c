/*
 * discretion.c
 *		Keeps the text of a statement that calls a model out of the server log.
 *
 * PostgreSQL logs a failed statement, and in CONTEXT the SQL and the parameters that led to the
 * failure.  Most such errors are not ours, a timeout above all, so they are caught on their way
 * out.  The client's copy does not change.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"

#include "pg/call/discretion.h"
#include "pg/compat.h"
#include "pg/settings.h"
#include "pg/shared.h"

static TimestampTz noted_statement;
static emit_log_hook_type next_emit;

void
discretion_note_prompt(void)
{
	noted_statement = GetCurrentStatementStartTimestamp();
	if (shared != NULL)
		pg_atomic_write_u64(&shared->backends[MY_PROC_NUMBER].prompted_statement, noted_statement);
}

/*
 * A portal may be run again at any time in its transaction, so all of that counts.  A procedure
 * spans several.  A parallel worker logs its leader's statement, and has its leader's times.
 */
static bool
statement_has_prompt(void)
{
	const PGPROC *leader = IsParallelWorker() && MyProc != NULL ? MyProc->lockGroupLeader : NULL;
	TimestampTz noted = noted_statement;

	if (leader != NULL)
		noted = (TimestampTz) pg_atomic_read_u64(
			&shared->backends[leader - ProcGlobal->allProcs].prompted_statement);
	return noted != 0 && (noted == GetCurrentStatementStartTimestamp() ||
						  noted >= GetCurrentTransactionStartTimestamp());
}

static void
on_log(ErrorData *report)
{
	if (settings.hide_statements && statement_has_prompt())
		report->hide_stmt = report->hide_ctx = true;
	if (next_emit != NULL)
		next_emit(report);
}

void
discretion_install_hooks(void)
{
	next_emit = emit_log_hook;
	emit_log_hook = on_log;
}
