/*
 * shape.h
 *		A SQL type as the JSON that a model may write for it.
 *
 * schema.c prints a Shape for the engine, and value.c reads an answer by it.  Between them they
 * keep one promise: whatever the schema allows, the type's input function takes.
 */
#ifndef INFER_PG_SHAPE_H
#define INFER_PG_SHAPE_H

#include "access/tupdesc.h"
#include "fmgr.h"
#include "utils/numeric.h"

#include "pg/typed/domain.h"

typedef enum ShapeKind
{
	SHAPE_BOOLEAN,
	SHAPE_INTEGER,
	SHAPE_DECIMAL,
	SHAPE_FLOAT,
	SHAPE_TEXT,
	SHAPE_FORMATTED, /* a string of a fixed form, such as a date */
	SHAPE_ENUM,
	SHAPE_JSON,
	SHAPE_ARRAY,
	SHAPE_ROW
} ShapeKind;

typedef struct Bound
{
	Numeric value; /* NULL if there is no bound */
	bool exclusive;
} Bound;

#define NO_MAX_SIZE PG_INT32_MAX

typedef struct Shape Shape;

typedef struct Field
{
	const char *name;
	const char *description; /* or NULL */
	int column;				 /* from 0, in the row type */
	Shape *shape;
} Field;

struct Shape
{
	ShapeKind kind;
	Oid type; /* never a domain */
	int32 typmod;
	Domain *domain;	  /* over that type, or NULL */
	const char *path; /* for messages, as in "venue.hours[].day" */
	bool nullable;

	Bound min;
	Bound max;
	Numeric step;	/* a number is a multiple of this, unless it is NULL */
	int32 min_size; /* in characters or elements */
	int32 max_size;
	const char *format;	 /* JSON Schema's keywords, or NULL */
	const char *pattern; /* likewise */
	const char *form;	 /* those two in words, for the prompt, or NULL */
	bool listed;		 /* only the choices are allowed */
	List *choices;		 /* each as JSON text */

	FmgrInfo input; /* of a scalar */
	Oid input_parameter;
	Shape *element; /* of an array */
	TupleDesc row_type;
	List *fields; /* of a row: those that the model fills */
};

/* Raises an error if some part of the type is not supported.  Allocates in the current context. */
extern Shape *shape_of_type(Oid type, int32 typmod);

/*
 * The field of the object in which an answer that is not a row is asked for.  A model that is asked
 * for JSON wants to start an object, and where it cannot, it writes nonsense.
 */
#define LONE_FIELD "value"

/* Is it text that the model writes freely? */
static inline bool
shape_is_free_text(const Shape *shape)
{
	return shape->kind == SHAPE_TEXT && !shape->listed;
}

#endif
