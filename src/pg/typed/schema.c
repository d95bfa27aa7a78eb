/*
 * schema.c
 *		The argument "schema": a JSON Schema as it is given, or one printed from a SQL type.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "pg/call/call_site.h"
#include "pg/options.h"
#include "pg/typed/literal.h"
#include "pg/typed/schema.h"
#include "wire/request.h"

static const char *const type_names[] = {
	[SHAPE_BOOLEAN] = "\"boolean\"",
	[SHAPE_INTEGER] = "\"integer\"",
	[SHAPE_DECIMAL] = "\"number\"",
	[SHAPE_FLOAT] = "\"number\"",
	[SHAPE_TEXT] = "\"string\"",
	[SHAPE_FORMATTED] = "\"string\"",
	[SHAPE_ENUM] = "\"string\"",
	[SHAPE_JSON] = "\"object\", \"array\", \"string\", \"number\", \"boolean\"",
	[SHAPE_ARRAY] = "\"array\"",
	[SHAPE_ROW] = "\"object\"",
};

static void print_schema(StringInfo out, const Shape *shape, bool nullable,
						 const char *description);

static const char *
comma_before(int position)
{
	return position > 0 ? ", " : "";
}

static void
print_string(StringInfo out, const char *keyword, const char *string)
{
	if (string != NULL)
		appendStringInfo(out, ", \"%s\": %s", keyword, string_literal(string));
}

static void
print_number(StringInfo out, const char *keyword, Numeric number)
{
	if (number != NULL)
		appendStringInfo(out, ", \"%s\": %s", keyword, number_literal(number));
}

static void
print_limits(StringInfo out, const Shape *shape)
{
	const char *unit = shape->kind == SHAPE_ARRAY ? "Items" : "Length";

	print_number(out, shape->min.exclusive ? "exclusiveMinimum" : "minimum", shape->min.value);
	print_number(out, shape->max.exclusive ? "exclusiveMaximum" : "maximum", shape->max.value);
	print_number(out, "multipleOf", shape->step);
	if (shape->min_size > 0)
		appendStringInfo(out, ", \"min%s\": %d", unit, shape->min_size);
	if (shape->max_size != NO_MAX_SIZE)
		appendStringInfo(out, ", \"max%s\": %d", unit, shape->max_size);
	print_string(out, "format", shape->format);
	print_string(out, "pattern", shape->pattern);
}

static void
print_choices(StringInfo out, List *choices, bool nullable)
{
	ListCell *cell;

	appendStringInfoString(out, ", \"enum\": [");
	foreach (cell, choices)
		appendStringInfo(out, "%s%s", comma_before(foreach_current_index(cell)),
						 (char *) lfirst(cell));
	if (nullable)
		appendStringInfo(out, "%snull", comma_before(list_length(choices)));
	appendStringInfoChar(out, ']');
}

static const char *
description_of(const Field *field)
{
	const char *form = field->shape->form;

	if (form == NULL)
		return field->description;
	return field->description != NULL ? psprintf("%s, as %s", field->description, form)
									  : psprintf("as %s", form);
}

static void
print_fields(StringInfo out, List *fields)
{
	StringInfoData names;
	ListCell *cell;

	initStringInfo(&names);
	appendStringInfoString(out, ", \"properties\": {");
	foreach (cell, fields)
	{
		const Field *field = lfirst(cell);
		const char *comma = comma_before(foreach_current_index(cell));
		const char *name = string_literal(field->name);

		appendStringInfo(&names, "%s%s", comma, name);
		appendStringInfo(out, "%s%s: ", comma, name);
		print_schema(out, field->shape, field->shape->nullable, description_of(field));
	}
	appendStringInfo(out, "}, \"required\": [%s], \"additionalProperties\": false", names.data);
}

static void
print_schema(StringInfo out, const Shape *shape, bool nullable, const char *description)
{
	const char *types = type_names[shape->kind];

	check_stack_depth();
	if (nullable || shape->kind == SHAPE_JSON)
		types = psprintf("[%s%s]", types, nullable ? ", \"null\"" : "");
	appendStringInfo(out, "{\"type\": %s", types);
	print_string(out, "description", description);
	print_limits(out, shape);
	if (shape->listed)
		print_choices(out, shape->choices, nullable);
	if (shape->kind == SHAPE_ARRAY)
	{
		appendStringInfoString(out, ", \"items\": ");
		print_schema(out, shape->element, false, NULL);
	}
	else if (shape->kind == SHAPE_ROW)
		print_fields(out, shape->fields);
	appendStringInfoChar(out, '}');
}

static char *
schema_text(const Shape *shape)
{
	StringInfoData out;

	initStringInfo(&out);
	print_schema(&out, shape, false, NULL);
	return out.data;
}

static char *
lone_field_text(Shape value)
{
	Field field = {.name = LONE_FIELD, .shape = &value};

	value.nullable = false;
	return schema_text(
		&(Shape){.kind = SHAPE_ROW, .max_size = NO_MAX_SIZE, .fields = list_make1(&field)});
}

Schema *
schema_of_type(Oid type, int32 typmod)
{
	Schema *schema = palloc0(sizeof(Schema));
	Shape *shape = shape_of_type(type, typmod);

	schema->shape = shape;
	schema->text =
		slice_of(shape->kind == SHAPE_ROW ? schema_text(shape) : lone_field_text(*shape));
	check_bytes("schema", schema->text.len, WIRE_MAX_SCHEMA_BYTES,
				"Extract smaller types in several calls.");
	return schema;
}

Schema *
schema_of_text(NullableDatum value, Oid type)
{
	Schema *schema;

	if (value.isnull)
		return NULL;
	schema = palloc0(sizeof(Schema));
	schema->text = slice_of(json_text(value.value, type));
	return schema;
}

PG_FUNCTION_INFO_V1(infer_schema);

Datum
infer_schema(PG_FUNCTION_ARGS)
{
	TypedValue argument = typed_argument(fcinfo, 0);

	PG_RETURN_TEXT_P(cstring_to_text(schema_text(shape_of_type(argument.type, argument.typmod))));
}
