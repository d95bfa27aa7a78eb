/*
 * failures.h
 *		What the files that negate a schema share.
 */
#ifndef INFER_GRAMMAR_FAILURES_H
#define INFER_GRAMMAR_FAILURES_H

#include "grammar/schema.h"

/* The ways in which the values of one shape can fail. */
typedef struct Failures
{
	Schema *schema;
	Shape *shape;
	Shapes ways;
} Failures;

/* negate_values.c */
extern void fail_bounds(Failures *failures, Bound low, Bound high);
/* These two serve strings, arrays and objects. */
extern void fail_length(Failures *failures, int min, int max);
extern void fail_counts(Failures *failures, const Json *min, const Json *max);
extern void fail_item(Failures *failures, int index, Node *wrong);
extern void fail_numbers(Failures *failures, const Keywords *keywords);
extern void fail_strings(Failures *failures, const Keywords *keywords);
extern void fail_arrays(Failures *failures, const Keywords *keywords);

/* negate_objects.c */
extern void fail_member(Failures *failures, Slice key, Node *wrong);
extern void fail_objects(Failures *failures, const Keywords *keywords);

static inline Shapes
alone(Failures *failures)
{
	return (Shapes){&failures->shape, 1, 0};
}

static inline void
add_ways(Failures *failures, Shapes ways)
{
	for (int i = 0; i < ways.count; i++)
		if (!shape_is_empty(failures->schema, ways.items[i]))
			shapes_add(failures->schema, &failures->ways, ways.items[i]);
}

static inline void
add_way(Failures *failures, Shape *way)
{
	add_ways(failures, only_within(failures->schema, alone(failures), way));
}

static inline Node *
opposite(Schema *schema, const Json *json, bool constant)
{
	return node_of(schema, (Term){json, constant, true});
}

#endif
