/*
 * test_schema.c
 *		What a JSON Schema's masks accept, against jsonschema's verdicts, and what is refused.
 */
#include "grammar/walk.h"
#include "test/unit/grammar_rig.h"
#include "text/utf8.h"

static const Json *
read_cases(GrammarRig *rig, const char *group)
{
	const Json *cases = json_get(read_json_file("test/fixtures/schemas.json", &rig->arena), group);

	assert_true(cases->count > 50);
	return cases;
}

static void
expect_verdicts(GrammarRig *rig, Grammar *grammar, const Json *each, bool valid)
{
	const Json *texts = json_get(each, valid ? "valid" : "invalid");

	for (size_t i = 0; i < texts->count; i++)
		if (grammar_accepts(rig, grammar, texts->items[i].text) != valid)
			fail_msg("%s %s %s", json_get(each, "schema")->text.data, valid ? "refuses" : "accepts",
					 texts->items[i].text.data);
}

/* A walk itself fails at a dead end, or if no ending fits. */
static void
expect_whole_answers(GrammarRig *rig, Grammar *grammar, int count)
{
	for (int seed = 0; seed < count; seed++)
	{
		ByteBuffer text = {0};
		InferError err;

		if (!grammar_walk(grammar, seed, rig->mask, &text, &err))
			fail_msg("%s. %s", err.message, err.detail);
		assert_int_equal(utf8_valid_length(buffer_slice(&text)), text.len);
		assert_non_null(json_parse(buffer_slice(&text), "answer", &rig->arena, &err));
		buffer_free(&text);
	}
}

static void
keywords_mean_what_jsonschema_says(void **state)
{
	const Json *cases = read_cases(*state, "exact");

	for (const Json *each = cases->items; each < cases->items + cases->count; each++)
	{
		Grammar *grammar =
			must_compile(*state, GRAMMAR_JSON_SCHEMA, json_get(each, "schema")->text.data);

		expect_verdicts(*state, grammar, each, true);
		expect_verdicts(*state, grammar, each, false);
		expect_whole_answers(*state, grammar, 8);
		grammar_release(grammar);
	}
}

/* Few answers to the schemas above go on until nothing is left to choose. */
static void
an_answer_that_uses_up_its_choices_can_end(void **state)
{
	static const char *const schemas[] = {
		"{\"type\": \"array\", \"items\": {\"enum\": [\"a\", \"ab\"]}, \"uniqueItems\": true}",
		"{\"type\": \"array\", \"items\": {\"type\": \"string\", \"pattern\": \"^a?$\"}, "
		"\"uniqueItems\": true}",
		"{\"type\": \"object\", \"propertyNames\": {\"pattern\": \"^[ab]$\"}, "
		"\"additionalProperties\": {\"const\": 1}}",
		"{\"type\": \"array\", \"items\": {\"enum\": [1, 2]}, \"contains\": {\"const\": 2}, "
		"\"maxItems\": 2}",
	};

	for (size_t i = 0; i < COUNT_OF(schemas); i++)
	{
		Grammar *grammar = must_compile(*state, GRAMMAR_JSON_SCHEMA, schemas[i]);

		expect_whole_answers(*state, grammar, 50);
		grammar_release(grammar);
	}
}

static void
random_schemas_accept_nothing_invalid(void **state)
{
	GrammarRig *rig = *state;
	const Json *cases = read_cases(rig, "random");
	size_t compiled = 0;

	for (const Json *each = cases->items; each < cases->items + cases->count; each++)
	{
		InferError err;
		Grammar *grammar = grammar_compile(rig->compiler, GRAMMAR_JSON_SCHEMA,
										   json_get(each, "schema")->text, &err);

		if (grammar == NULL)
			continue;
		compiled++;
		expect_verdicts(rig, grammar, each, false);
		expect_whole_answers(rig, grammar, 3);
		grammar_release(grammar);
	}
	assert_true(compiled > cases->count / 2);
}

static void
answers_are_bounded_and_fit_jsonb(void **state)
{
	static const char *const refused[] = {
		"\"\\u0000\"",
		"\"\\ud800\"",
		"\"\t\"",
		"\"\\x\"",
		"{\"a\": 1, \"a\": 2}",
		"[1,  2]",
		"[1,\n2]",
		" 1",
		"1 ",
		"01",
		"1.",
		"1e100",
		"10000000000000000000000000000000000000",
		"0.00000000000000000000000000000000000001",
	};
	Grammar *grammar = must_compile(*state, GRAMMAR_JSON_SCHEMA, "true");
	Matcher *deep = must_match(*state, GRAMMAR_JSON_SCHEMA, "true", 200);

	assert_true(
		grammar_accepts(*state, grammar, slice_of("{\"a\": [-1.5e-9, \"\\u0001\\t\"], \"\": 2}")));
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		if (grammar_accepts(*state, grammar, slice_of(refused[i])))
			fail_msg("accepts %s", refused[i]);
	for (int depth = 1; depth <= 65; depth++)
		assert_int_equal(feed_text(*state, deep, slice_of("[")), depth <= 64);
	matcher_free(deep);
	grammar_release(grammar);
}

typedef struct Verdicts
{
	const char *schema;
	const char *accepted;
	const char *refused;
} Verdicts;

static void
expect_each(GrammarRig *rig, GrammarSyntax syntax, const Verdicts *cases, size_t count)
{
	for (const Verdicts *each = cases; each < cases + count; each++)
	{
		Grammar *grammar = must_compile(rig, syntax, each->schema);

		if (!grammar_accepts(rig, grammar, slice_of(each->accepted)))
			fail_msg("%s refuses %s", each->schema, each->accepted);
		if (grammar_accepts(rig, grammar, slice_of(each->refused)))
			fail_msg("%s accepts %s", each->schema, each->refused);
		grammar_release(grammar);
	}
}

static void
an_exponent_keeps_to_the_bounds(void **state)
{
	static const Verdicts cases[] = {
		{"{\"minimum\": 0}", "6.02e23", "6.02e123"},
		{"{\"exclusiveMinimum\": 1e-9}", "1.5E-09", "1e-9"},
		{"{\"minimum\": -1.5e300, \"maximum\": 1}", "-1.50e+300", "-1.51e300"},
		{"{\"minimum\": -9, \"exclusiveMaximum\": 200}", "1.99e2", "2e2"},
		{"{\"minimum\": -9, \"maximum\": -0.01}", "-1e-2", "-9e-3"},
		{"{\"minimum\": 0, \"maximum\": 1}", "1e-400", "1e-1000"},
		{"{\"multipleOf\": 5}", "10", "5e-1"},
		{"{\"not\": {\"const\": 100}}", "1e1", "1e2"},
	};

	expect_each(*state, GRAMMAR_JSON_SCHEMA, cases, COUNT_OF(cases));
}

static void
an_extraction_keeps_to_declared_keys(void **state)
{
	static const Verdicts cases[] = {
		{"{\"properties\": {\"a\": {}}}", "{\"a\": {\"any\": 1}}", "{\"a\": 1, \"b\": 2}"},
		{"{\"items\": {\"properties\": {\"a\": {}}}}", "[{}]", "[{\"b\": 2}]"},
		{"{\"properties\": {\"a\": {}}, \"required\": [\"b\"]}", "{\"a\": 1, \"b\": 2}",
		 "{\"b\": 2, \"c\": 3}"},
		{"{\"allOf\": [{\"properties\": {\"a\": {}}}, {\"properties\": {\"b\": {}}}]}",
		 "{\"a\": 1, \"b\": 2}", "{\"c\": 3}"},
		{"{\"properties\": {\"a\": {}}, \"minProperties\": 1}", "{\"a\": 1}", "{\"b\": 2}"},
		{"{\"properties\": {\"a\": {}}, \"not\": {\"properties\": {\"b\": {\"const\": 1}}}}",
		 "{\"b\": 2}", "{\"b\": 2, \"c\": 3}"},
		/* These ask for other keys, or cannot do without. */
		{"{\"properties\": {\"a\": {}}, \"additionalProperties\": true}", "{\"b\": 2}",
		 "{\"b\": 2, \"a\": 1}"},
		{"{\"properties\": {\"a\": {}}, \"patternProperties\": {\"b\": {\"const\": 2}}}",
		 "{\"b\": 2, \"c\": 3}", "{\"b\": 1}"},
		{"{\"properties\": {\"a\": {}}, \"minProperties\": 2}", "{\"a\": 1, \"b\": 2}",
		 "{\"a\": 1}"},
		{"{\"properties\": {\"a\": false}, \"minProperties\": 1}", "{\"b\": 2}", "{}"},
		{"{\"properties\": {\"a\": {}}, \"not\": {\"properties\": {\"a\": {}}, "
		 "\"additionalProperties\": false}}",
		 "{\"b\": 2}", "{\"a\": 1}"},
	};

	expect_each(*state, GRAMMAR_JSON_FACTS, cases, COUNT_OF(cases));
	expect_each(*state, GRAMMAR_JSON_ITEMS,
				&(Verdicts){cases[0].schema, "[{\"a\": 1}]", "[{\"b\": 2}]"}, 1);
}

#define LOOKAHEAD "{\"type\": \"string\", \"pattern\": \"a(?=b)\"}"

static void
a_branch_that_cannot_be_enforced_is_left_out(void **state)
{
	static const Verdicts cases[] = {
		{"{\"anyOf\": [" LOOKAHEAD ", {\"type\": \"number\"}]}", "1.5", "\"ac\""},
		{"{\"anyOf\": [{\"const\": 1}, {\"type\": \"string\", \"pattern\": \"^a\"}]}", "\"a\"",
		 "\"b\""},
	};

	expect_each(*state, GRAMMAR_JSON_SCHEMA, cases, COUNT_OF(cases));
}

static InferError
refusal_of(GrammarRig *rig, Slice schema)
{
	InferError err;

	if (grammar_compile(rig->compiler, GRAMMAR_JSON_SCHEMA, schema, &err) != NULL)
		fail_msg("compiles %.200s", schema.data);
	return err;
}

#define WRONG INFER_ERR_INVALID_ARGUMENT
#define UNSUPPORTED INFER_ERR_UNSUPPORTED

static void
errors_name_the_keyword_and_its_place(void **state)
{
	static const struct
	{
		const char *schema;
		InferErrorCode code;
		const char *words;
		const char *place;
	} cases[] = {
		{"{\"type\": ", WRONG, "schema", ""},
		{"7", WRONG, "an object or a boolean", "#."},
		{"{\"items\": {\"type\": \"text\"}}", WRONG, "unknown type", "#/items/type."},
		{"{\"properties\": {\"a/~\": {\"minLength\": -1}}}", WRONG, "\"minLength\"",
		 "#/properties/a~1~0/minLength."},
		{"{\"anyOf\": [true, {\"required\": [1]}]}", WRONG, "\"required\"", "#/anyOf/1/required."},
		{"{\"multipleOf\": 0}", WRONG, "greater than zero", "#/multipleOf."},
		{"{\"items\": {\"pattern\": \"(a\"}}", WRONG, "not closed", "#/items/pattern."},
		{"{\"patternProperties\": {\"[\": {}}}", WRONG, "not closed", "#/patternProperties/[."},
		{"{\"$ref\": \"#/$defs/a\"}", WRONG, "points to nothing", "#/$ref."},
		{"{\"$ref\": \"#\"}", WRONG, "refers to itself", "#."},
		{"{\"not\": {\"$ref\": \"#\"}}", WRONG, "refers to itself", "#"},
		{"{\"type\": \"array\", \"minItems\": 1, \"items\": {\"$ref\": \"#\"}}", WRONG,
		 "nest without end", "#."},
		{"false", WRONG, "no value", "#."},
		{"{\"type\": \"array\", \"minItems\": 1, \"items\": {\"enum\": []}}", WRONG, "no value",
		 "#/items."},
		{"{\"type\": \"integer\", \"minimum\": 0.1, \"maximum\": 0.9}", WRONG, "no value", "#."},
		{"{\"type\": \"string\", \"format\": \"uuid\", \"maxLength\": 9}", WRONG, "no value", "#."},
		{"{\"const\": \"\\u0000\"}", WRONG, "no value", "#."},
		{"{\"items\": {\"minProperties\": 65}}", INFER_ERR_TOO_COMPLEX, "\"minProperties\"",
		 "#/items."},
		{"{\"dependentSchemas\": {\"a\": [{}]}}", WRONG, "must list strings",
		 "#/dependentSchemas."},
		{"{\"minItems\": 65, \"uniqueItems\": true}", INFER_ERR_TOO_COMPLEX, "\"minItems\"", "#."},
		{"{\"items\": {\"enum\": [\"a\", \"b\\ud8c0\\udc00\"]}}", UNSUPPORTED, "U+40000",
		 "#/items."},
		{"{\"$ref\": \"other.json\"}", UNSUPPORTED, "another document", "#/$ref."},
		{"{\"$schema\": \"http://json-schema.org/draft-03/schema#\"}", UNSUPPORTED, "draft 3",
		 "#/$schema."},
		{"{\"uniqueItems\": true}", UNSUPPORTED, "\"uniqueItems\"", "#/uniqueItems."},
		{"{\"pattern\": \"(a)\\\\1\"}", UNSUPPORTED, "back reference", "#/pattern."},
		{"{\"anyOf\": [" LOOKAHEAD ", {\"type\": \"null\"}]}", UNSUPPORTED, "lookahead",
		 "#/anyOf/0/pattern."},
		{"{\"not\": {\"anyOf\": [" LOOKAHEAD ", {\"const\": 1}]}}", UNSUPPORTED, "lookahead",
		 "#/not/anyOf/0/pattern."},
		{"{\"oneOf\": [{\"anyOf\": [" LOOKAHEAD ", {\"const\": 1}]}, true]}", UNSUPPORTED,
		 "lookahead", "#/oneOf/0/anyOf/0/pattern."},
		{"{\"if\": {\"anyOf\": [" LOOKAHEAD ", {\"const\": 1}]}, \"then\": false}", UNSUPPORTED,
		 "lookahead", "#/if/anyOf/0/pattern."},
		{"{\"anyOf\": [true, {\"type\": \"string\", \"pattern\": \"(\"}]}", WRONG, "not closed",
		 "#/anyOf/1/pattern."},
		{"{\"not\": {\"uniqueItems\": true}}", UNSUPPORTED, "\"uniqueItems\"",
		 "#/not/uniqueItems."},
		{"{\"type\": \"array\", \"maxItems\": 1, \"contains\": {\"const\": 1}, \"allOf\": "
		 "[{\"prefixItems\": [{}]}]}",
		 UNSUPPORTED, "\"contains\"", "#/contains."},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		InferError err = refusal_of(*state, slice_of(cases[i].schema));

		if (err.code != cases[i].code || strstr(err.message, cases[i].words) == NULL ||
			strstr(err.detail, cases[i].place) == NULL)
			fail_msg("%s: %s. %s", cases[i].schema, err.message, err.detail);
	}
}

static void
expect_too_complex(GrammarRig *rig, ByteBuffer *schema)
{
	assert_int_equal(refusal_of(rig, buffer_slice(schema)).code, INFER_ERR_TOO_COMPLEX);
	buffer_free(schema);
}

static void
schemas_that_would_explode_are_refused(void **state)
{
	ByteBuffer schema = {0};
	char piece[200];

	append_repeated(&schema, "{\"pattern\": \"a[ab]{40}$\"}", 1);
	expect_too_complex(*state, &schema);

	append_repeated(&schema, "{\"allOf\": [", 1);
	for (int i = 0; i < 40; i++)
	{
		infer_set_text(piece, sizeof piece,
					   "{\"anyOf\": [{\"required\": [\"a%d\"]}, {\"required\": [\"b%d\"]}]}, ", i,
					   i);
		append_repeated(&schema, piece, 1);
	}
	append_repeated(&schema, "true]}", 1);
	expect_too_complex(*state, &schema);

	append_repeated(&schema, "{\"$ref\": \"#/0\"", 1);
	for (int i = 0; i < 40; i++)
	{
		infer_set_text(piece, sizeof piece,
					   ", \"%d\": {\"allOf\": [{\"$ref\": \"#/%d\"}, {\"$ref\": \"#/%d\"}]}", i,
					   i + 1, i + 1);
		append_repeated(&schema, piece, 1);
	}
	append_repeated(&schema, ", \"40\": {}}", 1);
	expect_too_complex(*state, &schema);

	append_repeated(&schema, "{\"items\": ", 1000);
	expect_too_complex(*state, &schema);

	append_repeated(&schema, " ", (4 << 20) + 1);
	expect_too_complex(*state, &schema);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keywords_mean_what_jsonschema_says),
		cmocka_unit_test(an_answer_that_uses_up_its_choices_can_end),
		cmocka_unit_test(random_schemas_accept_nothing_invalid),
		cmocka_unit_test(answers_are_bounded_and_fit_jsonb),
		cmocka_unit_test(an_exponent_keeps_to_the_bounds),
		cmocka_unit_test(an_extraction_keeps_to_declared_keys),
		cmocka_unit_test(a_branch_that_cannot_be_enforced_is_left_out),
		cmocka_unit_test(errors_name_the_keyword_and_its_place),
		cmocka_unit_test(schemas_that_would_explode_are_refused),
	};

	return cmocka_run_group_tests(tests, grammar_rig_open, grammar_rig_close);
}
