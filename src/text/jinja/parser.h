/*
 * parser.h
 *		What the parsers of statements and of expressions share.
 *
 * After a failure the source seems to have ended, and every new node is the same scrap one, so the
 * parsers unwind without checking.
 */
#ifndef INFER_JINJA_PARSER_H
#define INFER_JINJA_PARSER_H

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

typedef struct Parser
{
	Context *cx;
	Lexer lexer;
	Lexeme current;
	Lexeme next;
	bool in_loop;
	bool in_macro;
	Node *scrap;
} Parser;

static inline bool
parser_at_kind(const Parser *p, LexemeKind kind)
{
	return (p->cx->failed ? LEX_END : p->current.kind) == kind;
}

static inline bool
lexeme_is(const Lexeme *lexeme, const char *spelling)
{
	return (lexeme->kind == LEX_NAME || lexeme->kind == LEX_SYMBOL) &&
		   slice_is(lexeme->spelling, spelling);
}

static inline bool
parser_at(const Parser *p, const char *spelling)
{
	return !p->cx->failed && lexeme_is(&p->current, spelling);
}

/* Returns the lexeme that it steps over. */
static inline Lexeme
parser_advance(Parser *p)
{
	Lexeme passed = p->current;

	p->current = p->next;
	p->next = lexer_next(&p->lexer);
	p->cx->line = p->current.line;
	return passed;
}

static inline bool
parser_accept(Parser *p, const char *spelling)
{
	if (!parser_at(p, spelling))
		return false;
	parser_advance(p);
	return true;
}

/* Hangs a node on the end of a chain, and returns the new end. */
static inline Node **
chain_append(Node **end, Node *node)
{
	*end = node;
	return &node->next;
}

/* parser.c */
extern Node *parser_node(Parser *p, NodeKind kind, Node *left);
extern Node *parser_constant(Parser *p, Value value);
extern void parser_unexpected(Parser *p, const char *wanted);
extern void parser_expect(Parser *p, const char *spelling);
extern Slice parser_expect_name(Parser *p);

/* parse_expression.c */
typedef Node *(*ParseFunction)(Parser *p);

extern Node *parse_expression(Parser *p);
/* An expression that stops before "if". */
extern Node *parse_unconditional(Parser *p);
/* One item, or a tuple if there is a comma. */
extern Node *parse_tuple(Parser *p, ParseFunction parse_item);
/* Starts at the name of the filter. */
extern Node *parse_filter(Parser *p, Node *operand);
/* Whether a list in brackets has another item.  Steps over commas and the closing bracket. */
extern bool parse_more_items(Parser *p, const char *closer, bool is_first);

#endif
