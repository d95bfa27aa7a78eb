/*
 * stream.c
 *		infer_stream_rows: a row for each piece of an answer as it is generated, then a last row
 *		with the outcome.
 *
 * The job lives in the function's multi-call memory context, so it is cancelled however the scan
 * ends: by LIMIT, a closed cursor or an error.
 */
#include "postgres.h"

#include "funcapi.h"
#include "libpq/libpq.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"

#include "pg/call/functions.h"
#include "pg/call/statement.h"
#include "pg/encoding.h"

typedef struct Stream
{
	Call *call;
	Job *job;
	int delivered; /* bytes of the job's output */
	bool replaced; /* some character was not in the database's encoding */
	bool finished;
} Stream;

PG_FUNCTION_INFO_V1(infer_stream_rows);

static const ModelFunction stream_function = {
	.entry = infer_stream_rows, .kind = WIRE_GENERATE, .flags = WIRE_STREAM};

static Stream *
start_stream(FunctionCallInfo fcinfo)
{
	Stream *stream = palloc0(sizeof(Stream));
	Call *call = call_build(&stream_function, fcinfo);

	stream->finished = call == NULL;
	if (call != NULL)
	{
		statement_count_call();
		call->input.data = pnstrdup(call->input.data, call->input.len);
		stream->call = call;
		stream->job = call_submit(call, CurrentMemoryContext);
	}
	return stream;
}

/* Returns NULL once the job has ended and every piece has been taken. */
static char *
next_piece(Stream *stream)
{
	Job *job = stream->job;
	Slice piece;

	for (jobs_advance(); stream->delivered >= job->output.len; jobs_advance())
	{
		if (job_ended(job))
			return NULL;
		/* Earlier rows would otherwise sit in the server's send buffer until it is full. */
		if (whereToSendOutput == DestRemote)
			pq_flush();
		jobs_sleep();
	}
	piece = slice_of(job->output.data + stream->delivered);
	stream->delivered += (int) piece.len + 1;
	return encoding_from_utf8(piece, &stream->replaced);
}

static Datum
next_row(Stream *stream, FuncCallContext *context)
{
	char *piece = next_piece(stream);
	Datum values[2 + OUTCOME_COLUMNS] = {Int32GetDatum(context->call_cntr + 1),
										 CStringGetTextDatum(piece != NULL ? piece : "")};
	bool nulls[lengthof(values)] = {false, false, true, true, true, true};

	if (piece == NULL)
	{
		call_settle(stream->call, stream->job);
		if (stream->replaced)
			statement_count_lossy_answer();
		fill_outcome_columns(stream->job, &values[2], &nulls[2]);
		stream->finished = true;
	}
	return HeapTupleGetDatum(heap_form_tuple(context->tuple_desc, values, nulls));
}

Datum
infer_stream_rows(PG_FUNCTION_ARGS)
{
	FuncCallContext *context;
	Stream *stream;
	Datum row;

	if (SRF_IS_FIRSTCALL())
	{
		MemoryContext caller;

		context = SRF_FIRSTCALL_INIT();
		caller = MemoryContextSwitchTo(context->multi_call_memory_ctx);
		get_call_result_type(fcinfo, NULL, &context->tuple_desc);
		BlessTupleDesc(context->tuple_desc);
		context->user_fctx = start_stream(fcinfo);
		MemoryContextSwitchTo(caller);
	}
	context = SRF_PERCALL_SETUP();
	stream = context->user_fctx;
	if (stream->finished)
		SRF_RETURN_DONE(context);
	row = next_row(stream, context);
	SRF_RETURN_NEXT(context, row);
}
