/*
 * call.c
 *		One call of a model function: from its arguments to a job, and from the job to its result.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "pg/call/call.h"
#include "pg/call/discretion.h"
#include "pg/call/estimate.h"
#include "pg/call/memo.h"
#include "pg/call/statement.h"
#include "pg/encoding.h"
#include "pg/models/lookup.h"
#include "pg/report.h"
#include "pg/shared.h"

#define QUOTED_INPUT_CHARACTERS 60

static bool
check_size(const Arguments *arguments, InferError *err)
{
	size_t size = wire_request_size(&arguments->request) + arguments->unread_bytes;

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
	Slice *fields = request->fields;
	InferError err;

	if (!convert_stop_strings(&fields[WIRE_STOP], &err) ||
		!convert_text(&fields[WIRE_SCHEMA], INFER_ERR_INVALID_ARGUMENT, "schema", &err) ||
		!convert_text(&fields[WIRE_REGEX], INFER_ERR_INVALID_ARGUMENT, "regex", &err) ||
		!convert_text(&fields[WIRE_EXAMPLES], INFER_ERR_INVALID_ARGUMENT, "example", &err) ||
		!convert_text(&fields[WIRE_LABELS], INFER_ERR_INVALID_ARGUMENT, "label", &err) ||
		!wire_request_check(request, &err))
		error_raise(&err, NULL, NULL);
}

static void
add_template(WireRequest *request, const Model *model)
{
	uint32 kind = request->params.kind;
	bool renders = wire_kind_generates(kind) || wire_kind_chooses(kind) || kind == WIRE_RENDER;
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
		return check_size(arguments, err);
	/* The first check spares a huge input its conversion, which can only make it longer. */
	return check_size(arguments, err) &&
		   convert_text(&fields[WIRE_INPUT], INFER_ERR_INVALID_INPUT, "input", err) &&
		   convert_text(&fields[WIRE_MESSAGES], INFER_ERR_INVALID_INPUT, "input", err) &&
		   convert_text(&fields[WIRE_SYSTEM_PROMPT], INFER_ERR_INVALID_INPUT, "system prompt",
						err) &&
		   convert_text(&fields[WIRE_INSTRUCTION], INFER_ERR_INVALID_INPUT, "instruction", err) &&
		   check_size(arguments, err);
}

/* The key lets copies of the call be counted once.  It has no NUL, so it equals no request. */
static void
refuse(Call *call, Slice input, const InferError *err)
{
	uint32 hash = hash_bytes((const unsigned char *) input.data, (int) input.len);

	call->refusal = memcpy(palloc(sizeof *err), err, sizeof *err);
	call->spec.key = slice_of(psprintf("%x %s %s", hash, err->message, err->detail));
}

/* Its data is NULL if the call is to give NULL. */
static Slice
input_of(const WireRequest *request)
{
	const Slice *fields = request->fields;

	if (request->params.kind == WIRE_JUDGE && fields[WIRE_INSTRUCTION].data == NULL)
		return (Slice){0};
	return fields[fields[WIRE_INPUT].data != NULL ? WIRE_INPUT : WIRE_MESSAGES];
}

Call *
call_from_arguments(const ModelFunction *function, Arguments arguments)
{
	WireRequest *request = &arguments.request;
	const Model *model;
	InferError err;
	Slice input;
	Call *call;

	request->params.kind = function->kind;
	request->params.flags |= function->flags;
	request->params.scope = (uint64) MyDatabaseId << 32 | GetUserId();
	arguments_check(&arguments, function->gives_document);
	prepare_options(request);

	input = input_of(request);
	if (input.data == NULL && arguments.model == NULL)
		return NULL;
	model = model_for_call(arguments.model, function->kind == WIRE_EMBED);
	if (input.data == NULL)
		return NULL;
	add_template(request, model);

	call = palloc(sizeof(Call));
	*call = (Call){
		.function = function,
		.spec = {.model = pstrdup(model->name),
				 .in_pieces = (function->flags & WIRE_STREAM) != 0,
				 .in_items = (function->flags & WIRE_ITEMS) != 0},
		.null_on_error = arguments.null_on_error,
		.input = function->kind != WIRE_DETOKENIZE ? input : (Slice){0},
		.structured =
			request->fields[WIRE_SCHEMA].data != NULL || request->fields[WIRE_REGEX].data != NULL,
		.verbatim = arguments.verbatim,
		.shape = arguments.schema != NULL ? arguments.schema->shape : NULL,
		.labels = arguments.labels,
	};
	if (prepare_input(&arguments, &err))
		call->spec.key = model_job_key(model, request);
	else
		refuse(call, input, &err);
	return call;
}

Call *
call_build(const ModelFunction *function, FunctionCallInfo fcinfo)
{
	Arguments arguments;

	require_preload();
	discretion_note_prompt();
	arguments_read(fcinfo, &arguments);
	return call_from_arguments(function, arguments);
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
fails_statement(const Call *call, const InferError *error)
{
	return error != NULL && !(call->null_on_error && error_is_of_row(error));
}

/*
 * Takes what a chat template has said out of an error, since it may quote the messages: the detail,
 * and the message from its colon on.
 */
static void
take_reason(InferError *error, StringInfo reason)
{
	char *colon = memchr(error->message, ':', strnlen(error->message, sizeof error->message));

	if (colon != NULL)
	{
		appendStringInfo(reason, "The reason is%s. ", strchr(UNTRUSTED_TEXT(error->message), ':'));
		*colon = '\0';
	}
	if (error->detail[0] != '\0')
		appendStringInfo(reason, "%s ", UNTRUSTED_TEXT(error->detail));
	error->detail[0] = '\0';
}

static void
raise_for_row(const Call *call, InferError error)
{
	StringInfoData unlogged;

	initStringInfo(&unlogged);
	if (error.code == INFER_ERR_INVALID_INPUT)
		take_reason(&error, &unlogged);
	if (call->input.data != NULL)
		appendStringInfoString(&unlogged, quote_input(call->input));
	else if (unlogged.len > 0)
		unlogged.data[--unlogged.len] = '\0';
	error_raise(&error, call->spec.model, unlogged.len > 0 ? unlogged.data : NULL);
}

void
call_fail(const Call *call, const InferError *error)
{
	if (!error_is_of_row(error))
		error_raise(error, call->spec.model, NULL);
	if (!call->null_on_error)
		raise_for_row(call, *error);
	statement_count_failed_row(error);
}

bool
call_settle(const Answer *answer)
{
	if (answer->error != NULL)
		call_fail(answer->call, answer->error);
	else if (wire_kind_generates(answer->call->function->kind) &&
			 answer->job->usage.finish == WIRE_FINISH_LENGTH)
		statement_count_cut_answer();
	return answer->error == NULL;
}

/* NULL, or an empty set. */
static Datum
no_result(FunctionCallInfo fcinfo)
{
	if (fcinfo->flinfo->fn_retset)
		((ReturnSetInfo *) fcinfo->resultinfo)->isDone = ExprEndResult;
	PG_RETURN_NULL();
}

/* Neither raises nor counts a failure, which is left in the answer. */
static Datum
result_of(Answer *answer)
{
	const ModelFunction *function = answer->call->function;
	Datum result = 0;

	answer->error = job_error(answer->job);
	if (answer->error == NULL)
		result = function->convert(answer);
	if (answer->error == NULL)
		return result;
	if (function->convert_failure != NULL)
		return function->convert_failure(answer);
	return no_result(answer->fcinfo);
}

bool
call_preview(const Call *call, const Job *job, FunctionCallInfo fcinfo, NullableDatum *result)
{
	Answer answer = {call, job, fcinfo};
	Tally before = statement_tally();

	fcinfo->isnull = false;
	result->value = result_of(&answer);
	result->isnull = fcinfo->isnull;
	statement_restore_tally(before);
	return !fails_statement(call, answer.error);
}

/* The limit counts each job once. */
static void
use_entry(const Call *call, MemoEntry *entry, FunctionCallInfo fcinfo)
{
	if (memo_use(entry, fcinfo->flinfo->fn_expr) && wire_kind_runs_model(call->function->kind))
		statement_count_call();
}

static void
unpin_held_entry(void *entry)
{
	memo_unpin(entry);
}

Job *
call_hold(const Call *call, FunctionCallInfo fcinfo)
{
	MemoryContextCallback *on_reset = palloc(sizeof(MemoryContextCallback));
	MemoEntry *entry = memo_pin(call, NULL);

	*on_reset = (MemoryContextCallback){.func = unpin_held_entry, .arg = entry};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, on_reset);
	use_entry(call, entry, fcinfo);
	return entry->job;
}

/* Each warning counts a job once for each row, whichever of the calls that share it gives cause. */
static Datum
collect(const Call *call, MemoEntry *entry, FunctionCallInfo fcinfo)
{
	Answer answer = {call, entry->job, fcinfo};
	Tally before = statement_tally();
	Datum result;

	use_entry(call, entry, fcinfo);
	job_wait(entry->job);
	result = result_of(&answer);
	call_settle(&answer);
	statement_warn_once(before, &entry->warned);
	return result;
}

Datum
call_result(const Call *call, FunctionCallInfo fcinfo)
{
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

Datum
call_run(const ModelFunction *function, FunctionCallInfo fcinfo)
{
	return call_result(call_is_for_estimate(fcinfo) ? NULL : call_build(function, fcinfo), fcinfo);
}
