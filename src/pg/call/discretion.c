/*
 * discretion.c
 *		Keeps the text of a statement that calls a model out of the server log.
 *
 * PostgreSQL logs a failed statement, and in CONTEXT the SQL and the parameters that led to the
 * failure.  Most such errors are not ours, a timeout above all, so they are caught on their way
 * out.  The client's copy does not change.
 */
#include "postgres.h"

#include "access/xact.h"

#include "pg/call/discretion.h"
#include "pg/settings.h"

static TimestampTz noted_statement;
static emit_log_hook_type next_emit;

void
discretion_note_prompt(void)
{
	noted_statement = GetCurrentStatementStartTimestamp();
}

static void
on_log(ErrorData *report)
{
	if (settings.hide_statements && noted_statement != 0 &&
		noted_statement == GetCurrentStatementStartTimestamp())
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
