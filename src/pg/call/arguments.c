/*
 * arguments.c
 *		Reads a model function's SQL arguments into a request.
 *
 * An argument is known by its name in pg_proc, not by its position.  So a function takes whichever
 * rows of argument_table its declaration names, and a new library serves an older declaration.
 * A NULL argument and a null option both leave the default.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "pg/call/arguments.h"
#include "pg/call/call_options.h"
#include "pg/call/call_site.h"
#include "pg/compat.h"
#include "pg/options.h"
#include "pg/settings.h"
#include "pg/typed/schema.h"

/* Reading labels takes many times their size in memory. */
#define MAX_LABELS_BYTES (2 << 20)
/* Enough of a text that is too long for an error to quote. */
#define START_BYTES 1024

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

static void *
prepare_examples(const TypedValue *value)
{
	return value->datum.isnull
			   ? NULL
			   : DatumGetCString(DirectFunctionCall1(jsonb_out, value->datum.value));
}

static void
read_examples(Datum prepared, void *field)
{
	*(Slice *) field = slice_of(DatumGetCString(prepared));
}

static void *
prepare_schema(const TypedValue *value)
{
	return value->polymorphic ? schema_of_type(value->type, value->typmod)
							  : schema_of_text(value->datum, value->type);
}

static void
read_schema(Datum prepared, void *field)
{
	Arguments *arguments = field;

	arguments->schema = (Schema *) DatumGetPointer(prepared);
	arguments->request.fields[WIRE_SCHEMA] = arguments->schema->text;
}

static void *
prepare_labels(const TypedValue *value)
{
	return labels_read(value->datum, value->type);
}

static void
read_labels(Datum prepared, void *field)
{
	Arguments *arguments = field;

	arguments->labels = (const Labels *) DatumGetPointer(prepared);
	arguments->request.fields[WIRE_LABELS] = slice_of(arguments->labels->json);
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
	int max_bytes; /* if set, a longer value is an error and is never read */
	/* If set, it sees a NULL too, and "read" gets its result unless that is NULL. */
	Prepare prepare;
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
	{"options", call_options_read, 0},
	{"aggregate_options", aggregate_options_read, 0},
	{"instruction", read_text, FIELD(request.fields[WIRE_INSTRUCTION]), ANY_VALUE},
	{"condition", read_text, FIELD(request.fields[WIRE_INSTRUCTION]), ANY_VALUE},
	{"examples", read_examples, FIELD(request.fields[WIRE_EXAMPLES]), MAY_BE_WRONG,
	 WIRE_MAX_REQUEST_BYTES, prepare_examples},
	{"schema", read_schema, 0, MAY_BE_WRONG, WIRE_MAX_SCHEMA_BYTES, prepare_schema},
	{"labels", read_labels, 0, MAY_BE_WRONG, MAX_LABELS_BYTES, prepare_labels},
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
	forbid_both(raw && request->fields[WIRE_EXAMPLES].data != NULL, "raw", "examples");
	forbid_both(raw && request->params.thought_tokens > 0, "raw", "thinking");
}

static void
require_applicable(bool given, bool applies, const char *option)
{
	if (given && !applies)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("option \"%s\" does not apply to this function", option)));
}

static void
refuse_null_schema(bool of_items)
{
	ereport(
		ERROR,
		(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("\"schema\" must not be null"),
		 of_items
			 ? errhint("Give a JSON Schema or NULL::some_type. For a list of strings, use "
					   "infer_extract(input, NULL::text[]).")
			 : errhint("Give a JSON Schema. infer_extract also takes NULL::some_type, but text, "
					   "json and jsonb only as fields of a composite type.")));
}

void
arguments_check(const Arguments *arguments, bool gives_document)
{
	const WireRequest *request = &arguments->request;
	uint32 kind = request->params.kind;

	if (gives_document && arguments->schema == NULL)
		refuse_null_schema((request->params.flags & WIRE_ITEMS) != 0);
	check_combination(request);
	require_applicable(verbatim_is_on(&arguments->verbatim), gives_document, "verbatim");
	require_applicable(request->fields[WIRE_REGEX].data != NULL,
					   !wire_kind_chooses(kind) && kind != WIRE_EMBED, "regex");
	require_applicable(request->params.thought_tokens > 0,
					   wire_kind_generates(kind) || kind == WIRE_RENDER, "thinking");
	require_applicable((request->params.flags & WIRE_RAW) != 0,
					   kind == WIRE_GENERATE || kind == WIRE_RENDER, "raw");
	if (gives_document)
		verbatim_check_fields(&arguments->verbatim, arguments->schema);
}

Arguments
arguments_default(void)
{
	return (Arguments){
		.request.params.flags = (settings.prefix_cache ? 0 : WIRE_NO_PREFIX_CACHE) |
								(settings.speculation ? WIRE_SPECULATE : 0),
		.request.params.sampling = {.top_p = 1,
									.repeat_penalty = 1,
									.max_tokens = settings.max_tokens},
	};
}

/* A number that is stored in 8 bytes can have 131,072 digits.  The count stops past "most". */
static size_t
printed_digits(Jsonb *json, size_t most)
{
	JsonbIterator *iterator = JsonbIteratorInit(&json->root);
	JsonbIteratorToken token;
	JsonbValue item;
	size_t count = 0;

	while (count <= most && (token = JsonbIteratorNext(&iterator, &item, false)) != WJB_DONE)
		if ((token == WJB_VALUE || token == WJB_ELEM) && item.type == jbvNumeric)
		{
			char *text = DatumGetCString(
				DirectFunctionCall1(numeric_out, NumericGetDatum(item.val.numeric)));

			count += strlen(text);
			pfree(text);
		}
	return count;
}

/* Its size as it is stored or, if that is the first to be more than "most", as text. */
static size_t
bytes_of(Datum value, Oid type, size_t most)
{
	size_t stored = toast_raw_datum_size(value) - VARHDRSZ;
	size_t printed =
		type == JSONBOID && stored <= most ? printed_digits(DatumGetJsonbP(value), most) : 0;

	return Max(stored, printed);
}

/* An input that is too long fails only its row, and later.  Until then, a short one stands in. */
static Datum
shorten_input(Datum value, const Parameter *parameter, Arguments *arguments)
{
	const Argument *argument = parameter->argument;
	size_t bytes = argument->read == read_text || argument->read == read_json
					   ? bytes_of(value, parameter->type, WIRE_MAX_REQUEST_BYTES)
					   : 0;

	if (bytes <= WIRE_MAX_REQUEST_BYTES)
		return value;
	if (argument->read == read_json)
	{
		arguments->unread_bytes += bytes;
		return DirectFunctionCall1(jsonb_in, CStringGetDatum("[\"...\"]"));
	}
	arguments->unread_bytes += bytes - START_BYTES;
	return PointerGetDatum(PG_DETOAST_DATUM_SLICE(value, 0, START_BYTES));
}

static void
read_argument(FunctionCallInfo fcinfo, int position, const Parameter *parameter,
			  Arguments *arguments)
{
	const Argument *argument = parameter->argument;
	NullableDatum value = fcinfo->args[position];

	if (argument->max_bytes > 0 && !value.isnull && !IsPolymorphicType(parameter->type))
		check_bytes(argument->name, bytes_of(value.value, parameter->type, argument->max_bytes),
					argument->max_bytes, "Shorten it, or divide the work among several calls.");
	if (argument->prepare != NULL)
	{
		void *prepared = call_site_prepare(fcinfo, position, argument->prepare);

		value = (NullableDatum){PointerGetDatum(prepared), prepared == NULL};
	}
	if (!value.isnull)
		argument->read(shorten_input(value.value, parameter, arguments),
					   (char *) arguments + argument->offset);
}

void
arguments_read(FunctionCallInfo fcinfo, Arguments *arguments)
{
	CallSite *site = call_site(fcinfo->flinfo);

	*arguments = arguments_default();
	for (int i = 0; i < PG_NARGS(); i++)
	{
		Parameter *parameter = &site->parameters[i];

		if (parameter->argument == NULL)
			parameter->argument = find_argument(parameter->name);
		read_argument(fcinfo, i, parameter, arguments);
	}
}

bool
arguments_suit_any_row(const FuncExpr *call, const Bitmapset *varying)
{
	const CallSite *site = call_site_create(call->funcid, CurrentMemoryContext);
	int inputs = 0;

	for (int i = 0; i < list_length(call->args); i++)
	{
		const Const *arg = list_nth(call->args, i);
		ArgumentRisk risk = find_argument(site->parameters[i].name)->risk;

		if (risk == MAY_BE_WRONG && bms_is_member(i, varying))
			return false;
		inputs += risk == ANY_INPUT && !(IsA(arg, Const) && arg->constisnull);
	}
	return inputs <= 1;
}
