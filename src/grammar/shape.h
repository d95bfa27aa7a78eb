/*
 * shape.h
 *		What a schema compiles to: nodes, each a union of shapes, each of one JSON type.
 *
 * A shape holds no "anyOf", "not" or "$ref"; it names the nodes of its items and members.
 * README.md explains how schemas come to this form.
 */
#ifndef INFER_GRAMMAR_SHAPE_H
#define INFER_GRAMMAR_SHAPE_H

#include "grammar/numbers.h"
#include "grammar/string_set.h"

/* Arrays and objects in an answer nest at most this deep. */
#define MAX_NESTING 64
/* The most alternatives that are followed at once. */
#define MAX_WIDTH 1024

typedef struct Node Node;

/* Items past the prefix are "rest", or else "hit": one that counts towards "contains". */
typedef struct Arrays
{
	Node **prefix;
	int nprefix;
	Node *rest;
	Node *hit;			 /* or NULL */
	const Json *counter; /* the keyword that counts the hits */
	int min;
	int max;
	int min_hits;
	int max_hits;
	const Json *unique; /* the keyword that forbids equal items, or NULL */
	int nevaluated;		/* how many items some keyword has described */
} Arrays;

typedef struct Member
{
	Slice name; /* a word */
	Node *value;
	bool required;
	bool declared; /* by "properties", which gives it its place in the order */
	bool evaluated;
	/* Of the required members from this one on, once measured: */
	int nrequired;
	int required_size;
	int next_required; /* the index of the first, or nmembers */
} Member;

/* Keys that no member has.  Those of two Extras in one shape never overlap. */
typedef struct Extra
{
	Strings keys;
	Node *value;
	bool evaluated;
	int key_size; /* of the shortest key, once measured */
	int capacity; /* how many keys there are, as far as any minimum cares */
} Extra;

/* The members come in their order, and then extras in any. */
typedef struct Objects
{
	Member *members; /* once measured, one more follows that requires nothing */
	int nmembers;
	Extra *extras;
	int nextras;
	int min;
	int max;
	const Json *needs_extra; /* the negated keyword that only an extra can fail, or NULL */
	/* Once measured: */
	Strings names;
	const int *named; /* the index of the member with each of the names */
} Objects;

typedef struct Shape
{
	JsonKind kind;
	const Node *node; /* that it is a part of, once measured */
	int size;		  /* about the bytes of its shortest value, or UNBOUNDED if it has none */
	int depth;		  /* the least nesting of any of its values */
	union
	{
		Numbers *numbers;
		Strings strings;
		Arrays arrays;
		Objects objects;
	};
} Shape;

typedef VECTOR(Shape *) Shapes;

/* A schema, a constant, or the opposite of either. */
typedef struct Term
{
	const Json *json;
	bool constant;
	bool negated;
} Term;

typedef enum NodeStage
{
	NODE_NAMED,
	NODE_EXPANDING,
	NODE_EXPANDED,
	NODE_REACHED /* from the root, so that it will be measured */
} NodeStage;

/* The values that satisfy all of some terms. */
struct Node
{
	Shapes shapes;
	int size; /* the least of its shapes', or that of its null */
	int depth;
	/* Only while compiling: */
	const int32_t *terms;
	int nterms;
	NodeStage stage;
	const Json *narrowed; /* a keyword that made it leave valid values out, or NULL */
};

/*
 * The bytes that close an array or an object, or UNBOUNDED if none do with values that nest at most
 * "room" deep.  It holds "count" values, and "position" is the hits among them; or the members
 * passed, plus the extras written.
 */
extern int closing_size(const Shape *shape, int count, int position, int room);

static inline int
add_sizes(int64_t a, int64_t b)
{
	return (int) MIN_OF(a + b, UNBOUNDED);
}

/* Its shape for null, if any.  An ending takes that, since 0 or "" would be a made-up fact. */
static inline const Shape *
node_null(const Node *node)
{
	for (int i = 0; i < node->shapes.count; i++)
		if (node->shapes.items[i]->kind == JSON_NULL)
			return node->shapes.items[i];
	return NULL;
}

static inline int
size_within(const Node *node, int room)
{
	return node != NULL && node->depth <= room ? node->size : UNBOUNDED;
}

/* The bytes of `, "": ` and of `, `.  Sizes count a separator even before the first value. */
#define MEMBER_PUNCTUATION 6
#define ITEM_PUNCTUATION 2

#endif
