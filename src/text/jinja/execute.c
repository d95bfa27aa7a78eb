/*
 * execute.c
 *		Runs statements.  Each turn of a loop has variables of its own; an "if" has none.
 */
#include "text/jinja/interpreter.h"

typedef enum Flow
{
	FLOW_ON,
	FLOW_BREAK,
	FLOW_CONTINUE
} Flow;

static Flow execute_body(Context *cx, Scope *scope, const Node *body, Text *out);

static void
assign(Context *cx, Scope *scope, const Node *target, Value value)
{
	if (target->kind == NODE_NAME)
		scope_set(cx, scope, target->name, value);
	else if (target->kind == NODE_ATTRIBUTE)
	{
		Value object = jinja_evaluate(cx, scope, target->left);

		if (object.kind == VALUE_NAMESPACE)
			dict_set(cx, object.members, value_string(text_trusted(target->name)), value);
		else
			value_mismatch(cx, object, "a namespace");
	}
	else
	{
		List parts = value_items(cx, value);
		const Node *part = target->items;
		size_t i = 0;

		for (; part != NULL && i < parts.count && jinja_step(cx); part = part->next)
			assign(cx, scope, part, parts.items[i++]);
		if (part != NULL || i < parts.count)
			jinja_fail(cx, "%zu values do not fit the names to unpack them into", parts.count);
	}
}

/*
 * Whether the loop has an item at this index.  Its condition is tested no sooner than in Jinja,
 * because it may read a namespace that the body changes.
 */
static bool
loop_reaches(Context *cx, Loop *loop, size_t index)
{
	while (index >= loop->accepted.count && loop->tested < loop->source.count)
	{
		Value item = loop->source.items[loop->tested++];
		Scope *scope = scope_create(cx, loop->outer);

		if (scope == NULL)
			return false;
		assign(cx, scope, loop->statement->left, item);
		if (value_is_true(jinja_evaluate(cx, scope, loop->statement->condition)))
			list_append(cx, &loop->accepted, item);
		scope_clear(cx, scope);
	}
	return index < loop->accepted.count;
}

static int64_t
loop_length(Context *cx, Loop *loop)
{
	loop_reaches(cx, loop, SIZE_MAX);
	return (int64_t) loop->accepted.count;
}

Value
loop_attribute(Context *cx, Loop *loop, Slice name)
{
	size_t index = loop->index;

	if (slice_is(name, "first"))
		return value_bool(index == 0);
	if (slice_is(name, "last"))
		return value_bool(!loop_reaches(cx, loop, index + 1));
	if (slice_is(name, "index0") || slice_is(name, "index"))
		return value_int((int64_t) index + slice_is(name, "index"));
	if (slice_is(name, "revindex0") || slice_is(name, "revindex"))
		return value_int(loop_length(cx, loop) - (int64_t) index - slice_is(name, "revindex0"));
	if (slice_is(name, "depth0") || slice_is(name, "depth"))
		return value_int(slice_is(name, "depth"));
	if (slice_is(name, "length"))
		return value_int(loop_length(cx, loop));
	if (slice_is(name, "previtem") && index > 0)
		return loop->accepted.items[index - 1];
	if (slice_is(name, "nextitem") && loop_reaches(cx, loop, index + 1))
		return loop->accepted.items[index + 1];
	return value_undefined(name);
}

static Flow
execute_for(Context *cx, Scope *outer, const Node *node, Text *out)
{
	List source = value_items(cx, jinja_evaluate(cx, outer, node->right));
	Loop *loop = jinja_alloc(cx, 1, sizeof *loop);
	Scope *scope = scope_create(cx, outer);
	bool finished_a_turn = false;
	Flow flow = FLOW_ON;

	if (loop == NULL || scope == NULL)
		return FLOW_ON;
	*loop = (Loop){.statement = node, .outer = outer, .source = source};
	if (node->condition == NULL)
	{
		loop->accepted = source;
		loop->tested = source.count;
	}
	for (size_t i = 0; flow != FLOW_BREAK && jinja_step(cx) && loop_reaches(cx, loop, i); i++)
	{
		loop->index = i;
		scope_set(cx, scope, slice_of("loop"), (Value){.kind = VALUE_LOOP, .loop = loop});
		assign(cx, scope, node->left, loop->accepted.items[i]);
		flow = execute_body(cx, scope, node->body, out);
		finished_a_turn |= flow == FLOW_ON;
		scope_clear(cx, scope);
	}
	return finished_a_turn ? FLOW_ON : execute_body(cx, scope, node->items, out);
}

static Flow
execute_if(Context *cx, Scope *scope, const Node *node, Text *out)
{
	for (const Node *branch = node->items; branch != NULL; branch = branch->next)
		if (branch->condition == NULL ||
			value_is_true(jinja_evaluate(cx, scope, branch->condition)))
			return execute_body(cx, scope, branch->body, out);
	return FLOW_ON;
}

static Flow
execute_statement(Context *cx, Scope *scope, const Node *node, Text *out)
{
	switch (node->kind)
	{
		case NODE_PRINT:
			text_append(cx, out, value_to_text(cx, jinja_evaluate(cx, scope, node->left)));
			return FLOW_ON;
		case NODE_IF:
			return execute_if(cx, scope, node, out);
		case NODE_FOR:
			return execute_for(cx, scope, node, out);
		case NODE_SET:
			assign(cx, scope, node->left, jinja_evaluate(cx, scope, node->right));
			return FLOW_ON;
		case NODE_MACRO:
			scope_set(cx, scope, node->name,
					  (Value){.kind = VALUE_MACRO, .macro = node, .closure = scope});
			return FLOW_ON;
		default:
			return node->kind == NODE_BREAK ? FLOW_BREAK : FLOW_CONTINUE;
	}
}

static Flow
execute_body(Context *cx, Scope *scope, const Node *body, Text *out)
{
	Flow flow = FLOW_ON;

	if (body == NULL || !jinja_enter(cx))
		return flow;
	for (; body != NULL && flow == FLOW_ON && jinja_step(cx); body = body->next)
		flow = execute_statement(cx, scope, body, out);
	jinja_leave(cx);
	return flow;
}

Text
jinja_capture(Context *cx, Scope *parent, const Node *body)
{
	Scope *scope = scope_create(cx, parent);
	Text out = {0};

	if (scope == NULL)
		return out;
	execute_body(cx, scope, body, &out);
	scope_clear(cx, scope);
	return out;
}
