/*
 * syntax.h
 *		A parsed template.  Rendering never changes it.
 */
#ifndef INFER_JINJA_SYNTAX_H
#define INFER_JINJA_SYNTAX_H

#include "text/jinja/value.h"

/* Beside each kind are the fields that it uses; brackets mark those that may be NULL. */
typedef enum NodeKind
{
	NODE_CONSTANT,	  /* value */
	NODE_NAME,		  /* name */
	NODE_LIST,		  /* items */
	NODE_TUPLE,		  /* items */
	NODE_DICT,		  /* items: each key, then its value */
	NODE_ATTRIBUTE,	  /* left.name */
	NODE_ITEM,		  /* left[right] */
	NODE_SLICE,		  /* left[items], which are three */
	NODE_CALL,		  /* left(items) */
	NODE_KEYWORD,	  /* name=[left], as an argument or a macro's parameter */
	NODE_FILTER,	  /* left | name(items); [builtin] */
	NODE_TEST,		  /* left is name(items); [builtin] */
	NODE_NOT,		  /* left */
	NODE_SIGN,		  /* left times value, which is 1 or -1 */
	NODE_BINARY,	  /* left op right */
	NODE_COMPARISON,  /* left, then items, each a NODE_BINARY with only op and right */
	NODE_CONDITIONAL, /* left if condition else [right] */
	NODE_BLOCK,		  /* what the statements in body print */

	NODE_PRINT, /* left */
	NODE_IF,	/* items, each a NODE_IF with [condition] and body */
	NODE_FOR,	/* for left in right if [condition]: body, else items */
	NODE_SET,	/* left = right */
	NODE_MACRO, /* name(items): left */
	NODE_BREAK,
	NODE_CONTINUE
} NodeKind;

typedef struct Node
{
	NodeKind kind;
	int line;
	Operator op;
	Slice name;
	Value value;
	const struct Builtin *builtin;
	struct Node *left;
	struct Node *right;
	struct Node *condition;
	struct Node *items;
	struct Node *body;
	struct Node *next; /* in items or a body */
} Node;

/* A NODE_BLOCK in the context's arena, or NULL. */
extern const Node *jinja_parse(Context *cx, Slice source);

#endif
