/*
 * scope.c
 *		A template's variables.
 */
#include "text/jinja/builtin.h"
#include "text/jinja/interpreter.h"

typedef struct Binding
{
	Slice name;
	Value value;
	struct Binding *next;
} Binding;

Scope *
scope_create(Context *cx, Scope *parent)
{
	Scope *scope = jinja_alloc(cx, 1, sizeof *scope);

	if (scope != NULL)
		scope->parent = parent;
	return scope;
}

void
scope_clear(Context *cx, Scope *scope)
{
	while (scope->bindings != NULL)
	{
		Binding *binding = scope->bindings;

		scope->bindings = binding->next;
		binding->next = cx->spare_bindings;
		cx->spare_bindings = binding;
	}
}

static Binding *
find_binding(Context *cx, const Scope *scope, Slice name)
{
	for (Binding *binding = scope->bindings; binding != NULL && jinja_spend(cx, 2);
		 binding = binding->next)
		if (slice_equal(binding->name, name))
			return binding;
	return NULL;
}

void
scope_set(Context *cx, Scope *scope, Slice name, Value value)
{
	Binding *binding = find_binding(cx, scope, name);

	if (binding == NULL)
	{
		binding = cx->spare_bindings;
		if (binding != NULL)
			cx->spare_bindings = binding->next;
		else if ((binding = jinja_alloc(cx, 1, sizeof *binding)) == NULL)
			return;
		binding->name = name;
		binding->next = scope->bindings;
		scope->bindings = binding;
	}
	binding->value = value;
}

Value
scope_get(Context *cx, const Scope *scope, Slice name)
{
	const Builtin *function;

	for (; scope != NULL && jinja_spend(cx, 1); scope = scope->parent)
	{
		const Binding *binding = find_binding(cx, scope, name);

		if (binding != NULL)
			return binding->value;
	}
	function = jinja_find_function(name);
	if (function == NULL)
		return value_undefined(name);
	return (Value){.kind = VALUE_BUILTIN, .builtin = function, .receiver = NULL};
}
