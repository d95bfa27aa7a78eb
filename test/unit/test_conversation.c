/*
 * test_conversation.c
 *		Examples and descriptions reach the prompt in the form that the answer will have.
 */
#include "engine/prompt/conversation.h"
#include "test/unit/support.h"

#define SCHEMA \
	"{\"properties\": {\"zone\": {\"description\": \"where\"}, \"maybe\": {}, \"age\": {}," \
	" \"pets\": {\"items\": {\"$ref\": \"#/$defs/pet\"}}}, \"required\": [\"zone\", \"age\"]," \
	" \"$defs\": {\"pet\": {\"anyOf\": [{\"type\": \"null\"}," \
	" {\"properties\": {\"name\": {\"description\": \"its name\"}, \"kind\": {}}}]}}}"

#define TINY 135000000
#define SMALL 360000000
#define LARGE 1700000000

static Arena arena;
static Conversation conversation;
static InferError err;

static int
forget(void **state)
{
	arena_free(&arena);
	return 0;
}

static WireRequest
request_with(WireRequestKind kind, WireField field, const char *value, const char *examples)
{
	WireRequest request = {.params.kind = kind, .fields[WIRE_INPUT] = slice_of("the row")};

	request.fields[field] = slice_of(value);
	request.fields[WIRE_EXAMPLES] = slice_of(examples);
	return request;
}

static const char *
content(size_t message)
{
	assert_true(message < conversation.messages.count);
	return json_get(&conversation.messages.items[message], "content")->text.data;
}

static void
outputs_follow_the_schema(void **state)
{
	WireRequest request = request_with(WIRE_EXTRACT, WIRE_SCHEMA, SCHEMA,
									   "[{\"input\": \"in\", \"output\": {\"x\": [1.50, true], "
									   "\"pets\": [{\"kind\": \"é\\n\\u0001\\\"\","
									   " \"name\": null}], \"zone\": \"z\"}}]");

	assert_true(conversation_start(&conversation, &request, SMALL, &arena, &err));
	assert_non_null(strstr(content(0), "\n- zone: where\n- pets.name: its name"));
	assert_non_null(strstr(content(1), "in"));
	assert_string_equal(content(2), "{\"zone\": \"z\", \"age\": null, \"pets\": [{\"name\": null, "
									"\"kind\": \"é\\n\\u0001\\\"\"}], \"x\": [1.50, true]}");
	assert_non_null(strstr(content(3), "the row"));
}

static void
a_schema_that_refers_to_itself_ends(void **state)
{
	WireRequest request =
		request_with(WIRE_EXTRACT, WIRE_SCHEMA,
					 "{\"$ref\": \"#\", \"anyOf\": [{\"$ref\": \"#\"}, {\"$ref\": \"#\"}], "
					 "\"properties\": {\"a\": {\"$ref\": \"#\"}, \"b\": {\"$ref\": \"#/\"}}}",
					 "[{\"input\": \"\", \"output\": {\"b\": 1, \"a\": {\"b\": 2, \"a\": 3}}}]");

	assert_true(conversation_start(&conversation, &request, SMALL, &arena, &err));
	assert_string_equal(content(2), "{\"a\": {\"a\": 3, \"b\": 2}, \"b\": 1}");
}

static const char *
system_prompt_for(const char *schema, uint32_t flags)
{
	WireRequest request = request_with(WIRE_EXTRACT, WIRE_SCHEMA, schema, "[]");

	request.params.flags = flags;
	assert_true(conversation_start(&conversation, &request, SMALL, &arena, &err));
	return content(0);
}

static void
keys_are_named_where_the_model_must_know_them(void **state)
{
	static const char all_required[] =
		"{\"properties\": {\"a\": {}, \"b\": {}}, \"required\": [\"b\", \"a\"]}";
	static const char *const cases[][2] = {
		{SCHEMA, "{\"zone\": ..., \"maybe\": ..., \"age\": ..., \"pets\": [{\"name\": ..., "
				 "\"kind\": ...}]}"},
		{"{\"allOf\": [{\"properties\": {\"a\": {}}}, {\"properties\": {\"b\\n\": {}, \"a\": "
		 "{}}}]}",
		 "{\"a\": ..., \"b\\n\": ...}"},
		{"{\"properties\": {\"next\": {\"$ref\": \"#\"}}}", " {\"next\": ...}"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_non_null(strstr(system_prompt_for(cases[i][0], 0), cases[i][1]));
	assert_string_equal(system_prompt_for(all_required, 0),
						"Extract the facts that the text states as JSON.");
	assert_non_null(
		strstr(system_prompt_for(all_required, WIRE_ITEMS), "[{\"a\": ..., \"b\": ...}"));
}

static void
start_bare_extraction(const char *schema, uint64_t model_weights)
{
	WireRequest request = request_with(WIRE_EXTRACT, WIRE_SCHEMA, schema, "");

	request.fields[WIRE_EXAMPLES] = (Slice){0};
	assert_true(conversation_start(&conversation, &request, model_weights, &arena, &err));
}

#define FIELDS \
	"{\"required\": [\"id\", \"size\", \"paid\", \"pet\", \"next\"], \"properties\": {" \
	"\"id\": {\"type\": \"integer\"}, \"size\": {\"enum\": [\"S\", null, \"M\", \"L\"], " \
	"\"description\": \"of the shirt\"}, \"paid\": {\"type\": [\"boolean\", \"null\"]}, " \
	"\"pet\": {\"anyOf\": [{\"type\": \"null\"}, {\"required\": [\"kind\"], " \
	"\"properties\": {\"kind\": {\"enum\": [\"cat\"]}}}]}, \"next\": {\"$ref\": \"#\"}}}"

static void
null_is_taught_where_it_is_valid(void **state)
{
	start_bare_extraction(FIELDS, SMALL);
	assert_non_null(strstr(content(0), "Use null"));
	assert_string_equal(content(2), "{\"size\": null, \"paid\": null, \"pet\": null}");
	assert_string_equal(content(3), "the row");

	start_bare_extraction(FIELDS, TINY);
	assert_string_equal(content(1), "the row");

	start_bare_extraction("{\"properties\": {\"id\": {\"type\": \"integer\"}}}", SMALL);
	assert_null(strstr(content(0), "null"));
	assert_string_equal(content(1), "the row");
}

static void
only_a_large_model_gets_a_list_of_fields(void **state)
{
	start_bare_extraction(FIELDS, LARGE);
	assert_string_equal(strchr(content(0), '\n'),
						"\nThe fields are:\n- id\n- size (S, M or L): of the shirt\n"
						"- paid (true or false)\n- pet\n- pet.kind (cat)\n- next");
	start_bare_extraction(FIELDS, SMALL);
	assert_string_equal(strchr(content(0), '\n'), "\n- size: of the shirt");
	start_bare_extraction("{\"type\": \"string\"}", LARGE);
	assert_null(strchr(content(0), '\n'));
}

static void
examples_go_after_a_system_message(void **state)
{
	WireRequest request = request_with(
		WIRE_GENERATE, WIRE_MESSAGES,
		"[{\"role\": \"system\", \"content\": \"s\"}, {\"role\": \"user\", \"content\": \"u\"}]",
		"[{\"input\": \"i\", \"output\": \"o\"}]");

	assert_true(conversation_start(&conversation, &request, SMALL, &arena, &err));
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(content(i)[0], "siou"[i]);
}

static void
labels_are_spelled_as_words(void **state)
{
	WireRequest request =
		request_with(WIRE_CLASSIFY, WIRE_LABELS, "{\"Late_Parcel\": \"not here yet\", \"b\": null}",
					 "[{\"input\": \"i\", \"output\": \"Late_Parcel\"}]");

	assert_true(conversation_start(&conversation, &request, SMALL, &arena, &err));
	assert_non_null(strstr(content(0), "late parcel: not here yet"));
	assert_non_null(strstr(content(2), "late parcel"));
}

static void
a_condition_leaves_the_template_its_own_system_prompt(void **state)
{
	WireRequest request = request_with(WIRE_JUDGE, WIRE_INSTRUCTION, "It rains.", "[]");

	assert_true(conversation_start(&conversation, &request, SMALL, &arena, &err));
	assert_int_equal(conversation.messages.count, 1);
	assert_non_null(strstr(content(0), "\"It rains\"?"));
}

static void
bad_examples_are_refused(void **state)
{
	static const char *const cases[][2] = {
		{"{}", "not an array"},
		{"[1]", "example 1 lacks"},
		{"[{\"input\": 1, \"output\": \"a\"}]", "a string as its \"input\""},
		{"[{\"input\": \"\", \"output\": \"a\"}, {\"input\": \"\", \"output\": \"c\"}]",
		 "example 2 is not one of the labels"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		WireRequest request =
			request_with(WIRE_CLASSIFY, WIRE_LABELS, "[\"a\", \"b\"]", cases[i][0]);

		assert_false(conversation_start(&conversation, &request, SMALL, &arena, &err));
		expect_error(&err, INFER_ERR_INVALID_ARGUMENT, cases[i][1]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(outputs_follow_the_schema, forget),
		cmocka_unit_test_teardown(a_schema_that_refers_to_itself_ends, forget),
		cmocka_unit_test_teardown(keys_are_named_where_the_model_must_know_them, forget),
		cmocka_unit_test_teardown(null_is_taught_where_it_is_valid, forget),
		cmocka_unit_test_teardown(only_a_large_model_gets_a_list_of_fields, forget),
		cmocka_unit_test_teardown(examples_go_after_a_system_message, forget),
		cmocka_unit_test_teardown(labels_are_spelled_as_words, forget),
		cmocka_unit_test_teardown(a_condition_leaves_the_template_its_own_system_prompt, forget),
		cmocka_unit_test_teardown(bad_examples_are_refused, forget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
