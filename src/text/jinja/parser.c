/*
 * parser.c
 *		Parses a template's statements.
 */
#include "text/jinja/parser.h"

static Node *parse_body(Parser *p);

Node *
parser_node(Parser *p, NodeKind kind, Node *left)
{
	Node *node = jinja_alloc(p->cx, 1, sizeof *node);

	if (node == NULL)
		node = p->scrap;
	*node = (Node){.kind = kind, .line = p->current.line, .left = left};
	return node;
}

Node *
parser_constant(Parser *p, Value value)
{
	Node *node = parser_node(p, NODE_CONSTANT, NULL);

	node->value = value;
	return node;
}

void
parser_unexpected(Parser *p, const char *wanted)
{
	Slice found = p->current.spelling;

	if (p->current.kind == LEX_END)
		jinja_syntax_error(p->cx, "expected %s, but the template ends", wanted);
	else
		jinja_syntax_error(p->cx, "expected %s, but found \"%.*s\"", wanted,
						   (int) MIN_OF(strcspn(found.data, " \n"), MIN_OF(found.len, 40)),
						   found.data);
}

void
parser_expect(Parser *p, const char *spelling)
{
	char wanted[32];

	if (parser_accept(p, spelling))
		return;
	infer_set_text(wanted, sizeof wanted, "\"%s\"", spelling);
	parser_unexpected(p, wanted);
}

Slice
parser_expect_name(Parser *p)
{
	if (!parser_at_kind(p, LEX_NAME))
		parser_unexpected(p, "a name");
	return parser_advance(p).spelling;
}

static void
expect_close(Parser *p)
{
	if (!parser_at_kind(p, LEX_CLOSE))
		parser_unexpected(p, "the end of the tag");
	parser_advance(p);
}

/* The statements from the end of this tag to the name in the tag that ends them. */
static Node *
parse_inner(Parser *p)
{
	parser_accept(p, ":");
	expect_close(p);
	return parse_body(p);
}

static Node *
parse_target(Parser *p)
{
	Node *target = parser_node(p, NODE_NAME, NULL);

	if (!parser_accept(p, "("))
		target->name = parser_expect_name(p);
	else if (jinja_enter(p->cx))
	{
		target = parse_tuple(p, parse_target);
		parser_expect(p, ")");
		jinja_leave(p->cx);
	}
	return target;
}

static void
parse_if(Parser *p, Node *node)
{
	Node **end = &node->items;
	bool is_else = false;

	do
	{
		Node *branch = parser_node(p, NODE_IF, NULL);

		if (!is_else)
			branch->condition = parse_tuple(p, parse_unconditional);
		branch->body = parse_inner(p);
		end = chain_append(end, branch);
	} while (!is_else && (parser_accept(p, "elif") || (is_else = parser_accept(p, "else"))));
	parser_expect(p, "endif");
}

static void
parse_for(Parser *p, Node *node)
{
	bool was_in_loop = p->in_loop;

	node->left = parse_tuple(p, parse_target);
	parser_expect(p, "in");
	node->right = parse_tuple(p, parse_unconditional);
	if (parser_accept(p, "if"))
		node->condition = parse_expression(p);
	if (parser_at(p, "recursive"))
		jinja_refuse(p->cx, "a recursive loop");
	p->in_loop = true;
	node->body = parse_inner(p);
	p->in_loop = was_in_loop;
	if (parser_accept(p, "else"))
		node->items = parse_inner(p);
	parser_expect(p, "endfor");
}

/* A block that becomes a value runs to its end, so no "break" can leave it. */
static Node *
parse_captured(Parser *p, bool starts_with_filter, const char *ender)
{
	bool was_in_loop = p->in_loop;
	Node *block = parser_node(p, NODE_BLOCK, NULL);
	Node *value = starts_with_filter ? parse_filter(p, block) : block;

	while (parser_accept(p, "|"))
		value = parse_filter(p, value);
	p->in_loop = false;
	block->body = parse_inner(p);
	parser_expect(p, ender);
	p->in_loop = was_in_loop;
	return value;
}

static void
parse_set(Parser *p, Node *node)
{
	node->left = parse_tuple(p, parse_target);
	if (node->left->kind == NODE_NAME && parser_accept(p, "."))
	{
		node->left = parser_node(p, NODE_ATTRIBUTE, node->left);
		node->left->name = parser_expect_name(p);
	}
	node->right = parser_accept(p, "=") ? parse_tuple(p, parse_expression)
										: parse_captured(p, false, "endset");
}

static void
parse_macro(Parser *p, Node *node)
{
	bool was_in_macro = p->in_macro;
	Node **end = &node->items;

	node->name = parser_expect_name(p);
	parser_expect(p, "(");
	for (bool is_first = true; parse_more_items(p, ")", is_first); is_first = false)
	{
		Node *parameter = parser_node(p, NODE_KEYWORD, NULL);

		parameter->name = parser_expect_name(p);
		if (parser_accept(p, "="))
			parameter->left = parse_expression(p);
		end = chain_append(end, parameter);
	}
	p->in_macro = true;
	node->left = parse_captured(p, false, "endmacro");
	p->in_macro = was_in_macro;
}

static void
parse_filter_block(Parser *p, Node *node)
{
	node->left = parse_captured(p, true, "endfilter");
}

/* Hugging Face marks the assistant's text with this, for training. */
static void
parse_generation(Parser *p, Node *node)
{
	node->left = parse_captured(p, false, "endgeneration");
}

static void
parse_jump(Parser *p, Node *node)
{
	if (!p->in_loop)
		jinja_syntax_error(p->cx, "\"%s\" is not directly in a loop",
						   node->kind == NODE_BREAK ? "break" : "continue");
}

static Node *
parse_statement(Parser *p)
{
	static const struct
	{
		const char *name;
		NodeKind kind;
		void (*parse)(Parser *p, Node *node);
	} statements[] = {
		{"if", NODE_IF, parse_if},
		{"for", NODE_FOR, parse_for},
		{"set", NODE_SET, parse_set},
		{"macro", NODE_MACRO, parse_macro},
		{"filter", NODE_PRINT, parse_filter_block},
		{"generation", NODE_PRINT, parse_generation},
		{"break", NODE_BREAK, parse_jump},
		{"continue", NODE_CONTINUE, parse_jump},
	};

	for (size_t i = 0; i < COUNT_OF(statements); i++)
		if (parser_accept(p, statements[i].name))
		{
			Node *node = parser_node(p, statements[i].kind, NULL);

			statements[i].parse(p, node);
			return node;
		}
	if (parser_at_kind(p, LEX_NAME))
		jinja_refuse(p->cx, "tag \"%.*s\"", SLICE_ARGS(p->current.spelling));
	parser_unexpected(p, "the name of a tag");
	return p->scrap;
}

static bool
at_end_of_body(const Parser *p)
{
	return parser_at(p, "else") || parser_at(p, "elif") ||
		   (parser_at_kind(p, LEX_NAME) && slice_starts_with(p->current.spelling, slice_of("end")));
}

static Node *
parse_body(Parser *p)
{
	Node *first = NULL;
	Node **end = &first;

	if (!jinja_enter(p->cx))
		return NULL;
	while (!parser_at_kind(p, LEX_END))
	{
		Lexeme opener = parser_advance(p);

		if (opener.kind == LEX_TEXT)
		{
			if (value_is_true(opener.value))
				end =
					chain_append(end, parser_node(p, NODE_PRINT, parser_constant(p, opener.value)));
			continue;
		}
		if (opener.kind == LEX_OPEN_PRINT)
			end = chain_append(end, parser_node(p, NODE_PRINT, parse_tuple(p, parse_expression)));
		else if (at_end_of_body(p))
			break;
		else
			end = chain_append(end, parse_statement(p));
		expect_close(p);
	}
	jinja_leave(p->cx);
	return first;
}

const Node *
jinja_parse(Context *cx, Slice source)
{
	Parser p = {.cx = cx, .scrap = jinja_alloc(cx, 1, sizeof(Node))};
	Node *root;

	if (p.scrap == NULL)
		return NULL;
	lexer_start(&p.lexer, cx, source);
	parser_advance(&p);
	parser_advance(&p);
	root = parser_node(&p, NODE_BLOCK, NULL);
	root->body = parse_body(&p);
	if (!parser_at_kind(&p, LEX_END))
		parser_unexpected(&p, "a tag that starts something");
	return cx->failed ? NULL : root;
}
