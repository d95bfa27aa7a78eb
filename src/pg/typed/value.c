/*
 * value.c
 *		Reads a JSON document as a value of a SQL type.
 *
 * The document fits the shape's schema, so no input function refuses it.  What a schema cannot say
 * is checked here, and fails the answer without raising an error.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "funcapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "pg/call/answer.h"
#include "pg/typed/literal.h"
#include "pg/typed/value.h"

typedef struct Reader
{
	Answer *answer;
	Source *source;
} Reader;

static const NullableDatum null_value = {.isnull = true};

static NullableDatum read_value(Reader *reader, Shape *shape, JsonbValue *json, bool verbatim);

static NullableDatum
refuse(Reader *reader, const Shape *shape, InferErrorCode code, const char *why)
{
	answer_fail(reader->answer, code, psprintf("answer does not fit %s", shape->path), why);
	return null_value;
}

static NullableDatum
from_text(Shape *shape, char *text)
{
	return (NullableDatum){
		InputFunctionCall(&shape->input, text, shape->input_parameter, shape->typmod)};
}

/* A float's input function refuses what it would have to round to zero. */
static bool
underflows(Numeric number, Oid type)
{
	Datum nearest = DirectFunctionCall1(numeric_float8_no_overflow, NumericGetDatum(number));

	return fabs(DatumGetFloat8(nearest)) < (type == FLOAT4OID ? FLT_TRUE_MIN : DBL_TRUE_MIN);
}

static NullableDatum
read_number(Shape *shape, const JsonbValue *json)
{
	Numeric number;

	check_output(json->type == jbvNumeric);
	number = json->val.numeric;
	if (shape->kind == SHAPE_FLOAT && underflows(number, shape->type))
		return from_text(shape, "0");
	/* JSON Schema takes 1.0 for an integer.  A decimal keeps its zeros. */
	if (shape->kind == SHAPE_INTEGER)
		return from_text(shape, number_literal(number));
	return from_text(shape,
					 DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(number))));
}

static NullableDatum
read_string(Reader *reader, Shape *shape, const JsonbValue *json, bool verbatim)
{
	char *string;

	check_output(json->type == jbvString);
	string = pnstrdup(json->val.string.val, json->val.string.len);
	if (verbatim && shape_is_free_text(shape) && !source_contains(reader->source, slice_of(string)))
		return shape->nullable ? null_value
							   : refuse(reader, shape, INFER_ERR_CONSTRAINT,
										"It does not occur in the input, and cannot be null.");
	/* SQL_ASCII counts bytes, where the schema counts characters. */
	if (shape->typmod >= 0 && pg_mbstrlen(string) > shape->max_size)
		return refuse(reader, shape, INFER_ERR_INVALID_INPUT,
					  psprintf("It is too long in encoding \"%s\".", GetDatabaseEncodingName()));
	return from_text(shape, string);
}

static NullableDatum
read_json(Shape *shape, JsonbValue *json)
{
	Jsonb *value = JsonbValueToJsonb(json);

	if (shape->type == JSONBOID)
		return (NullableDatum){JsonbPGetDatum(value)};
	return (NullableDatum){CStringGetTextDatum(json_text(JsonbPGetDatum(value), JSONBOID))};
}

static NullableDatum
read_array(Reader *reader, Shape *shape, const JsonbValue *json, bool verbatim)
{
	Oid element_type = get_element_type(shape->type);
	ArrayBuildState *array = initArrayResult(element_type, CurrentMemoryContext, false);

	check_output(json->type == jbvBinary && JsonContainerIsArray(json->val.binary.data));
	for (uint32 i = 0; i < JsonContainerSize(json->val.binary.data); i++)
	{
		JsonbValue *item = getIthJsonbValueFromContainer(json->val.binary.data, i);
		NullableDatum element = read_value(reader, shape->element, item, verbatim);

		accumArrayResult(array, element.value, element.isnull, element_type, CurrentMemoryContext);
	}
	return (NullableDatum){makeArrayResult(array, CurrentMemoryContext)};
}

static JsonbValue *
member_of(const JsonbValue *object, const char *name)
{
	JsonbValue *member;

	check_output(object->type == jbvBinary && JsonContainerIsObject(object->val.binary.data));
	member = getKeyJsonValueFromContainer(object->val.binary.data, name, (int) strlen(name), NULL);
	check_output(member != NULL);
	return member;
}

static NullableDatum
read_row(Reader *reader, Shape *shape, const JsonbValue *json, bool verbatim)
{
	int columns = shape->row_type->natts;
	Datum *values = palloc0(columns * sizeof(Datum));
	bool *nulls = memset(palloc(columns * sizeof(bool)), true, columns * sizeof(bool));
	ListCell *cell;

	foreach (cell, shape->fields)
	{
		const Field *field = lfirst(cell);
		JsonbValue *member = member_of(json, field->name);
		bool named = verbatim_names(&reader->answer->call->verbatim, slice_of(field->name));
		NullableDatum value = read_value(reader, field->shape, member, verbatim || named);

		values[field->column] = value.value;
		nulls[field->column] = value.isnull;
	}
	return (NullableDatum){HeapTupleGetDatum(heap_form_tuple(shape->row_type, values, nulls))};
}

static NullableDatum
read_base_value(Reader *reader, Shape *shape, JsonbValue *json, bool verbatim)
{
	switch (shape->kind)
	{
		case SHAPE_BOOLEAN:
			check_output(json->type == jbvBool);
			return (NullableDatum){BoolGetDatum(json->val.boolean)};
		case SHAPE_INTEGER:
		case SHAPE_DECIMAL:
		case SHAPE_FLOAT:
			return read_number(shape, json);
		case SHAPE_TEXT:
		case SHAPE_FORMATTED:
		case SHAPE_ENUM:
			return read_string(reader, shape, json, verbatim);
		case SHAPE_JSON:
			return read_json(shape, json);
		case SHAPE_ARRAY:
			return read_array(reader, shape, json, verbatim);
		case SHAPE_ROW:
			return read_row(reader, shape, json, verbatim);
	}
	pg_unreachable();
}

/* Once the answer has failed, everything is NULL. */
static NullableDatum
read_value(Reader *reader, Shape *shape, JsonbValue *json, bool verbatim)
{
	NullableDatum value;
	char *violation;

	check_stack_depth();
	check_output(json->type != jbvNull || shape->nullable);
	if (json->type == jbvNull || reader->answer->error != NULL)
		return null_value;
	value = read_base_value(reader, shape, json, verbatim);
	if (reader->answer->error != NULL)
		return null_value;
	violation = shape->domain != NULL ? domain_violation(shape->domain, value) : NULL;
	return violation != NULL ? refuse(reader, shape, INFER_ERR_CONSTRAINT, violation) : value;
}

NullableDatum
value_from_document(Answer *answer, Source *source, Jsonb *document)
{
	Reader reader = {answer, source};
	Shape *shape = answer->call->shape;
	JsonbValue json;

	JsonbToJsonbValue(document, &json);
	return read_value(&reader, shape,
					  shape->kind == SHAPE_ROW ? &json : member_of(&json, LONE_FIELD),
					  answer->call->verbatim.everywhere);
}
