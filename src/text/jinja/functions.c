/*
 * functions.c
 *		The global functions: Jinja's, and the two that Hugging Face adds.
 */
#include <time.h>

#include "text/jinja/builtin.h"

#define MAX_RANGE 100000 /* as in Jinja's sandbox */
#define MAX_DATE_FORMAT 128

static Value
function_range(Context *cx, const Call *call)
{
	bool has_start = call->args[1].kind != VALUE_UNDEFINED;
	int64_t at = has_start ? value_expect_int(cx, call->args[0]) : 0;
	int64_t stop = value_expect_int(cx, call->args[has_start]);
	int64_t step = call->args[2].kind != VALUE_UNDEFINED ? value_expect_int(cx, call->args[2]) : 1;
	List list = {0};

	if (step == 0)
		return jinja_fail(cx, "a range has a step of zero");
	while ((step > 0 ? at < stop : at > stop) && !cx->failed)
	{
		if (list.count == MAX_RANGE)
			jinja_set_error(cx, INFER_ERR_LIMIT, "makes a range of more than %d items", MAX_RANGE);
		list_append(cx, &list, value_int(at));
		if (__builtin_add_overflow(at, step, &at))
			break;
	}
	return value_of_list(VALUE_LIST, list);
}

static Value
function_dict(Context *cx, const Call *call)
{
	List dict = {0};

	for (int i = 0; i < call->rest.count; i++)
	{
		const Argument *argument = &call->rest.items[i];
		const Value *given = &argument->value;

		if (argument->keyword.len > 0)
			dict_set(cx, &dict, value_string(text_trusted(argument->keyword)), *given);
		else if (given->kind != VALUE_DICT)
			return jinja_refuse(cx, "%s to fill a dict", value_kind_name(*given));
		else
			for (size_t k = 0; k < given->list.count; k += 2)
				dict_set(cx, &dict, given->list.items[k], given->list.items[k + 1]);
	}
	return value_of_list(VALUE_DICT, dict);
}

static Value
function_namespace(Context *cx, const Call *call)
{
	Value dict = function_dict(cx, call);
	List *members = jinja_alloc(cx, 1, sizeof *members);

	if (members == NULL)
		return UNDEFINED;
	*members = dict.list;
	return (Value){.kind = VALUE_NAMESPACE, .members = members};
}

static Value
function_raise_exception(Context *cx, const Call *call)
{
	Slice reason = value_to_text(cx, call->args[0]).bytes;

	if (!cx->failed)
	{
		infer_fail(cx->err, INFER_ERR_INVALID_INPUT, "chat template refuses this conversation");
		if (reason.len > 0)
			infer_detail(cx->err, "%.*s", (int) MIN_OF(reason.len, sizeof cx->err->detail),
						 reason.data);
	}
	cx->failed = true;
	return UNDEFINED;
}

/* Conversions that could depend on the time zone are refused. */
static Value
function_strftime_now(Context *cx, const Call *call)
{
	Slice given = value_expect_text(cx, call->args[0]).bytes;
	char format[MAX_DATE_FORMAT + 1] = {0};
	char date[MAX_DATE_FORMAT * 16];
	Text text = {0};

	if (given.len > MAX_DATE_FORMAT)
		return jinja_refuse(cx, "a date format of more than %d bytes", MAX_DATE_FORMAT);
	infer_set_text(format, sizeof format, "%.*s", (int) given.len, given.len ? given.data : "");
	for (const char *at = format; (at = strchr(at, '%')) != NULL; at++)
	{
		at += 1 + (at[1] == '-');
		if (*at == '\0' || strchr("aAbBcdDeFHIjmMpRSTuwxXyY%", *at) == NULL)
			return jinja_refuse(cx, "date format \"%s\"", format);
	}
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	text_append_copy(cx, &text, (Slice){date, strftime(date, sizeof date, format, &cx->today)},
					 false);
#pragma GCC diagnostic pop
	return value_string(text);
}

const Builtin *
jinja_find_function(Slice name)
{
	static const Builtin functions[] = {
		{"dict", function_dict, .takes_rest = true},
		{"namespace", function_namespace, .takes_rest = true},
		{"raise_exception", function_raise_exception, {"message"}, .required = 1},
		{"range", function_range, {"start", "stop", "step"}, .required = 1},
		{"strftime_now", function_strftime_now, {"format"}, .required = 1},
		{0},
	};

	return builtin_find(functions, name);
}
