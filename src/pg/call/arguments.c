/*
 * arguments.c
 *		Reads a model function's SQL arguments into a request.
 *
 * An argument is known by its name in pg_proc, not by its position.  So a function takes whichever
 * rows of argument_table its declaration names, and a new library serves an older declaration.
 * A NULL argument and a null option both leave the default.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "pg/call/arguments.h"
#include "pg/compat.h"
#include "pg/options.h"
#include "pg/settings.h"

#define FIELD(member) offsetof(Arguments, member)
#define SAMPLING(member) FIELD(request.params.sampling.member)

static void
read_flag_option(const Option *option, const JsonbValue *value, void *field)
{
	if (value->type != jbvNull && option_boolean(option, value))
		*(uint32 *) field |= option->flag;
}

static void
read_float_option(const Option *option, const JsonbValue *value, void *field)
{
	if (value->type != jbvNull)
		*(float *) field = (float) option_number(option, value);
}

static void
read_integer_option(const Option *option, const JsonbValue *value, void *field)
{
	if (value->type != jbvNull)
		*(int32 *) field = option_integer(option, value);
}

static void
read_on_overflow(const Option *option, const JsonbValue *value, void *field)
{
	static const char *const choices[] = {"error", "truncate", NULL};

	if (value->type != jbvNull &&
		check_choice(option->name, option_string(option, value), choices) == 1)
		*(uint32 *) field |= option->flag;
}

static void
read_stop_strings(const Option *option, const JsonbValue *value, void *field)
{
	StringInfoData list;
	ListCell *cell;

	if (value->type == jbvNull)
		return;
	initStringInfo(&list);
	foreach (cell, option_strings(option, value))
		appendBinaryStringInfo(&list, lfirst(cell), (int) strlen(lfirst(cell)) + 1);
	if (list.len > 0)
		*(Slice *) field = (Slice){list.data, list.len};
}

static const Option option_table[] = {
	{"top_k", read_integer_option, SAMPLING(top_k)},
	{"top_p", read_float_option, SAMPLING(top_p)},
	{"min_p", read_float_option, SAMPLING(min_p)},
	{"repeat_penalty", read_float_option, SAMPLING(repeat_penalty)},
	{"presence_penalty", read_float_option, SAMPLING(presence_penalty)},
	{"frequency_penalty", read_float_option, SAMPLING(frequency_penalty)},
	{"stop", read_stop_strings, FIELD(request.fields[WIRE_STOP])},
	{"ignore_eos", read_flag_option, FIELD(request.params.flags), WIRE_IGNORE_EOS},
	{"raw", read_flag_option, FIELD(request.params.flags), WIRE_RAW},
	{"on_overflow", read_on_overflow, FIELD(request.params.flags), WIRE_TRUNCATE},
	{NULL},
};

static void
read_text(Datum value, void *field)
{
	text *string = DatumGetTextPP(value);

	*(Slice *) field = (Slice){VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string)};
}

static void
read_string(Datum value, void *field)
{
	*(const char **) field = TextDatumGetCString(value);
}

static void
read_json(Datum value, void *field)
{
	Jsonb *json = DatumGetJsonbP(value);

	*(Slice *) field = slice_of(JsonbToCString(NULL, &json->root, (int) VARSIZE(json)));
}

static void
read_tokens(Datum value, void *field)
{
	Arguments *arguments = field;
	ArrayType *array = DatumGetArrayTypeP(value);
	size_t count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));

	arguments->null_token = array_contains_nulls(array);
	arguments->request.fields[WIRE_INPUT] =
		(Slice){ARR_DATA_PTR(array), arguments->null_token ? 0 : count * sizeof(int32)};
}

static void
read_max_tokens(Datum value, void *field)
{
	*(int32 *) field = check_integer("max_tokens", (double) DatumGetInt64(value), 1, PG_INT32_MAX);
}

static void
read_float(Datum value, void *field)
{
	*(float *) field = (float) DatumGetFloat8(value);
}

static void
read_seed(Datum value, void *field)
{
	*(uint64 *) field = (uint64) DatumGetInt64(value);
}

static void
read_on_error(Datum value, void *field)
{
	static const char *const choices[] = {"error", "null", NULL};

	*(bool *) field = check_choice("on_error", TextDatumGetCString(value), choices) == 1;
}

static void
read_options(Datum value, void *field)
{
	options_read(DatumGetJsonbP(value), option_table, field);
}

/* Can a value raise an error as its call is built, and not only once it is collected? */
typedef enum ArgumentRisk
{
	MAY_BE_WRONG,
	ANY_INPUT, /* no, unless the call has another input */
	ANY_VALUE
} ArgumentRisk;

typedef struct Argument
{
	const char *name;
	void (*read)(Datum value, void *field);
	size_t offset; /* of the field in Arguments; 0 for a reader that takes them all */
	ArgumentRisk risk;
} Argument;

static const Argument argument_table[] = {
	{"prompt", read_text, FIELD(request.fields[WIRE_INPUT]), ANY_INPUT},
	{"input", read_text, FIELD(request.fields[WIRE_INPUT]), ANY_INPUT},
	{"messages", read_json, FIELD(request.fields[WIRE_MESSAGES]), ANY_INPUT},
	{"tokens", read_tokens, 0, ANY_INPUT},
	{"model", read_string, FIELD(model)},
	{"system_prompt", read_text, FIELD(request.fields[WIRE_SYSTEM_PROMPT])},
	{"max_tokens", read_max_tokens, SAMPLING(max_tokens)},
	{"temperature", read_float, SAMPLING(temperature)},
	{"seed", read_seed, SAMPLING(seed), ANY_VALUE},
	{"on_error", read_on_error, FIELD(null_on_error)},
	{"options", read_options, 0},
};

static const Argument *
find_argument(const char *name)
{
	for (size_t i = 0; name != NULL && i < lengthof(argument_table); i++)
		if (strcmp(argument_table[i].name, name) == 0)
			return &argument_table[i];
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("the loaded library does not know argument \"%s\"", name ? name : ""),
					errhint("Restart the server after installing a new release of infer.")));
}

/* Returns the table's row for each position. */
static const Argument **
bind_arguments(Oid function, MemoryContext context)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const Argument **bound;
	Oid *types;
	char **names;
	char *modes;
	int count;
	int position = 0;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	count = get_func_arg_info(tuple, &types, &names, &modes);
	ReleaseSysCache(tuple);

	bound = MemoryContextAlloc(context, count * sizeof(Argument *));
	for (int i = 0; i < count; i++)
		if (modes == NULL || modes[i] == PROARGMODE_IN)
			bound[position++] = find_argument(names != NULL ? names[i] : NULL);
	return bound;
}

static const Argument **
bound_arguments(FmgrInfo *flinfo)
{
	/* In a set-returning function fn_extra belongs to funcapi.h. */
	if (flinfo->fn_retset)
		return bind_arguments(flinfo->fn_oid, CurrentMemoryContext);
	if (flinfo->fn_extra == NULL)
		flinfo->fn_extra = bind_arguments(flinfo->fn_oid, flinfo->fn_mcxt);
	return flinfo->fn_extra;
}

static void
forbid_both(bool both, const char *one, const char *other)
{
	if (both)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("cannot use \"%s\" together with \"%s\"", one, other)));
}

static void
check_combination(const WireRequest *request)
{
	bool raw = (request->params.flags & WIRE_RAW) != 0;
	bool messages = request->fields[WIRE_MESSAGES].data != NULL;

	forbid_both(messages && request->fields[WIRE_INPUT].data != NULL, "prompt", "messages");
	forbid_both(raw && messages, "raw", "messages");
	forbid_both(raw && request->fields[WIRE_SYSTEM_PROMPT].data != NULL, "raw", "system_prompt");
}

void
arguments_read(FunctionCallInfo fcinfo, Arguments *arguments)
{
	const Argument **bound = bound_arguments(fcinfo->flinfo);

	*arguments = (Arguments){
		.request.params.flags = settings.prefix_cache ? 0 : WIRE_NO_PREFIX_CACHE,
		.request.params.sampling = {.top_p = 1,
									.repeat_penalty = 1,
									.max_tokens = settings.max_tokens},
	};
	for (int i = 0; i < PG_NARGS(); i++)
		if (!PG_ARGISNULL(i))
			bound[i]->read(PG_GETARG_DATUM(i), (char *) arguments + bound[i]->offset);
	check_combination(&arguments->request);
}

bool
arguments_suit_any_row(const FuncExpr *call, const Bitmapset *varying)
{
	const Argument **bound = bind_arguments(call->funcid, CurrentMemoryContext);
	int inputs = 0;

	for (int i = 0; i < list_length(call->args); i++)
	{
		const Const *arg = list_nth(call->args, i);

		if (bound[i]->risk == MAY_BE_WRONG && bms_is_member(i, varying))
			return false;
		inputs += bound[i]->risk == ANY_INPUT && !(IsA(arg, Const) && arg->constisnull);
	}
	return inputs <= 1;
}
