/*
 * parse_expression.c
 *		Parses expressions, with Jinja's precedence, which is not quite Python's.
 */
#include "text/jinja/builtin.h"
#include "text/jinja/parser.h"

/* From the loosest to the tightest.  Filters and tests bind tighter still. */
typedef enum Precedence
{
	BINDS_OR,
	BINDS_AND,
	BINDS_NOT,
	BINDS_COMPARISON,
	BINDS_SUM,
	BINDS_CONCATENATION,
	BINDS_PRODUCT,
	BINDS_POWER,
	BINDS_UNARY
} Precedence;

static const struct
{
	const char *spelling;
	Precedence precedence;
	Operator op;
} operators[] = {
	{"or", BINDS_OR, OP_OR},
	{"and", BINDS_AND, OP_AND},
	{"==", BINDS_COMPARISON, OP_EQUAL},
	{"!=", BINDS_COMPARISON, OP_NOT_EQUAL},
	{"<", BINDS_COMPARISON, OP_LESS},
	{"<=", BINDS_COMPARISON, OP_LESS_EQUAL},
	{">", BINDS_COMPARISON, OP_GREATER},
	{">=", BINDS_COMPARISON, OP_GREATER_EQUAL},
	{"in", BINDS_COMPARISON, OP_IN},
	{"not", BINDS_COMPARISON, OP_NOT_IN},
	{"+", BINDS_SUM, OP_ADD},
	{"-", BINDS_SUM, OP_SUBTRACT},
	{"~", BINDS_CONCATENATION, OP_CONCATENATE},
	{"*", BINDS_PRODUCT, OP_MULTIPLY},
	{"/", BINDS_PRODUCT, OP_DIVIDE},
	{"//", BINDS_PRODUCT, OP_FLOOR_DIVIDE},
	{"%", BINDS_PRODUCT, OP_MODULO},
	{"**", BINDS_POWER, OP_POWER},
};

/* Every way in which the grammar refers to itself passes through here. */
static Node *
parse_nested(Parser *p, ParseFunction parse)
{
	Node *node;

	if (!jinja_enter(p->cx))
		return p->scrap;
	node = parse(p);
	jinja_leave(p->cx);
	return node;
}

bool
parse_more_items(Parser *p, const char *closer, bool is_first)
{
	if (is_first || parser_accept(p, ","))
		return !parser_accept(p, closer) && !p->cx->failed;
	parser_expect(p, closer);
	return false;
}

Node *
parse_tuple(Parser *p, ParseFunction parse_item)
{
	Node *first = parse_item(p);
	Node *tuple;
	Node **end;

	if (!parser_at(p, ","))
		return first;
	tuple = parser_node(p, NODE_TUPLE, NULL);
	end = chain_append(&tuple->items, first);
	while (parser_accept(p, ",") && !parser_at(p, ")") && !parser_at_kind(p, LEX_CLOSE))
		end = chain_append(end, parse_item(p));
	return tuple;
}

static Node *
parse_display(Parser *p, NodeKind kind, const char *closer)
{
	Node *node = parser_node(p, kind, NULL);
	Node **end = &node->items;

	for (bool is_first = true; parse_more_items(p, closer, is_first); is_first = false)
	{
		end = chain_append(end, parse_expression(p));
		if (kind == NODE_DICT)
		{
			parser_expect(p, ":");
			end = chain_append(end, parse_expression(p));
		}
	}
	return node;
}

static Node *
parse_constant(Parser *p)
{
	Value value = parser_advance(p).value;

	while (value.kind == VALUE_STRING && parser_at_kind(p, LEX_CONSTANT) &&
		   p->current.value.kind == VALUE_STRING)
		text_append(p->cx, &value.text, parser_advance(p).value.text);
	if (value.kind != VALUE_STRING)
		return parser_constant(p, value);
	/* Without its store, the string cannot be grown in place by a rendering. */
	return parser_constant(p, value_string(text_trusted(value.text.bytes)));
}

static Node *
parse_name(Parser *p)
{
	Node *node;

	if (parser_accept(p, "true") || parser_accept(p, "True"))
		return parser_constant(p, value_bool(true));
	if (parser_accept(p, "false") || parser_accept(p, "False"))
		return parser_constant(p, value_bool(false));
	if (parser_accept(p, "none") || parser_accept(p, "None"))
		return parser_constant(p, NONE);
	if (p->in_macro && (parser_at(p, "varargs") || parser_at(p, "kwargs")))
		jinja_refuse(p->cx, "\"%.*s\" in a macro", SLICE_ARGS(p->current.spelling));
	node = parser_node(p, NODE_NAME, NULL);
	node->name = parser_advance(p).spelling;
	return node;
}

static Node *
parse_primary(Parser *p)
{
	Node *node;

	if (parser_at_kind(p, LEX_NAME))
		return parse_name(p);
	if (parser_at_kind(p, LEX_CONSTANT))
		return parse_constant(p);
	if (parser_accept(p, "["))
		return parse_display(p, NODE_LIST, "]");
	if (parser_accept(p, "{"))
		return parse_display(p, NODE_DICT, "}");
	if (!parser_accept(p, "("))
		parser_unexpected(p, "an expression");
	node = parser_at(p, ")") ? parser_node(p, NODE_TUPLE, NULL) : parse_tuple(p, parse_expression);
	parser_expect(p, ")");
	return node;
}

/* Starts after the parenthesis. */
static Node *
parse_arguments(Parser *p, Node *call)
{
	Node **end = &call->items;
	bool seen_keyword = false;

	for (int count = 0; parse_more_items(p, ")", count == 0); count++)
	{
		Node *keyword;

		if (parser_at(p, "*") || parser_at(p, "**"))
			jinja_refuse(p->cx, "\"%.*s\" before an argument", SLICE_ARGS(p->current.spelling));
		if (count == MAX_ARGUMENTS)
			jinja_set_error(p->cx, INFER_ERR_LIMIT, "passes more than %d arguments", count);
		if (!seen_keyword && !lexeme_is(&p->next, "="))
		{
			end = chain_append(end, parse_expression(p));
			continue;
		}
		seen_keyword = true;
		keyword = parser_node(p, NODE_KEYWORD, NULL);
		keyword->name = parser_expect_name(p);
		parser_expect(p, "=");
		keyword->left = parse_expression(p);
		end = chain_append(end, keyword);
	}
	return call;
}

static Node *
parse_slice_part(Parser *p)
{
	return parser_at(p, ":") || parser_at(p, "]") ? parser_constant(p, NONE) : parse_expression(p);
}

static Node *
parse_subscript(Parser *p, Node *object)
{
	Node *node = parser_node(p, NODE_ITEM, object);
	Node *first = parser_at(p, ":") ? parser_constant(p, NONE) : parse_expression(p);

	if (parser_accept(p, ":"))
	{
		Node **end = chain_append(&node->items, first);

		node->kind = NODE_SLICE;
		end = chain_append(end, parse_slice_part(p));
		chain_append(end, parser_accept(p, ":") ? parse_slice_part(p) : parser_constant(p, NONE));
	}
	else
		node->right = first;
	parser_expect(p, "]");
	return node;
}

static Node *
parse_member(Parser *p, Node *object)
{
	bool is_index = parser_at_kind(p, LEX_CONSTANT) && p->current.value.kind == VALUE_INT;
	Node *node = parser_node(p, is_index ? NODE_ITEM : NODE_ATTRIBUTE, object);

	if (is_index)
		node->right = parse_constant(p);
	else
		node->name = parser_expect_name(p);
	return node;
}

static Node *
parse_postfix(Parser *p)
{
	for (Node *node = parse_primary(p);;)
		if (parser_accept(p, "."))
			node = parse_member(p, node);
		else if (parser_accept(p, "["))
			node = parse_subscript(p, node);
		else if (parser_accept(p, "("))
			node = parse_arguments(p, parser_node(p, NODE_CALL, node));
		else
			return node;
}

/* An unknown filter or test fails only when it is reached: many lie in branches for tools. */
Node *
parse_filter(Parser *p, Node *operand)
{
	Node *node = parser_node(p, NODE_FILTER, operand);

	node->name = parser_expect_name(p);
	node->builtin = jinja_find_filter(node->name);
	return parser_accept(p, "(") ? parse_arguments(p, node) : node;
}

/* As in "x is divisibleby 3". */
static bool
at_bare_argument(const Parser *p)
{
	if (parser_at_kind(p, LEX_NAME))
		return !parser_at(p, "else") && !parser_at(p, "or") && !parser_at(p, "and");
	return parser_at_kind(p, LEX_CONSTANT) || parser_at(p, "[") || parser_at(p, "{");
}

static Node *
parse_test(Parser *p, Node *operand)
{
	bool negated = parser_accept(p, "not");
	Node *node = parser_node(p, NODE_TEST, operand);

	node->name = parser_expect_name(p);
	node->builtin = jinja_find_test(node->name);
	if (parser_accept(p, "("))
		parse_arguments(p, node);
	else if (at_bare_argument(p))
		node->items = parse_postfix(p);
	return negated ? parser_node(p, NODE_NOT, node) : node;
}

/* A sign is a multiplication, which unlike a subtraction gives -0.0. */
static Node *
parse_signed(Parser *p)
{
	int sign = parser_accept(p, "-") ? -1 : parser_accept(p, "+") ? 1 : 0;
	Node *node;

	if (sign == 0)
		return parse_postfix(p);
	node = parser_node(p, NODE_SIGN, parse_nested(p, parse_signed));
	node->value = value_int(sign);
	return node;
}

static Node *
parse_filtered(Parser *p)
{
	for (Node *node = parse_signed(p);;)
		if (parser_accept(p, "|"))
			node = parse_filter(p, node);
		else if (parser_accept(p, "is"))
			node = parse_test(p, node);
		else
			return node;
}

static bool
accept_operator(Parser *p, Precedence precedence, Operator *op)
{
	for (size_t i = 0; i < COUNT_OF(operators); i++)
		if (operators[i].precedence == precedence && parser_accept(p, operators[i].spelling))
		{
			*op = operators[i].op;
			if (*op == OP_NOT_IN)
				parser_expect(p, "in");
			return true;
		}
	return false;
}

static Node *parse_negation(Parser *p);

static Node *
parse_binary(Parser *p, Precedence precedence)
{
	Node **comparisons = NULL;
	Node *node;
	Operator op;

	if (precedence == BINDS_UNARY)
		return parse_filtered(p);
	if (precedence == BINDS_NOT)
		return parse_negation(p);
	node = parse_binary(p, precedence + 1);
	while (accept_operator(p, precedence, &op))
	{
		Node *binary = parser_node(p, NODE_BINARY, NULL);

		binary->op = op;
		binary->right = parse_binary(p, precedence + 1);
		if (precedence != BINDS_COMPARISON)
		{
			binary->left = node;
			node = binary;
			continue;
		}
		if (comparisons == NULL)
		{
			node = parser_node(p, NODE_COMPARISON, node);
			comparisons = &node->items;
		}
		comparisons = chain_append(comparisons, binary);
	}
	return node;
}

static Node *
parse_negation(Parser *p)
{
	if (parser_accept(p, "not"))
		return parser_node(p, NODE_NOT, parse_nested(p, parse_negation));
	return parse_binary(p, BINDS_COMPARISON);
}

Node *
parse_unconditional(Parser *p)
{
	return parse_binary(p, BINDS_OR);
}

static Node *
parse_conditional(Parser *p)
{
	Node *node = parse_unconditional(p);

	while (parser_accept(p, "if"))
	{
		node = parser_node(p, NODE_CONDITIONAL, node);
		node->condition = parse_unconditional(p);
		if (parser_accept(p, "else"))
			node->right = parse_expression(p);
	}
	return node;
}

Node *
parse_expression(Parser *p)
{
	return parse_nested(p, parse_conditional);
}
