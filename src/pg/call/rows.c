/*
 * rows.c
 *		Returns a set one row at a time, while its job is still running.
 *
 * The macros of funcapi.h would do, but they take fn_extra, and clear it after each set.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "libpq/libpq.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"

#include "pg/call/call_site.h"
#include "pg/call/rows.h"

static void
end_set(Datum argument)
{
	CallSite *site = (CallSite *) DatumGetPointer(argument);

	MemoryContextDelete(site->set_context);
	site->set_context = NULL;
	site->set = NULL;
}

static void
start_set(const RowSource *source, FunctionCallInfo fcinfo, ExprContext *econtext)
{
	CallSite *site = call_site(fcinfo->flinfo);
	MemoryContext caller;

	site->set_context =
		AllocSetContextCreate(fcinfo->flinfo->fn_mcxt, "infer rows", ALLOCSET_SMALL_SIZES);
	RegisterExprContextCallback(econtext, end_set, PointerGetDatum(site));
	caller = MemoryContextSwitchTo(site->set_context);
	site->set = source->start(fcinfo);
	MemoryContextSwitchTo(caller);
}

Datum
rows_next(const RowSource *source, FunctionCallInfo fcinfo)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	CallSite *site = call_site(fcinfo->flinfo);
	Datum row;

	if (result == NULL || !IsA(result, ReturnSetInfo))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("set-valued function called in context that cannot accept a set")));
	if (site->set_context == NULL)
		start_set(source, fcinfo, result->econtext);
	if (site->set != NULL && source->next(site->set, fcinfo, &row))
	{
		result->isDone = ExprMultipleResult;
		return row;
	}
	UnregisterExprContextCallback(result->econtext, end_set, PointerGetDatum(site));
	end_set(PointerGetDatum(site));
	result->isDone = ExprEndResult;
	PG_RETURN_NULL();
}

bool
rows_take_piece(Job *job, char end, int *taken, Slice *piece)
{
	for (jobs_advance();; jobs_advance())
	{
		const char *start = job->output.data + *taken;
		const char *stop = memchr(start, end, job->output.len - *taken);

		if (stop != NULL)
		{
			*piece = (Slice){start, stop - start};
			*taken += (int) piece->len + 1;
			job->output_taken = true;
			return true;
		}
		if (job_ended(job))
			return false;
		/* Earlier rows would otherwise sit in the server's send buffer until it is full. */
		if (whereToSendOutput == DestRemote)
			pq_flush();
		jobs_sleep();
	}
}
