/*
 * stream.c
 *		infer_stream_rows: a row for each piece of an answer as it is generated, then a last row
 *		with the outcome.
 *
 * The job lives in the set's memory context, so it is cancelled however the scan ends: by LIMIT, a
 * closed cursor or an error.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "pg/call/answer.h"
#include "pg/call/discretion.h"
#include "pg/call/functions.h"
#include "pg/call/rows.h"
#include "pg/call/statement.h"

typedef struct Stream
{
	Call *call;
	Job *job;
	TupleDesc row_type;
	int rows;
	int delivered; /* bytes of the job's output */
	bool replaced; /* some character was not in the database's encoding */
	bool finished;
} Stream;

PG_FUNCTION_INFO_V1(infer_stream_rows);

static const ModelFunction stream_function = {
	.entry = infer_stream_rows, .kind = WIRE_GENERATE, .flags = WIRE_STREAM};

static void *
start_stream(FunctionCallInfo fcinfo)
{
	Call *call = call_build(&stream_function, fcinfo);
	Stream *stream;

	if (call == NULL)
		return NULL;
	statement_count_call();
	stream = palloc0(sizeof(Stream));
	stream->call = call;
	stream->job = call_submit(call, CurrentMemoryContext);
	get_call_result_type(fcinfo, NULL, &stream->row_type);
	BlessTupleDesc(stream->row_type);
	return stream;
}

/* Returns NULL once every piece has been taken, or the answer has failed. */
static char *
next_piece(Stream *stream, Answer *answer)
{
	Slice piece;

	if (rows_take_piece(stream->job, '\0', &stream->delivered, &piece))
		return answer_text(answer, piece, &stream->replaced);
	answer->error = job_error(stream->job);
	return NULL;
}

static bool
next_row(void *state, FunctionCallInfo fcinfo, Datum *row)
{
	Stream *stream = state;
	Answer answer = {stream->call, stream->job, fcinfo};
	Datum values[2 + OUTCOME_COLUMNS] = {0};
	bool nulls[lengthof(values)] = {false, false, true, true, true, true};
	char *piece;

	if (stream->finished)
		return false;
	discretion_note_prompt();
	piece = next_piece(stream, &answer);
	values[0] = Int32GetDatum(++stream->rows);
	values[1] = CStringGetTextDatum(piece != NULL ? piece : "");
	if (piece == NULL)
	{
		call_settle(&answer);
		if (stream->replaced)
			statement_count_lossy_answer();
		fill_outcome_columns(&answer, &values[2], &nulls[2]);
		stream->finished = true;
	}
	*row = HeapTupleGetDatum(heap_form_tuple(stream->row_type, values, nulls));
	return true;
}

Datum
infer_stream_rows(PG_FUNCTION_ARGS)
{
	static const RowSource source = {start_stream, next_row};

	return rows_next(&source, fcinfo);
}
