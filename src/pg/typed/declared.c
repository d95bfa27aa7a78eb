/*
 * declared.c
 *		The names of the properties that a JSON Schema declares.
 *
 * This is only to catch a misspelt name, so it does not ask whether a value can reach them.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/jsonfuncs.h"

#include "pg/compat.h"
#include "pg/typed/declared.h"

/* What an array or an object is to the schema that it is a part of. */
typedef enum Role
{
	ROLE_OTHER,
	ROLE_PROPERTIES, /* its keys are names */
	ROLE_REQUIRED,	 /* its strings are names */
	ROLE_CONSTANT	 /* its keys are names, at any depth */
} Role;

static Role
role_under(Role outer, Slice key)
{
	if (outer != ROLE_OTHER)
		return outer == ROLE_CONSTANT ? ROLE_CONSTANT : ROLE_OTHER;
	if (slice_is(key, "const") || slice_is(key, "enum"))
		return ROLE_CONSTANT;
	if (slice_is(key, "properties"))
		return ROLE_PROPERTIES;
	return slice_is(key, "required") ? ROLE_REQUIRED : ROLE_OTHER;
}

static bool
declares(JsonbContainer *container, Role role, const char *name)
{
	JsonbIterator *iterator = JsonbIteratorInit(container);
	JsonbIteratorToken token;
	JsonbValue value;
	Slice key = slice_of("");

	check_stack_depth();
	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		bool is_value = token == WJB_VALUE || token == WJB_ELEM;

		if (token == WJB_KEY || (is_value && role == ROLE_REQUIRED && value.type == jbvString))
		{
			key = (Slice){value.val.string.val, value.val.string.len};
			if (role != ROLE_OTHER && slice_is(key, name))
				return true;
		}
		else if (is_value && value.type == jbvBinary &&
				 declares(value.val.binary.data, role_under(role, key), name))
			return true;
	}
	return false;
}

/* NULL if the text is not JSON. */
static Jsonb *
document_of(Schema *schema)
{
	JsonSemAction no_action = {0};
	const char *json = schema->text.data;

	if (schema->document == NULL &&
		pg_parse_json(json_lexer(cstring_to_text(json)), &no_action) == JSON_SUCCESS)
	{
		const Jsonb *parsed = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json)));

		schema->document =
			memcpy(MemoryContextAlloc(GetMemoryChunkContext(schema), VARSIZE(parsed)), parsed,
				   VARSIZE(parsed));
	}
	return schema->document;
}

/* Each row of a query asks again, so the names that were found are kept. */
bool
schema_declares(Schema *schema, const char *name)
{
	MemoryContext caller;

	CHECK_FOR_INTERRUPTS();
	if (schema->is_malformed || list_member(schema->declared, makeString((char *) name)))
		return true;
	schema->is_malformed = document_of(schema) == NULL;
	if (!schema->is_malformed && !declares(&schema->document->root, ROLE_OTHER, name))
		return false;
	caller = MemoryContextSwitchTo(GetMemoryChunkContext(schema));
	schema->declared = lappend(schema->declared, makeString(pstrdup(name)));
	MemoryContextSwitchTo(caller);
	return true;
}
