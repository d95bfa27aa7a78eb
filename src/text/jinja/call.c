/*
 * call.c
 *		Matches arguments to parameters, and calls macros and builtins.
 */
#include "text/jinja/builtin.h"
#include "text/jinja/interpreter.h"

const Builtin *
builtin_find(const Builtin *table, Slice name)
{
	for (; table->name != NULL && name.len > 0; table++)
		if (table->name[0] == name.data[0] && slice_is(name, table->name))
			return table;
	return NULL;
}

/* The argument for a parameter, or NULL. */
static const Argument *
find_argument(Arguments arguments, int position, Slice name)
{
	for (int i = 0; i < arguments.count; i++)
	{
		const Argument *argument = &arguments.items[i];

		if (argument->keyword.len == 0 ? i == position : slice_equal(argument->keyword, name))
			return argument;
	}
	return NULL;
}

Value
builtin_call(Context *cx, const Builtin *builtin, Value self, Arguments arguments)
{
	Call call = {.self = self, .variant = builtin->variant};
	int taken = 0;

	for (int i = 0; i < MAX_PARAMETERS && builtin->parameters[i] != NULL; i++)
	{
		const Argument *argument = find_argument(arguments, i, slice_of(builtin->parameters[i]));

		if (argument == NULL && i < builtin->required)
			return jinja_fail(cx, "\"%s\" needs argument \"%s\"", builtin->name,
							  builtin->parameters[i]);
		if (argument != NULL)
			call.args[i] = argument->value;
		taken += argument != NULL;
	}
	if (taken < arguments.count && !builtin->takes_rest)
		return jinja_refuse(cx, "\"%s\" with these arguments", builtin->name);
	call.rest = (Arguments){arguments.items + taken, arguments.count - taken};
	return jinja_spend(cx, 2 * (size_t) STEP_COST) ? builtin->run(cx, &call) : UNDEFINED;
}

Value
builtin_apply(Context *cx, const Builtin *builtin, const char *what, Slice name, Value self,
			  Arguments arguments)
{
	Value result;

	if (builtin == NULL)
		return jinja_refuse(cx, "%s \"%.*s\"", what, SLICE_ARGS(name));
	if (!jinja_enter(cx))
		return UNDEFINED;
	result = builtin_call(cx, builtin, self, arguments);
	jinja_leave(cx);
	return result;
}

static Value
call_macro(Context *cx, Value macro, Arguments arguments)
{
	Scope *scope = scope_create(cx, macro.closure);
	int position = 0;
	int taken = 0;
	Value result;

	if (scope == NULL)
		return UNDEFINED;
	for (const Node *parameter = macro.macro->items; parameter != NULL && jinja_step(cx);
		 parameter = parameter->next)
	{
		const Argument *argument = find_argument(arguments, position++, parameter->name);

		taken += argument != NULL;
		scope_set(cx, scope, parameter->name,
				  argument != NULL			? argument->value
				  : parameter->left != NULL ? jinja_evaluate(cx, scope, parameter->left)
											: value_undefined(parameter->name));
	}
	if (taken < arguments.count)
		return jinja_fail(cx, "macro \"%.*s\" does not take these arguments",
						  SLICE_ARGS(macro.macro->name));
	result = jinja_evaluate(cx, scope, macro.macro->left);
	scope_clear(cx, scope);
	return result;
}

static Value
call_value(Context *cx, Value callee, Arguments arguments)
{
	if (callee.kind == VALUE_MACRO)
		return call_macro(cx, callee, arguments);
	if (callee.kind == VALUE_BUILTIN)
		return builtin_call(cx, callee.builtin, callee.receiver ? *callee.receiver : UNDEFINED,
							arguments);
	return value_mismatch(cx, callee, "something to call");
}

/*
 * A method that no kind of value has is the template's fault.  One that this value lacks, such as
 * "strip" on a content that is null, is the conversation's.
 */
static void
refuse_if_unknown(Context *cx, const Node *callee)
{
	if (callee->kind == NODE_NAME)
		jinja_refuse(cx, "function \"%.*s\"", SLICE_ARGS(callee->name));
	if (callee->kind != NODE_ATTRIBUTE)
		return;
	for (ValueKind kind = VALUE_UNDEFINED; kind <= VALUE_BUILTIN; kind++)
		if (jinja_find_method(kind, callee->name) != NULL)
			return;
	jinja_refuse(cx, "method \"%.*s\"", SLICE_ARGS(callee->name));
}

Value
jinja_evaluate_call(Context *cx, Scope *scope, const Node *node)
{
	Value left = jinja_evaluate(cx, scope, node->left);
	Argument items[MAX_ARGUMENTS];
	Arguments arguments = {items, 0};

	for (const Node *item = node->items; item != NULL; item = item->next)
		items[arguments.count++] =
			item->kind == NODE_KEYWORD
				? (Argument){item->name, jinja_evaluate(cx, scope, item->left)}
				: (Argument){.value = jinja_evaluate(cx, scope, item)};
	cx->line = node->line;
	if (node->kind != NODE_CALL)
		return builtin_apply(cx, node->builtin, node->kind == NODE_TEST ? "test" : "filter",
							 node->name, left, arguments);
	if (left.kind == VALUE_UNDEFINED)
		refuse_if_unknown(cx, node->left);
	return call_value(cx, left, arguments);
}
