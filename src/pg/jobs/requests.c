/*
 * requests.c
 *		infer_submit, and the runner's side of it: the table behind infer_requests.
 *
 * A request is a call of infer_complete that is put off.  Its arguments are kept by name, so the
 * two functions need only be declared alike.  No SQL is run to make the call.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "commands/async.h"
#include "commands/sequence.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "pg/call/functions.h"
#include "pg/jobs/portable.h"
#include "pg/jobs/requests.h"
#include "pg/jobs/wake.h"
#include "pg/management.h"
#include "pg/own_table.h"
#include "pg/settings.h"

#define CHANNEL "infer"
#define MODEL_RETRY_MS 5000
#define SUBMITS_PER_COUNT 1000

typedef struct Request
{
	int64 id;
	Oid owner;
	bool pending;
	TimestampTz due;
	TimestampTz submitted;
	TimestampTz finished;
	ArrayType *arguments; /* name, value, name, value... */
	HeapTupleHeader result;
	char *error; /* while it is pending, what holds it up */
	ItemPointerData location;
} Request;

#define COLUMN(member, type) OWN_COLUMN(Request, member, type)

static const OwnColumn columns[] = {
	COLUMN(id, INT8OID),
	COLUMN(owner, REGROLEOID),
	COLUMN(pending, BOOLOID),
	COLUMN(due, TIMESTAMPTZOID),
	COLUMN(submitted, TIMESTAMPTZOID),
	COLUMN(finished, TIMESTAMPTZOID),
	COLUMN(arguments, TEXTARRAYOID),
	COLUMN(result, RECORDOID),
	COLUMN(error, TEXTOID),
};

static const OwnTable request_log = OWN_TABLE("infer_request_log", Request, columns);

#define BY_DUE "infer_request_log_due"
#define PENDING_KEYS 2

enum
{
	ID_COLUMN = 1,
	OWNER_COLUMN,
	PENDING_COLUMN
};

typedef struct Signature
{
	int count;
	Oid *types;
	char **names;
} Signature;

static Signature
signature_of(Oid function)
{
	Signature signature;
	char *modes;

	signature.count = get_func_arg_info(SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function)),
										&signature.types, &signature.names, &modes);
	return signature;
}

/* Defaults that come from settings are fixed now: the runner has other settings. */
static char *
argument_text(const char *name, Oid type, NullableDatum value, const Call *call)
{
	if (!value.isnull)
		return portable_text(value.value, type);
	if (strcmp(name, "model") == 0)
		return pstrdup(call->spec.model);
	return strcmp(name, "max_tokens") == 0 ? psprintf("%d", settings.max_tokens) : NULL;
}

static ArrayType *
save_arguments(FunctionCallInfo fcinfo, const Call *call)
{
	Signature signature = signature_of(fcinfo->flinfo->fn_oid);
	List *pairs = NIL;

	for (int i = 0; i < signature.count; i++)
	{
		char *text = argument_text(signature.names[i], signature.types[i], fcinfo->args[i], call);

		if (text != NULL)
			pairs = lappend(lappend(pairs, signature.names[i]), text);
	}
	return array_of_strings(pairs);
}

static NullableDatum
load_argument(const List *pairs, const char *name, Oid type)
{
	for (int i = 0; i + 1 < list_length(pairs); i += 2)
		if (strcmp(list_nth(pairs, i), name) == 0)
			return (NullableDatum){portable_value(list_nth(pairs, i + 1), type), false};
	return (NullableDatum){0, true};
}

/* Pending requests: of this owner, or else of those after it. */
static ScanKey
match_pending(ScanKeyData keys[PENDING_KEYS], Oid owner, bool after)
{
	ScanKeyInit(&keys[0], PENDING_COLUMN, BTEqualStrategyNumber, F_BOOLEQ, BoolGetDatum(true));
	ScanKeyInit(&keys[1], OWNER_COLUMN, after ? BTGreaterStrategyNumber : BTEqualStrategyNumber,
				after ? F_OIDGT : F_OIDEQ, ObjectIdGetDatum(owner));
	return keys;
}

/* In order of owner and due time. */
static OwnScan
scan_pending(Oid owner, bool after)
{
	ScanKeyData keys[PENDING_KEYS];
	OwnScan scan =
		own_scan_begin(&request_log, BY_DUE, PENDING_KEYS, match_pending(keys, owner, after));

	scan.brief = true;
	return scan;
}

static int
count_pending(Oid owner, int most)
{
	ScanKeyData keys[PENDING_KEYS];

	return own_table_estimate(&request_log, BY_DUE, PENDING_KEYS, match_pending(keys, owner, false),
							  most);
}

/*
 * Counting is slow, so a session uses up some of the room that it has seen before it looks again.
 * Sessions that submit at once can therefore pass the limit a little.
 */
static void
take_room(Oid owner)
{
	static Oid counted_owner;
	static int counted_limit;
	static int room;
	int limit = settings.max_pending_requests;

	if (room == 0 || owner != counted_owner || limit != counted_limit)
	{
		int free_places = limit - count_pending(owner, limit);

		room = Min(free_places, SUBMITS_PER_COUNT);
		counted_owner = owner;
		counted_limit = limit;
	}
	if (room == 0)
		ereport(
			ERROR,
			(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			 errmsg("role \"%s\" has too many pending requests", GetUserNameFromId(owner, false)),
			 errdetail("infer.max_pending_requests is %d.", limit),
			 errhint("Wait for answers, delete some from infer_requests, or use a job.")));
	room--;
}

PG_FUNCTION_INFO_V1(infer_submit);
Datum
infer_submit(PG_FUNCTION_ARGS)
{
	Request request = {.owner = GetUserId(), .pending = true};
	const Call *call;

	require_writable("infer_submit()");
	call = call_build(model_function_of(own_function("infer_complete")), fcinfo);
	if (call != NULL && call->refusal != NULL)
		call_fail(call, call->refusal);
	if (call == NULL || call->refusal != NULL)
		PG_RETURN_NULL();
	take_room(request.owner);
	request.id = nextval_internal(own_relation("infer_request_ids"), false);
	request.due = request.submitted = GetCurrentTimestamp();
	request.arguments = save_arguments(fcinfo, call);
	own_table_save(&request_log, &request);
	wake_at_commit(request.owner);
	PG_RETURN_INT64(request.id);
}

/* Returns NULL if its owner has deleted it. */
static Request *
find_request(int64 id)
{
	ScanKeyData key;
	List *found;

	ScanKeyInit(&key, ID_COLUMN, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(id));
	found = own_table_rows(&request_log, "infer_request_log_pkey", 1, &key);
	return found != NIL ? linitial(found) : NULL;
}

static void
finish(Request *request, char *error)
{
	request->pending = false;
	request->finished = GetCurrentTimestamp();
	request->error = error;
	own_table_save(&request_log, request);
	Async_Notify(CHANNEL, psprintf(INT64_FORMAT, request->id));
}

static void
fail_requests_of(Oid owner)
{
	OwnScan scan = scan_pending(owner, false);
	Request *request;

	scan.brief = false;
	while ((request = own_scan_next(&scan)) != NULL)
	{
		finish(request, "the role that submitted it was dropped");
		pfree(request->arguments);
	}
	own_scan_end(&scan);
}

List *
requests_owners(void)
{
	List *owners = NIL;

	for (Oid owner = InvalidOid;;)
	{
		OwnScan scan = scan_pending(owner, true);
		const Request *request = own_scan_next(&scan);

		own_scan_end(&scan);
		if (request == NULL)
			return owners;
		owner = request->owner;
		if (SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(owner)))
			owners = lappend_oid(owners, owner);
		else
			fail_requests_of(owner);
	}
}

static TimestampTz
claim_requests(Window *window, void *winding_down)
{
	OwnScan scan;
	const Request *request;
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz next = DT_NOEND;

	if (*(bool *) winding_down)
		return next;
	scan = scan_pending(GetUserId(), false);
	while (next == DT_NOEND && window_has_room(window) && (request = own_scan_next(&scan)) != NULL)
	{
		if (request->due <= now)
			window_add(window, request->id);
		else
			next = request->due;
	}
	own_scan_end(&scan);
	return next;
}

static void
answer(void *arg)
{
	Request request = *(Request *) arg;
	Oid function = own_function("infer_complete");
	Signature signature = signature_of(function);
	List *pairs = strings_of_array(request.arguments);
	FunctionCallInfo fcinfo = palloc0(SizeForFunctionCallInfo(signature.count));
	FmgrInfo flinfo;
	Datum error;
	bool succeeded;

	fmgr_info(function, &flinfo);
	InitFunctionCallInfoData(*fcinfo, &flinfo, signature.count, InvalidOid, NULL, NULL);
	for (int i = 0; i < signature.count; i++)
		fcinfo->args[i] = load_argument(pairs, signature.names[i], signature.types[i]);
	request.result = DatumGetHeapTupleHeader(FunctionCallInvoke(fcinfo));
	error = GetAttributeByName(request.result, "error", &succeeded);
	finish(&request, succeeded ? NULL : TextDatumGetCString(error));
}

typedef struct Setback
{
	Request *request;
	const ErrorData *error;
	bool final;
} Setback;

static void
record_setback(void *arg)
{
	const Setback *setback = arg;
	const ErrorData *error = setback->error;
	Request *request = setback->request;

	if (setback->final)
	{
		finish(request, error->detail != NULL ? psprintf("%s: %s", error->message, error->detail)
											  : error->message);
		return;
	}
	request->error = error->message;
	request->due = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), MODEL_RETRY_MS);
	own_table_save(&request_log, request);
}

static Verdict
serve_request(Window *window, Task *task, void *unused)
{
	Request *request = find_request(task->id);
	ErrorData *error;
	Verdict verdict;

	if (request == NULL || !request->pending)
		return VERDICT_DONE;
	verdict = task_attempt(window, task, answer, request, &error);
	/* This fails if the owner is deleting the request.  If it stays, it is claimed again. */
	if (verdict == VERDICT_FAILED || verdict == VERDICT_STOPPED)
		(void) try_work(record_setback, &(Setback){request, error, verdict == VERDICT_FAILED});
	return verdict;
}

TimestampTz
requests_step(Window *window, bool winding_down)
{
	static const TaskSource requests = {claim_requests, serve_request};

	return window_serve(window, &requests, &winding_down);
}
