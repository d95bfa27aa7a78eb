/*
 * call.c
 *		One call of a model function: from its arguments to a job, and from the job to its result.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "pg/call/arguments.h"
#include "pg/call/call.h"
#include "pg/call/estimate.h"
#include "pg/call/memo.h"
#include "pg/call/statement.h"
#include "pg/encoding.h"
#include "pg/models/lookup.h"
#include "pg/report.h"
#include "pg/shared.h"

#define QUOTED_INPUT_CHARACTERS 60

static bool
check_size(const WireRequest *request, InferError *err)
{
	size_t size = wire_request_size(request);

	if (size <= WIRE_MAX_REQUEST_BYTES)
		return true;
	infer_fail(err, INFER_ERR_LIMIT, "input is too long");
	infer_detail(err, "The request has %zu bytes, and the limit is %d.", size,
				 WIRE_MAX_REQUEST_BYTES);
	return infer_hint(err, "Shorten the input with left(), or split it.");
}

static bool
convert_text(Slice *text, InferErrorCode code, const char *what, InferError *err)
{
	if (text->data == NULL || encoding_to_utf8(*text, text))
		return true;
	infer_fail(err, code, "%s cannot be converted to UTF-8", what);
	if (GetDatabaseEncoding() == PG_SQL_ASCII)
		return infer_detail(err, "In a SQL_ASCII database, text for a model must be valid UTF-8.");
	return infer_detail(err, "It has a character of encoding \"%s\" that Unicode lacks.",
						GetDatabaseEncodingName());
}

/* A conversion stops at a NUL, so the strings go one by one. */
static bool
convert_stop_strings(Slice *list, InferError *err)
{
	StringInfoData converted;

	if (list->data == NULL)
		return true;
	initStringInfo(&converted);
	for (const char *next = list->data; next < list->data + list->len; next += strlen(next) + 1)
	{
		Slice string = slice_of(next);

		if (!convert_text(&string, INFER_ERR_INVALID_ARGUMENT, "stop string", err))
			return false;
		appendBinaryStringInfo(&converted, string.data, (int) string.len);
		appendStringInfoChar(&converted, '\0');
	}
	*list = (Slice){converted.data, converted.len};
	return true;
}

/* Converts and checks what is not the row's own. */
static void
prepare_options(WireRequest *request)
{
	InferError err;

	if (!convert_stop_strings(&request->fields[WIRE_STOP], &err) ||
		!wire_request_check(request, &err))
		error_raise(&err, NULL, NULL);
}

static void
add_template(WireRequest *request, const Model *model)
{
	bool renders = request->params.kind == WIRE_GENERATE || request->params.kind == WIRE_RENDER;
	Slice *field = &request->fields[WIRE_TEMPLATE];
	InferError err;

	if (model->chat_template == NULL || !renders || (request->params.flags & WIRE_RAW) != 0)
		return;
	*field = slice_of(model->chat_template);
	if (!convert_text(field, INFER_ERR_INVALID_ARGUMENT, "chat template", &err))
		error_raise(&err, model->name, NULL);
}

/* Converts and checks what may differ from row to row. */
static bool
prepare_input(Arguments *arguments, InferError *err)
{
	WireRequest *request = &arguments->request;
	Slice *fields = request->fields;

	if (arguments->null_token)
		return infer_fail(err, INFER_ERR_INVALID_INPUT, "\"tokens\" must not contain nulls");
	if (request->params.kind == WIRE_DETOKENIZE)
		return check_size(request, err);
	/* The first check spares a huge input its conversion, which can only make it longer. */
	return check_size(request, err) &&
		   convert_text(&fields[WIRE_INPUT], INFER_ERR_INVALID_INPUT, "input", err) &&
		   convert_text(&fields[WIRE_MESSAGES], INFER_ERR_INVALID_INPUT, "input", err) &&
		   convert_text(&fields[WIRE_SYSTEM_PROMPT], INFER_ERR_INVALID_INPUT, "system prompt",
						err) &&
		   check_size(request, err);
}

/* The key lets copies of the call be counted once.  It has no NUL, so it equals no request. */
static void
refuse(Call *call, Slice input, const InferError *err)
{
	uint32 hash = hash_bytes((const unsigned char *) input.data, (int) input.len);

	call->refusal = memcpy(palloc(sizeof *err), err, sizeof *err);
	call->spec.key = slice_of(psprintf("%x %s %s", hash, err->message, err->detail));
}

Call *
call_build(const ModelFunction *function, FunctionCallInfo fcinfo)
{
	Arguments arguments;
	WireRequest *request = &arguments.request;
	const Model *model;
	InferError err;
	Slice input;
	Call *call;

	require_preload();
	arguments_read(fcinfo, &arguments);
	request->params.kind = function->kind;
	request->params.flags |= function->flags;
	request->params.scope = (uint64) MyDatabaseId << 32 | GetUserId();
	prepare_options(request);

	input = request->fields[request->fields[WIRE_INPUT].data != NULL ? WIRE_INPUT : WIRE_MESSAGES];
	if (input.data == NULL && arguments.model == NULL)
		return NULL;
	model = model_for_call(arguments.model);
	if (input.data == NULL)
		return NULL;
	add_template(request, model);

	call = palloc(sizeof(Call));
	*call = (Call){
		.function = function,
		.spec = {.model = pstrdup(model->name), .in_pieces = (function->flags & WIRE_STREAM) != 0},
		.null_on_error = arguments.null_on_error,
		.input = function->kind != WIRE_DETOKENIZE ? input : (Slice){0},
	};
	if (prepare_input(&arguments, &err))
		call->spec.key = model_job_key(model, request);
	else
		refuse(call, input, &err);
	return call;
}

Job *
call_submit(const Call *call, MemoryContext parent)
{
	if (call->refusal != NULL)
		return job_refuse(&call->spec, call->refusal, parent);
	return job_submit(&call->spec, parent);
}

/* A sentence that lets the user find the row. */
static char *
quote_input(Slice input)
{
	int len = pg_mbcharcliplen(input.data, (int) input.len, QUOTED_INPUT_CHARACTERS);
	char *start = pnstrdup(input.data, len);

	/* Its bytes may be anything, and the client would refuse those that it cannot read. */
	if (GetDatabaseEncoding() == PG_SQL_ASCII)
		start = encoding_from_utf8(slice_of(start), NULL);
	return psprintf(
		(size_t) len < input.len ? "The input starts with \"%s\"." : "The input is \"%s\".", start);
}

static bool
fails_statement(const Call *call, const Job *job)
{
	return job->state == JOB_FAILED && !(call->null_on_error && error_is_of_row(job->error));
}

bool
call_settle(const Call *call, const Job *job)
{
	if (fails_statement(call, job))
		error_raise(job->error, call->spec.model,
					error_is_of_row(job->error) && call->input.data != NULL
						? quote_input(call->input)
						: NULL);
	if (job->state == JOB_FAILED)
		statement_count_failed_row(job->error);
	else if (wire_kind_generates(call->function->kind) && job->usage.finish == WIRE_FINISH_LENGTH)
		statement_count_cut_answer();
	return job->state == JOB_DONE;
}

/* NULL, or an empty set. */
static Datum
no_result(FunctionCallInfo fcinfo)
{
	if (fcinfo->flinfo->fn_retset)
		((ReturnSetInfo *) fcinfo->resultinfo)->isDone = ExprEndResult;
	PG_RETURN_NULL();
}

static Datum
result_of(const Call *call, const Job *job, FunctionCallInfo fcinfo)
{
	const ModelFunction *function = call->function;

	if (call_settle(call, job))
		return function->convert(job, fcinfo);
	if (function->convert_failure != NULL)
		return function->convert_failure(job, fcinfo);
	return no_result(fcinfo);
}

static Datum
uncounted_result_of(const Call *call, const Job *job, FunctionCallInfo fcinfo)
{
	Tally before = statement_tally();
	Datum result = result_of(call, job, fcinfo);

	statement_restore_tally(before);
	return result;
}

bool
call_preview(const Call *call, const Job *job, FunctionCallInfo fcinfo, NullableDatum *result)
{
	if (fails_statement(call, job))
		return false;
	fcinfo->isnull = false;
	result->value = uncounted_result_of(call, job, fcinfo);
	result->isnull = fcinfo->isnull;
	return true;
}

/* The limit counts each job once, and the warnings once for each row. */
static Datum
collect(const Call *call, MemoEntry *entry, FunctionCallInfo fcinfo)
{
	MemoUse use = memo_use(entry, fcinfo->flinfo->fn_expr);

	if (use == MEMO_FIRST_USE && wire_kind_runs_model(call->function->kind))
		statement_count_call();
	job_wait(entry->job);
	if (use == MEMO_SAME_ROW)
		return uncounted_result_of(call, entry->job, fcinfo);
	return result_of(call, entry->job, fcinfo);
}

Datum
call_run(const ModelFunction *function, FunctionCallInfo fcinfo)
{
	Call *call = call_is_for_estimate(fcinfo) ? NULL : call_build(function, fcinfo);
	MemoEntry *entry;
	Datum result;

	if (call == NULL)
		return no_result(fcinfo);
	entry = memo_pin(call, NULL);
	PG_TRY();
	{
		result = collect(call, entry, fcinfo);
	}
	PG_FINALLY();
	{
		memo_unpin(entry);
	}
	PG_END_TRY();
	return result;
}
