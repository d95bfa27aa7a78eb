/*
 * builtin.h
 *		The filters, tests, methods and functions that a template can call: each a row of a table.
 */
#ifndef INFER_JINJA_BUILTIN_H
#define INFER_JINJA_BUILTIN_H

#include "text/jinja/value.h"

#define MAX_ARGUMENTS 24
#define MAX_PARAMETERS 4

typedef struct Argument
{
	Slice keyword; /* empty if it is given by position; those come first */
	Value value;
} Argument;

typedef struct Arguments
{
	const Argument *items;
	int count;
} Arguments;

typedef struct Call
{
	Value self; /* what is filtered or tested, or a method's receiver */
	int variant;
	Value args[MAX_PARAMETERS]; /* by parameter; UNDEFINED if left out */
	Arguments rest;				/* those that no parameter took */
} Call;

typedef struct Builtin
{
	const char *name; /* NULL ends a table */
	Value (*run)(Context *cx, const Call *call);
	const char *parameters[MAX_PARAMETERS];
	int required;
	bool takes_rest;
	int variant; /* tells apart the rows that share a function */
} Builtin;

/* The table's row, or NULL. */
extern const Builtin *builtin_find(const Builtin *table, Slice name);
extern Value builtin_call(Context *cx, const Builtin *builtin, Value self, Arguments arguments);
/* The same for a filter or a test that may not exist; "what" says which. */
extern Value builtin_apply(Context *cx, const Builtin *builtin, const char *what, Slice name,
						   Value self, Arguments arguments);

extern const Builtin *jinja_find_filter(Slice name);
extern const Builtin *jinja_find_test(Slice name);
extern const Builtin *jinja_find_method(ValueKind kind, Slice name);
extern const Builtin *jinja_find_function(Slice name);

extern const Builtin jinja_sequence_filters[];

/* Methods of strings that are also filters, which first turn any value into a string. */
extern Value string_strip(Context *cx, const Call *call);
extern Value string_change_case(Context *cx, const Call *call);
extern Value string_replace(Context *cx, const Call *call);

#endif
