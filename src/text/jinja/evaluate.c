/*
 * evaluate.c
 *		The value of an expression.
 */
#include "text/jinja/interpreter.h"

static Value
evaluate_sequence(Context *cx, Scope *scope, const Node *node, ValueKind kind)
{
	List list = {0};

	for (const Node *item = node->items; item != NULL; item = item->next)
		list_append(cx, &list, jinja_evaluate(cx, scope, item));
	return value_of_list(kind, list);
}

static Value
evaluate_dict(Context *cx, Scope *scope, const Node *node)
{
	List dict = {0};

	for (const Node *item = node->items; item != NULL; item = item->next->next)
	{
		Value key = jinja_evaluate(cx, scope, item);

		dict_set(cx, &dict, key, jinja_evaluate(cx, scope, item->next));
	}
	return value_of_list(VALUE_DICT, dict);
}

static Value
evaluate_slice(Context *cx, Scope *scope, const Node *node, Value object)
{
	Value start = jinja_evaluate(cx, scope, node->items);
	Value stop = jinja_evaluate(cx, scope, node->items->next);

	return value_slice(cx, object, start, stop, jinja_evaluate(cx, scope, node->items->next->next));
}

static Value
evaluate_binary(Context *cx, Scope *scope, const Node *node, Value left)
{
	if (node->op != OP_AND && node->op != OP_OR)
		return value_arithmetic(cx, node->op, left, jinja_evaluate(cx, scope, node->right));
	if (value_is_true(left) == (node->op == OP_OR))
		return left;
	return jinja_evaluate(cx, scope, node->right);
}

static Value
evaluate_comparison(Context *cx, Scope *scope, const Node *node, Value left)
{
	for (const Node *link = node->items; link != NULL; link = link->next)
	{
		Value right = jinja_evaluate(cx, scope, link->right);

		if (!value_compare(cx, link->op, left, right))
			return value_bool(false);
		left = right;
	}
	return value_bool(true);
}

/* For the nodes that start from the value of their left side. */
static Value
evaluate_operation(Context *cx, Scope *scope, const Node *node)
{
	Value left = jinja_evaluate(cx, scope, node->left);

	cx->line = node->line;
	switch (node->kind)
	{
		case NODE_ATTRIBUTE:
			return value_attribute(cx, left, node->name);
		case NODE_ITEM:
			return value_item(cx, left, jinja_evaluate(cx, scope, node->right));
		case NODE_SLICE:
			return evaluate_slice(cx, scope, node, left);
		case NODE_NOT:
			return value_bool(!value_is_true(left));
		case NODE_SIGN:
			return value_is_number(left) ? value_arithmetic(cx, OP_MULTIPLY, left, node->value)
										 : value_mismatch(cx, left, "a number");
		case NODE_COMPARISON:
			return evaluate_comparison(cx, scope, node, left);
		default:
			return evaluate_binary(cx, scope, node, left);
	}
}

static Value
evaluate_node(Context *cx, Scope *scope, const Node *node)
{
	switch (node->kind)
	{
		case NODE_CONSTANT:
			return node->value;
		case NODE_NAME:
			return scope_get(cx, scope, node->name);
		case NODE_LIST:
			return evaluate_sequence(cx, scope, node, VALUE_LIST);
		case NODE_TUPLE:
			return evaluate_sequence(cx, scope, node, VALUE_TUPLE);
		case NODE_DICT:
			return evaluate_dict(cx, scope, node);
		case NODE_CALL:
		case NODE_FILTER:
		case NODE_TEST:
			return jinja_evaluate_call(cx, scope, node);
		case NODE_CONDITIONAL:
			if (value_is_true(jinja_evaluate(cx, scope, node->condition)))
				return jinja_evaluate(cx, scope, node->left);
			return node->right != NULL ? jinja_evaluate(cx, scope, node->right) : UNDEFINED;
		case NODE_BLOCK:
			return value_string(jinja_capture(cx, scope, node->body));
		default:
			return evaluate_operation(cx, scope, node);
	}
}

Value
jinja_evaluate(Context *cx, Scope *scope, const Node *node)
{
	Value value;

	if (!jinja_enter(cx))
		return UNDEFINED;
	cx->line = node->line;
	value = evaluate_node(cx, scope, node);
	jinja_leave(cx);
	return value;
}
