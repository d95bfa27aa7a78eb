/*
 * keywords.c
 *		Finds the keywords of a schema and checks that they are well formed.
 */
#include <stdlib.h>

#include "grammar/powers.h"
#include "grammar/regex.h"
#include "grammar/schema.h"

#define BOOLEAN (1U << JSON_FALSE | 1U << JSON_TRUE)
#define NUMBER (1U << JSON_NUMBER)
#define STRING (1U << JSON_STRING)
#define ARRAY (1U << JSON_ARRAY)
#define OBJECT (1U << JSON_OBJECT)
#define SCHEMA (BOOLEAN | OBJECT)
#define ANY_KIND ((1U << KIND_COUNT) - 1)

typedef struct NamedKinds
{
	const char *name;
	unsigned kinds;
} NamedKinds;

static const NamedKinds keyword_table[KEYWORD_COUNT] = {
	{"$dynamicRef", STRING},
	{"$recursiveRef", STRING},
	{"$ref", STRING},
	{"additionalItems", SCHEMA},
	{"additionalProperties", SCHEMA},
	{"allOf", ARRAY},
	{"anyOf", ARRAY},
	{"const", ANY_KIND},
	{"contains", SCHEMA},
	{"dependencies", OBJECT},
	{"dependentRequired", OBJECT},
	{"dependentSchemas", OBJECT},
	{"else", SCHEMA},
	{"enum", ARRAY},
	{"exclusiveMaximum", NUMBER | BOOLEAN},
	{"exclusiveMinimum", NUMBER | BOOLEAN},
	{"format", STRING},
	{"if", SCHEMA},
	{"items", SCHEMA | ARRAY},
	{"maxContains", NUMBER},
	{"maxItems", NUMBER},
	{"maxLength", NUMBER},
	{"maxProperties", NUMBER},
	{"maximum", NUMBER},
	{"minContains", NUMBER},
	{"minItems", NUMBER},
	{"minLength", NUMBER},
	{"minProperties", NUMBER},
	{"minimum", NUMBER},
	{"multipleOf", NUMBER},
	{"not", SCHEMA},
	{"oneOf", ARRAY},
	{"pattern", STRING},
	{"patternProperties", OBJECT},
	{"prefixItems", ARRAY},
	{"properties", OBJECT},
	{"propertyNames", SCHEMA},
	{"required", ARRAY},
	{"then", SCHEMA},
	{"type", STRING | ARRAY},
	{"unevaluatedItems", SCHEMA},
	{"unevaluatedProperties", SCHEMA},
	{"uniqueItems", BOOLEAN},
};

static int
compare_to_keyword(const void *key, const void *entry)
{
	return strcmp(key, ((const NamedKinds *) entry)->name);
}

static _Noreturn void
malformed(Schema *schema, const Json *keyword, const char *complaint)
{
	schema->build->place = keyword;
	build_fail(schema->build, INFER_ERR_INVALID_ARGUMENT, "schema keyword \"%.*s\" %s",
			   SLICE_ARGS(keyword->key), complaint);
}

void
keyword_unsupported(Schema *schema, const Json *keyword, const char *when)
{
	schema->build->place = keyword;
	build_fail(schema->build, INFER_ERR_UNSUPPORTED, "cannot enforce schema keyword \"%.*s\" %s",
			   SLICE_ARGS(keyword->key), when);
}

static void
check_names(Schema *schema, const Json *keyword, const Json *names)
{
	build_spend(schema->build, (int64_t) names->count);
	for (size_t i = 0; i < names->count; i++)
		if (names->items[i].kind != JSON_STRING)
			malformed(schema, keyword, "must list strings");
}

static void
check_keyword(Schema *schema, Keyword keyword, const Json *value)
{
	if ((keyword_table[keyword].kinds >> value->kind & 1) == 0)
		malformed(schema, value, "has a value of the wrong type");
	if (keyword == KEY_REQUIRED)
		check_names(schema, value, value);
	if (keyword >= KEY_DEPENDENCIES && keyword <= KEY_DEPENDENT_SCHEMAS)
		for (size_t i = 0; i < value->count; i++)
			if (value->items[i].kind == JSON_ARRAY)
				check_names(schema, value, &value->items[i]);
	if (keyword == KEY_MULTIPLE_OF && keyword_number(schema, value).digits <= 0)
		malformed(schema, value, "must be greater than zero");
}

Keywords
keywords_read(Schema *schema, const Json *json)
{
	Keywords keywords = {0};

	schema->build->place = json;
	if ((SCHEMA >> json->kind & 1) == 0)
		build_fail(schema->build, INFER_ERR_INVALID_ARGUMENT,
				   "schema must be an object or a boolean");
	build_spend(schema->build, 20 + 15 * (int64_t) json->count);
	for (const Json *value = json->items; value != NULL && value < json->items + json->count;
		 value++)
	{
		const NamedKinds *entry = bsearch(value->key.data, keyword_table, KEYWORD_COUNT,
										  sizeof(NamedKinds), compare_to_keyword);

		if (entry == NULL || !slice_is(value->key, entry->name))
			continue;
		check_keyword(schema, entry - keyword_table, value);
		keywords.of[entry - keyword_table] = value;
		keywords.count++;
	}
	schema->build->place = json;
	return keywords;
}

Decimal
keyword_number(Schema *schema, const Json *keyword)
{
	schema->build->place = keyword;
	build_spend(schema->build, 10 * (int64_t) keyword->text.len);
	return decimal_parse(schema->build, keyword->text);
}

int
keyword_count(Schema *schema, const Json *keyword, int otherwise)
{
	Decimal count;

	if (keyword == NULL)
		return otherwise;
	count = keyword_number(schema, keyword);
	if (count.digits < 0 || count.exponent < 0)
		malformed(schema, keyword, "must be a whole number that is not negative");
	if (decimal_compare(count, (Decimal){1, 9}) >= 0)
		return UNBOUNDED;
	return (int) (count.digits * power_of_ten(count.exponent));
}

unsigned
keyword_kinds(Schema *schema, const Json *type, bool *integer)
{
	static const NamedKinds types[] = {
		{"null", 1U << JSON_NULL}, {"boolean", BOOLEAN}, {"number", NUMBER}, {"string", STRING},
		{"array", ARRAY},		   {"object", OBJECT},	 {"integer", 0},
	};
	unsigned kinds = 0;

	*integer = false;
	if (type == NULL)
		return ANY_KIND;
	build_spend(schema->build, 10 * (int64_t) type->count);
	for (size_t i = 0; i < (type->kind == JSON_ARRAY ? type->count : 1); i++)
	{
		const Json *name = type->kind == JSON_ARRAY ? &type->items[i] : type;
		size_t found = 0;

		while (!json_is_string(name, types[found].name))
			if (++found == COUNT_OF(types))
				malformed(schema, type, "names an unknown type");
		kinds |= types[found].kinds;
		*integer |= types[found].kinds == 0;
	}
	*integer &= (kinds & NUMBER) == 0;
	return kinds | (*integer ? NUMBER : 0);
}

/* A schema often has one pattern in many places. */
static Pattern *
find_pattern(Schema *schema, Slice pattern)
{
	Build *build = schema->build;
	int nwords = 1 + (int) DIVIDE_UP(pattern.len, sizeof(int32_t));
	int32_t *packed = SCRATCH(build, int32_t, nwords);
	int number;

	packed[0] = (int32_t) pattern.len;
	memcpy(packed + 1, pattern.data, pattern.len);
	number = number_list(build, &schema->pattern_numbers, packed, nwords);
	if (number == schema->patterns.count)
		PUSH(build, schema->patterns, (Pattern){0});
	return &schema->patterns.items[number];
}

static void
compile_pattern(Build *build, Pattern *pattern, Slice text)
{
	if (!pattern->compiled)
		pattern->automaton = regex_compile(build, text, false);
	pattern->compiled = true;
}

const Automaton *
keyword_pattern(Schema *schema, const Json *place, Slice pattern)
{
	Pattern *found;

	schema->build->place = place;
	found = find_pattern(schema, pattern);
	compile_pattern(schema->build, found, pattern);
	return found->automaton;
}

static void
try_pattern(Build *trial, Pattern *pattern, Slice text)
{
	if (setjmp(trial->escape) == 0)
		compile_pattern(trial, pattern, text);
}

/* Any other fault of the pattern is left for keyword_pattern() to report. */
bool
keyword_pattern_is_unsupported(Schema *schema, const Json *keyword)
{
	Pattern *pattern = find_pattern(schema, keyword->text);
	Build trial = *schema->build;
	InferError err = {0};

	if (pattern->compiled || pattern->unsupported)
		return pattern->unsupported;
	trial.err = &err;
	try_pattern(&trial, pattern, keyword->text);
	pattern->unsupported = !pattern->compiled && err.code == INFER_ERR_UNSUPPORTED;
	schema->build->work = trial.work;
	return pattern->unsupported;
}
