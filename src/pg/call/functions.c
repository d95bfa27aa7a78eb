/*
 * functions.c
 *		The model functions that give one result for each call.
 *
 * A function is a row of MODEL_FUNCTIONS: what it asks of the engine, and what converts the answer.
 * Its arguments are whichever its SQL declaration names, and the row is all that it needs to get
 * the memo and read-ahead.  The engine's output is not trusted.
 */
#include "postgres.h"

#include <math.h>

#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/syscache.h"
#include "utils/tuplestore.h"

#include "pg/call/answer.h"
#include "pg/call/functions.h"
#include "pg/call/statement.h"
#include "pg/encoding.h"
#include "pg/report.h"
#include "pg/typed/choice.h"
#include "pg/typed/document.h"
#include "pg/typed/items.h"

static Datum
as_text(Answer *answer)
{
	bool replaced = false;
	char *text = answer_text(answer, answer_output(answer), &replaced);

	if (replaced)
		statement_count_lossy_answer();
	return text != NULL ? CStringGetTextDatum(text) : 0;
}

void
fill_outcome_columns(const Answer *answer, Datum *values, bool *nulls)
{
	const WireUsage *usage = &answer->job->usage;
	const char *finish = usage->finish == WIRE_FINISH_LENGTH ? "length" : "stop";

	values[0] = CStringGetTextDatum(answer->error != NULL ? "error" : finish);
	values[1] = Int32GetDatum(usage->prompt_tokens);
	values[2] = Int32GetDatum(usage->cached_tokens);
	values[3] = Int32GetDatum(usage->output_tokens);
	for (int i = 0; i < OUTCOME_COLUMNS; i++)
		nulls[i] = i > 0 && answer->error != NULL;
}

/* An infer_result: the text, the outcome, the error. */
static Datum
as_result(Answer *answer)
{
	Datum values[1 + OUTCOME_COLUMNS + 1] = {answer->error == NULL ? as_text(answer) : 0};
	bool nulls[lengthof(values)];
	int error_column = 1 + OUTCOME_COLUMNS;
	TupleDesc row_type;

	get_call_result_type(answer->fcinfo, NULL, &row_type);
	nulls[0] = answer->error != NULL;
	nulls[error_column] = !nulls[0];
	if (answer->error != NULL)
		values[error_column] = CStringGetTextDatum(error_summary(answer->error));
	fill_outcome_columns(answer, &values[1], &nulls[1]);
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(row_type), values, nulls));
}

/* The output is the data of an array of a 4-byte type. */
static Datum
as_array_of(Oid type, Answer *answer)
{
	Slice output = answer_output(answer);
	const int32 *words = (const int32 *) output.data;
	int count = (int) (output.len / sizeof(int32));
	Datum *elements = palloc(count * sizeof(Datum));

	check_output(output.len % sizeof(int32) == 0);
	for (int i = 0; i < count; i++)
		elements[i] = Int32GetDatum(words[i]);
	return PointerGetDatum(
		construct_array(elements, count, type, sizeof(int32), true, TYPALIGN_INT));
}

static Datum
as_tokens(Answer *answer)
{
	return as_array_of(INT4OID, answer);
}

static Datum
as_vector(Answer *answer)
{
	return as_array_of(FLOAT4OID, answer);
}

static Datum
as_count(Answer *answer)
{
	return Int32GetDatum(answer->job->usage.prompt_tokens);
}

static const char *
take_bytes(Slice *rest, size_t len)
{
	const char *bytes = rest->data;

	check_output(len <= rest->len);
	*rest = (Slice){bytes + len, rest->len - len};
	return bytes;
}

/* Rows of (n, token, piece, logprob). */
static Datum
as_logprobs(Answer *answer)
{
	ReturnSetInfo *set = (ReturnSetInfo *) answer->fcinfo->resultinfo;
	Slice rest = answer_output(answer);

	InitMaterializedSRF(answer->fcinfo, 0);
	for (int n = 1; rest.len > 0; n++)
	{
		WireLogprob entry;
		Slice piece;
		Datum values[4];
		bool nulls[4] = {0};

		memcpy(&entry, take_bytes(&rest, sizeof entry), sizeof entry);
		piece = (Slice){take_bytes(&rest, entry.piece_len), entry.piece_len};
		values[0] = Int32GetDatum(n);
		values[1] = Int32GetDatum(entry.token);
		values[2] = CStringGetTextDatum(encoding_from_utf8(piece, NULL));
		values[3] = Float8GetDatum(entry.logprob);
		nulls[3] = isnan(entry.logprob);
		tuplestore_putvalues(set->setResult, set->setDesc, values, nulls);
	}
	return (Datum) 0;
}

#define MODEL_FUNCTIONS(X) \
	X(infer_generate, .kind = WIRE_GENERATE, .convert = as_text) \
	X(infer_chat, .kind = WIRE_GENERATE, .convert = as_text) \
	X(infer_complete, .kind = WIRE_GENERATE, .convert = as_result, .convert_failure = as_result) \
	X(infer_tokenize, .kind = WIRE_TOKENIZE, .convert = as_tokens) \
	X(infer_detokenize, .kind = WIRE_DETOKENIZE, .convert = as_text) \
	X(infer_count_tokens, .kind = WIRE_COUNT_TOKENS, .convert = as_count) \
	X(infer_render, .kind = WIRE_RENDER, .convert = as_text) \
	X(infer_logprobs, .kind = WIRE_LOGPROBS, .convert = as_logprobs) \
	X(infer_embed, .kind = WIRE_EMBED, .convert = as_vector) \
	X(infer_json, .kind = WIRE_GENERATE, .gives_document = true, .convert = as_document) \
	X(infer_extract, .kind = WIRE_EXTRACT, .gives_document = true, .convert = as_document) \
	X(infer_classify, .kind = WIRE_CLASSIFY, .convert = as_label) \
	X(infer_scores, .kind = WIRE_SCORES, .convert = as_scores) \
	X(infer_if, .kind = WIRE_JUDGE, .convert = as_verdict) \
	X(infer_probability, .kind = WIRE_JUDGE, .convert = as_probability) \
	X(infer_agg_answer, .kind = WIRE_GENERATE, .convert = as_text)

#define DEFINE_FUNCTION(name, ...) \
	PG_FUNCTION_INFO_V1(name); \
	static const ModelFunction name##_row = {.entry = name, __VA_ARGS__}; \
	Datum name(PG_FUNCTION_ARGS) \
	{ \
		return call_run(&name##_row, fcinfo); \
	}

#define ADDRESS_OF_ROW(name, ...) &name##_row,

MODEL_FUNCTIONS(DEFINE_FUNCTION)

const ModelFunction *const text_function = &infer_generate_row;

static const ModelFunction *
model_function_at(PGFunction entry)
{
	static const ModelFunction *const rows[] = {MODEL_FUNCTIONS(ADDRESS_OF_ROW) & items_function};

	for (size_t i = 0; i < lengthof(rows); i++)
		if (rows[i]->entry == entry)
			return rows[i];
	return NULL;
}

static bool
has_our_symbol(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	bool ours = false;
	bool isnull;

	if (!HeapTupleIsValid(tuple))
		return false;
	if (((Form_pg_proc) GETSTRUCT(tuple))->prolang == ClanguageId)
	{
		Datum symbol = SysCacheGetAttr(PROCOID, tuple, Anum_pg_proc_prosrc, &isnull);

		ours = slice_starts_with(slice_of(TextDatumGetCString(symbol)), slice_of("infer_"));
	}
	ReleaseSysCache(tuple);
	return ours;
}

/*
 * The symbol is checked first so that no other library gets loaded.  A declaration with SET or
 * SECURITY DEFINER has a wrapper for its address, and is rightly missed: its key would differ.
 */
const ModelFunction *
model_function_of(Oid function)
{
	FmgrInfo flinfo;

	if (function < FirstNormalObjectId || !has_our_symbol(function))
		return NULL;
	fmgr_info(function, &flinfo);
	return model_function_at(flinfo.fn_addr);
}

bool
is_model_call(Node *node)
{
	return IsA(node, FuncExpr) && model_function_of(((FuncExpr *) node)->funcid) != NULL;
}
