/*
 * call_options.c
 *		The keys of a model function's "options".  A null leaves the default.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "pg/call/call_options.h"
#include "pg/options.h"

#define DEFAULT_THOUGHT_TOKENS 2048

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

/* Is the value "other", and not "error"? */
static bool
chooses(const Option *option, const JsonbValue *value, const char *other)
{
	const char *const choices[] = {"error", other, NULL};

	return value->type != jbvNull &&
		   check_choice(option->name, option_string(option, value), choices) == 1;
}

static void
read_on_overflow(const Option *option, const JsonbValue *value, void *field)
{
	if (chooses(option, value, "truncate"))
		*(uint32 *) field |= WIRE_TRUNCATE;
}

static void
read_on_length(const Option *option, const JsonbValue *value, void *field)
{
	if (chooses(option, value, "close"))
		*(uint32 *) field |= WIRE_CLOSE;
}

static void
read_on_error(const Option *option, const JsonbValue *value, void *field)
{
	*(bool *) field = chooses(option, value, "null");
}

static void
read_string_option(const Option *option, const JsonbValue *value, void *field)
{
	if (value->type != jbvNull)
		*(const char **) field = option_string(option, value);
}

static void
read_text_option(const Option *option, const JsonbValue *value, void *field)
{
	if (value->type != jbvNull)
		*(Slice *) field = slice_of(option_string(option, value));
}

static void
read_seed_option(const Option *option, const JsonbValue *value, void *field)
{
	if (value->type != jbvNull)
		*(uint64 *) field = option_integer(option, value);
}

static void
read_stop_strings(const Option *option, const JsonbValue *value, void *field)
{
	StringInfoData list;
	ListCell *cell;

	if (value->type == jbvNull)
		return;
	initStringInfo(&list);
	foreach (cell, option_strings(option, value, WIRE_MAX_STOP_STRINGS))
		appendBinaryStringInfo(&list, lfirst(cell), (int) strlen(lfirst(cell)) + 1);
	if (list.len > 0)
		*(Slice *) field = (Slice){list.data, list.len};
}

static void
read_thinking(const Option *option, const JsonbValue *value, void *field)
{
	if (value->type == jbvNumeric)
		*(int32 *) field = option_integer(option, value);
	else if (value->type != jbvNull && option_boolean(option, value))
		*(int32 *) field = DEFAULT_THOUGHT_TOKENS;
}

/* YYYYMMDD, or 0.  Only ISO's form is read: others depend on DateStyle, or on the clock. */
static int32
parse_date(const char *text)
{
	const char *form = "0000-00-00";
	int32 date = 0;
	int32 month;

	for (; *form != '\0'; form++, text++)
		if (*form == '0' && *text >= '0' && *text <= '9')
			date = date * 10 + *text - '0';
		else if (*form != *text)
			return 0;
	month = date / 100 % 100;
	if (*text != '\0' || date < 10000 || month < 1 || month > MONTHS_PER_YEAR || date % 100 < 1 ||
		date % 100 > day_tab[isleap(date / 10000)][month - 1])
		return 0;
	return date;
}

static void
read_date(const Option *option, const JsonbValue *value, void *field)
{
	if (value->type != jbvNull &&
		(*(int32 *) field = parse_date(option_string(option, value))) == 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("option \"%s\" must be a date written as YYYY-MM-DD", option->name),
						errhint("For today, pass jsonb_build_object('date', current_date).")));
}

#define CALL_OPTIONS \
	{"top_k", read_integer_option, SAMPLING(top_k)}, \
		{"top_p", read_float_option, SAMPLING(top_p)}, \
		{"min_p", read_float_option, SAMPLING(min_p)}, \
		{"repeat_penalty", read_float_option, SAMPLING(repeat_penalty)}, \
		{"presence_penalty", read_float_option, SAMPLING(presence_penalty)}, \
		{"frequency_penalty", read_float_option, SAMPLING(frequency_penalty)}, \
		{"stop", read_stop_strings, FIELD(request.fields[WIRE_STOP])}, \
		{"regex", read_text_option, FIELD(request.fields[WIRE_REGEX])}, \
		{"date", read_date, FIELD(request.params.date)}, \
		{"ignore_eos", read_flag_option, FIELD(request.params.flags), WIRE_IGNORE_EOS}, \
	{ \
		"on_length", read_on_length, FIELD(request.params.flags) \
	}

void
call_options_read(Datum options, void *arguments)
{
	static const Option table[] = {
		CALL_OPTIONS,
		{"raw", read_flag_option, FIELD(request.params.flags), WIRE_RAW},
		{"thinking", read_thinking, FIELD(request.params.thought_tokens)},
		{"on_overflow", read_on_overflow, FIELD(request.params.flags)},
		{"verbatim", read_verbatim_option, FIELD(verbatim)},
		{NULL},
	};

	options_read(DatumGetJsonbP(options), table, arguments);
}

void
aggregate_options_read(Datum options, void *arguments)
{
	static const Option table[] = {
		{"model", read_string_option, FIELD(model)},
		{"system_prompt", read_text_option, FIELD(request.fields[WIRE_SYSTEM_PROMPT])},
		{"max_tokens", read_integer_option, SAMPLING(max_tokens)},
		{"temperature", read_float_option, SAMPLING(temperature)},
		{"seed", read_seed_option, SAMPLING(seed)},
		{"on_error", read_on_error, FIELD(null_on_error)},
		{"chunk_tokens", read_integer_option, FIELD(chunk_tokens)},
		CALL_OPTIONS,
		{NULL},
	};

	options_read(DatumGetJsonbP(options), table, arguments);
}
