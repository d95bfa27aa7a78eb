/*
 * verbatim.c
 *		The option "verbatim": an extracted string that does not occur in the input becomes NULL.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "pg/typed/declared.h"
#include "pg/typed/verbatim.h"

#define MAX_FIELDS 256

void
read_verbatim_option(const Option *option, const JsonbValue *value, void *field)
{
	Verbatim *verbatim = field;

	if (value->type == jbvBool)
		verbatim->everywhere = value->val.boolean;
	else if (value->type == jbvBinary)
		verbatim->fields = option_strings(option, value, MAX_FIELDS);
	else if (value->type != jbvNull)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("option \"%s\" must be true, false or an array of field names",
							   option->name)));
}

static bool
covers_text(const Shape *shape, const char *name, bool inside)
{
	ListCell *cell;

	if (shape->kind == SHAPE_ARRAY)
		return covers_text(shape->element, name, inside);
	foreach (cell, shape->fields)
	{
		const Field *field = lfirst(cell);

		if (covers_text(field->shape, name, inside || strcmp(field->name, name) == 0))
			return true;
	}
	return inside && shape_is_free_text(shape);
}

static void
check_field(Schema *schema, const char *name)
{
	const Shape *shape = schema->shape;

	if (shape != NULL && !covers_text(shape, name, false))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("type %s has no text field \"%s\"", shape->path, name),
						errhint("Option \"verbatim\" applies only to fields that hold text.")));
	if (shape == NULL && !schema_declares(schema, name))
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("schema has no property \"%s\"", name),
				 errhint("Option \"verbatim\" takes names exactly as the schema spells them.")));
}

void
verbatim_check_fields(const Verbatim *verbatim, Schema *schema)
{
	ListCell *cell;

	foreach (cell, verbatim->fields)
		check_field(schema, lfirst(cell));
}

bool
verbatim_names(const Verbatim *verbatim, Slice field)
{
	ListCell *cell;

	foreach (cell, verbatim->fields)
		if (slice_is(field, lfirst(cell)))
			return true;
	return false;
}

static Datum
fold_case(Slice string, Oid collation)
{
	return DirectFunctionCall1Coll(
		lower, OidIsValid(collation) ? collation : DEFAULT_COLLATION_OID,
		PointerGetDatum(cstring_to_text_with_len(string.data, (int) string.len)));
}

bool
source_contains(Source *source, Slice string)
{
	if (string.len == 0)
		return false;
	if (source->folded == 0)
		source->folded = fold_case(source->input, source->collation);
	return DatumGetInt32(DirectFunctionCall2Coll(textpos, C_COLLATION_OID, source->folded,
												 fold_case(string, source->collation))) > 0;
}

static Slice
string_of(const JsonbValue *value)
{
	return (Slice){value->val.string.val, value->val.string.len};
}

Jsonb *
verbatim_filter(const Verbatim *verbatim, Source *source, Jsonb *document)
{
	JsonbIterator *iterator = JsonbIteratorInit(&document->root);
	JsonbParseState *copy = NULL;
	JsonbValue *result = NULL;
	JsonbIteratorToken token;
	JsonbValue value;
	int depth = 0;
	int named_at = 0; /* the depth of the object whose named field we are in, or 0 */

	while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE)
	{
		bool opens = token == WJB_BEGIN_ARRAY || token == WJB_BEGIN_OBJECT;
		bool closes = token == WJB_END_ARRAY || token == WJB_END_OBJECT;
		bool has_value = !closes && token != WJB_BEGIN_OBJECT;

		depth += (int) opens - (int) closes;
		if (depth < named_at || (depth == named_at && token == WJB_KEY))
			named_at = 0;
		if (token == WJB_KEY && named_at == 0 && verbatim_names(verbatim, string_of(&value)))
			named_at = depth;
		if ((token == WJB_VALUE || token == WJB_ELEM) && value.type == jbvString &&
			(verbatim->everywhere || named_at > 0) && !source_contains(source, string_of(&value)))
			value.type = jbvNull;
		if (token == WJB_BEGIN_ARRAY && !value.val.array.rawScalar)
			has_value = false;
		result = pushJsonbValue(&copy, token, has_value ? &value : NULL);
	}
	return JsonbValueToJsonb(result);
}
