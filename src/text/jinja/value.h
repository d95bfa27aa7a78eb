/*
 * value.h
 *		A template's values, which behave as Python's do.  Only a namespace or a loop can change.
 */
#ifndef INFER_JINJA_VALUE_H
#define INFER_JINJA_VALUE_H

#include "base/json.h"
#include "text/jinja/text.h"

typedef enum ValueKind
{
	VALUE_UNDEFINED,
	VALUE_NONE,
	VALUE_BOOL,
	VALUE_INT,
	VALUE_FLOAT,
	VALUE_STRING,
	VALUE_LIST,
	VALUE_TUPLE,
	VALUE_GENERATOR, /* a list that is always true and can only be walked */
	VALUE_DICT,
	VALUE_NAMESPACE,
	VALUE_LOOP,
	VALUE_MACRO,
	VALUE_BUILTIN
} ValueKind;

typedef struct Value Value;

/* A zeroed List is empty.  That of a dict has each key followed by its value. */
typedef struct List
{
	Value *items;
	size_t count;
	size_t capacity;
} List;

struct Value
{
	ValueKind kind;
	union
	{
		Slice missing;	 /* the name that an undefined value was looked for under, if any */
		int64_t integer; /* of a bool too */
		struct
		{
			double real;
			const char *digits; /* if it stands in for an integer of more than 64 bits */
		};
		Text text;
		List list;
		List *members; /* of a namespace, as in a dict */
		struct Loop *loop;
		struct
		{
			const struct Node *macro;
			struct Scope *closure;
		};
		struct
		{
			const struct Builtin *builtin;
			const Value *receiver; /* of a method */
		};
	};
};

typedef enum Operator
{
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_FLOOR_DIVIDE,
	OP_MODULO,
	OP_POWER,
	OP_CONCATENATE,
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER,
	OP_GREATER_EQUAL,
	OP_IN,
	OP_NOT_IN,
	OP_AND,
	OP_OR
} Operator;

#define UNDEFINED ((Value){.kind = VALUE_UNDEFINED})
#define NONE ((Value){.kind = VALUE_NONE})

/* These record an error and yield UNDEFINED. */
#define jinja_fail(cx, ...) (jinja_set_error(cx, INFER_ERR_INVALID_INPUT, __VA_ARGS__), UNDEFINED)
#define jinja_refuse(cx, ...) (jinja_set_error(cx, INFER_ERR_UNSUPPORTED, __VA_ARGS__), UNDEFINED)

static inline Value
value_undefined(Slice name)
{
	return (Value){.kind = VALUE_UNDEFINED, .missing = name};
}

static inline Value
value_bool(bool truth)
{
	return (Value){.kind = VALUE_BOOL, .integer = truth};
}

static inline Value
value_int(int64_t integer)
{
	return (Value){.kind = VALUE_INT, .integer = integer};
}

static inline Value
value_float(double real)
{
	return (Value){.kind = VALUE_FLOAT, .real = real, .digits = NULL};
}

static inline Value
value_string(Text text)
{
	return (Value){.kind = VALUE_STRING, .text = text};
}

static inline Value
value_of_list(ValueKind kind, List list)
{
	return (Value){.kind = kind, .list = list};
}

static inline bool
value_is_integer(Value value)
{
	return value.kind == VALUE_BOOL || value.kind == VALUE_INT;
}

static inline bool
value_is_number(Value value)
{
	return value_is_integer(value) || value.kind == VALUE_FLOAT;
}

static inline bool
value_is_array(Value value)
{
	return value.kind == VALUE_LIST || value.kind == VALUE_TUPLE;
}

/* Whether an optional argument was left out or given as none. */
static inline bool
value_is_unset(Value value)
{
	return value.kind == VALUE_UNDEFINED || value.kind == VALUE_NONE;
}

static inline double
value_real(Value number)
{
	return number.kind == VALUE_FLOAT ? number.real : (double) number.integer;
}

/* value.c */
extern Value value_from_json(Context *cx, const Json *json);
extern const char *value_kind_name(Value value);
/* Fails because the value is not what is wanted, such as "a string". */
extern Value value_mismatch(Context *cx, Value value, const char *wanted);
/* These fail if the value is of another kind. */
extern Text value_expect_text(Context *cx, Value value);
extern int64_t value_expect_int(Context *cx, Value value);
extern bool value_is_true(Value value);
extern size_t value_length(Context *cx, Value value);
/* What a for loop walks.  The items may be shared: do not change them. */
extern List value_items(Context *cx, Value value);
extern void list_append(Context *cx, List *list, Value item);
/* The value under this key, or NULL. */
extern Value *dict_find(Context *cx, List dict, Value key);
extern void dict_set(Context *cx, List *dict, Value key, Value value);
/* A new list of (key, value) tuples. */
extern List dict_pairs(Context *cx, List dict);

/* compare.c */
extern bool value_equal(Context *cx, Value a, Value b);
/* For the operators from OP_EQUAL to OP_NOT_IN. */
extern bool value_compare(Context *cx, Operator op, Value a, Value b);
/* A new list of the items, in stable order of the keys, of which there are as many. */
extern List list_sorted(Context *cx, List items, List keys, bool reverse);

/* arithmetic.c: for the operators up to OP_CONCATENATE */
extern Value value_arithmetic(Context *cx, Operator op, Value a, Value b);

/* access.c */
extern Value value_attribute(Context *cx, Value object, Slice name);
extern Value value_item(Context *cx, Value object, Value key);
extern Value value_slice(Context *cx, Value object, Value start, Value stop, Value step);

/* print.c */
typedef struct JsonStyle
{
	bool ensure_ascii;
	bool sort_keys;
	bool multiline;
	Text indent;
	Text comma;
	Text colon;
} JsonStyle;

/* Python's str() and json.dumps(). */
extern Text value_to_text(Context *cx, Value value);
extern Text value_to_json(Context *cx, Value value, const JsonStyle *style);

#endif
