/*
 * statement.c
 *		What is counted for each statement that a client sends, with all that it runs in turn.
 *
 * A statement ends when the outermost executor or utility command has done its work.  ExecutorEnd
 * would be too late: in the extended protocol it may wait for the client's next statement.
 * Each fetch from a cursor therefore counts as a statement.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "tcop/utility.h"
#include "utils/fmgrprotos.h"

#include "pg/call/memo.h"
#include "pg/call/statement.h"
#include "pg/compat.h"
#include "pg/report.h"
#include "pg/settings.h"

static Tally tally;
static char first_failure[1024]; /* in the database's encoding */
static int depth;
static const RunningQuery *innermost;
static uint64 epoch;
static uint64 catalog_events; /* utility commands and rollbacks */

static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ProcessUtility_hook_type next_utility;

void
statement_count_call(void)
{
	int limit = settings.max_calls_per_statement;

	if (++tally.calls > limit && limit > 0)
		ereport(ERROR, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
						errmsg("statement makes too many model calls"),
						errdetail("infer.max_calls_per_statement is %d.", limit),
						errhint("Check the WHERE clause, or have that setting raised.")));
}

int64
statement_calls_left(void)
{
	int limit = settings.max_calls_per_statement;

	return limit > 0 ? limit - tally.calls : PG_INT64_MAX;
}

void
statement_count_cut_answer(void)
{
	tally.cut_answers++;
}

void
statement_count_lossy_answer(void)
{
	tally.lossy_answers++;
}

void
statement_count_failed_row(const InferError *err)
{
	if (tally.failed_rows == 0)
	{
		char *summary = error_summary(err);
		int len = pg_mbcliplen(summary, (int) strlen(summary), sizeof first_failure - 1);

		strlcpy(first_failure, summary, len + 1);
	}
	tally.failed_rows++;
}

Tally
statement_tally(void)
{
	return tally;
}

void
statement_restore_tally(Tally earlier)
{
	tally = earlier;
}

static void
count_once(int64 *count, int64 earlier, bool *counted)
{
	if (*counted)
		*count = earlier;
	else
		*counted = *count > earlier;
}

void
statement_warn_once(Tally earlier, Warned *warned)
{
	count_once(&tally.cut_answers, earlier.cut_answers, &warned->cut);
	count_once(&tally.lossy_answers, earlier.lossy_answers, &warned->lossy);
	count_once(&tally.failed_rows, earlier.failed_rows, &warned->failed);
}

const RunningQuery *
statement_running_query(const EState *estate)
{
	const RunningQuery *running = innermost;

	while (running != NULL && running->query->estate != estate)
		running = running->outer;
	return running;
}

const QueryDesc *
statement_innermost_query(void)
{
	return innermost != NULL ? innermost->query : NULL;
}

uint64
statement_epoch(void)
{
	return epoch;
}

uint64
statement_catalog_epoch(void)
{
	return epoch + catalog_events;
}

static void
warn_of(const Tally *ended)
{
	if (ended->cut_answers > 0)
		ereport(WARNING,
				(errmsg_plural("%lld answer was cut short", "%lld answers were cut short",
							   ended->cut_answers, (long long) ended->cut_answers),
				 errdetail("Generation reached max_tokens or the end of the model's context."),
				 errhint("Raise max_tokens or infer.max_tokens.")));
	if (ended->lossy_answers > 0)
		ereport(WARNING, (errmsg_plural("%lld answer had characters that encoding \"%s\" lacks",
										"%lld answers had characters that encoding \"%s\" lacks",
										ended->lossy_answers, (long long) ended->lossy_answers,
										GetDatabaseEncodingName()),
						  errdetail("Each became its plain ASCII form or a question mark.")));
	if (ended->failed_rows > 0)
		ereport(WARNING, (errmsg_plural("%lld model call failed", "%lld model calls failed",
										ended->failed_rows, (long long) ended->failed_rows),
						  errdetail("The first error was: %s", first_failure),
						  errdetail_log("The first error is left out of the log."),
						  errhint("Without on_error, the error shows the input that failed.")));
}

/* Deferred triggers run outside any statement, and together count as one. */
static bool
is_in_trigger(void)
{
	return DatumGetInt32(DirectFunctionCall1(pg_trigger_depth, 0)) > 0;
}

static void
end_statement(bool succeeded)
{
	Tally ended = tally;

	if (depth > 0 || is_in_trigger())
		return;
	tally = (Tally){0};
	epoch++;
	memo_end_statement();
	if (succeeded)
		warn_of(&ended);
}

/* Whether triggers or data-modifying CTEs may still run after ExecutorRun. */
static bool
works_until_finish(const QueryDesc *query)
{
	return query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE;
}

#define NESTED(running, call) \
	do \
	{ \
		const RunningQuery *outer = innermost; \
\
		innermost = (running); \
		depth++; \
		PG_TRY(); \
		{ \
			call; \
		} \
		PG_FINALLY(); \
		{ \
			depth--; \
			innermost = outer; \
		} \
		PG_END_TRY(); \
	} while (0)

static void
run_executor(EXECUTOR_RUN_PARAMETERS)
{
	RunningQuery running = {query, count, innermost};

	NESTED(&running, next_run(EXECUTOR_RUN_ARGUMENTS));
	if (!works_until_finish(query))
		end_statement(true);
}

static void
finish_executor(QueryDesc *query)
{
	RunningQuery running = {query, 0, innermost};

	NESTED(&running, next_finish(query));
	if (works_until_finish(query))
		end_statement(true);
}

static void
run_utility(PlannedStmt *statement, const char *text, bool read_only, ProcessUtilityContext context,
			ParamListInfo params, QueryEnvironment *environment, DestReceiver *destination,
			QueryCompletion *completion)
{
	NESTED(innermost, next_utility(statement, text, read_only, context, params, environment,
								   destination, completion));
	catalog_events++;
	end_statement(true);
}

static void
on_transaction(XactEvent event, void *unused)
{
	epoch++;
	end_statement(event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE);
}

static void
on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *unused)
{
	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;
	catalog_events++;
	end_statement(false);
}

void
statement_install_hooks(void)
{
	next_run = ExecutorRun_hook != NULL ? ExecutorRun_hook : standard_ExecutorRun;
	next_finish = ExecutorFinish_hook != NULL ? ExecutorFinish_hook : standard_ExecutorFinish;
	next_utility = ProcessUtility_hook != NULL ? ProcessUtility_hook : standard_ProcessUtility;
	ExecutorRun_hook = run_executor;
	ExecutorFinish_hook = finish_executor;
	ProcessUtility_hook = run_utility;
	RegisterXactCallback(on_transaction, NULL);
	RegisterSubXactCallback(on_subtransaction, NULL);
}
