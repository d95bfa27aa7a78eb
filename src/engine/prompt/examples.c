/*
 * examples.c
 *		Reads and checks a request's examples.
 */
#include "engine/prompt/examples.h"

#include "engine/prompt/argument.h"

#define MAX_EXAMPLES 10000
#define EXAMPLES_HINT "Give examples as [{\"input\": \"...\", \"output\": ...}]."

static const Label *
label_named_by(const Labels *labels, const Json *output)
{
	if (output->kind == JSON_STRING || output->kind == JSON_NUMBER)
		return labels_find(labels, output->text);
	if (output->kind == JSON_TRUE || output->kind == JSON_FALSE)
		return labels_find(labels, slice_of(output->kind == JSON_TRUE ? "true" : "false"));
	return NULL;
}

static bool
read_example(Example *example, const Json *item, int number, InferError *err)
{
	const Json *input = json_get(item, "input");

	example->output = json_get(item, "output");
	if (json_is(input, JSON_STRING) && example->output != NULL)
	{
		example->input = input->text;
		return true;
	}
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "example %d lacks %s", number,
			   example->output == NULL ? "an \"output\"" : "a string as its \"input\"");
	infer_hint(err, EXAMPLES_HINT);
	return false;
}

static bool
read_output(Example *example, const WireParams *params, const Labels *labels, int number,
			InferError *err)
{
	const char *wanted = NULL;

	if (wire_kind_chooses(params->kind) &&
		(example->label = label_named_by(labels, example->output)) == NULL)
		wanted = params->kind == WIRE_JUDGE ? "true or false" : "one of the labels";
	else if ((params->flags & WIRE_ITEMS) != 0 && example->output->kind != JSON_ARRAY)
		wanted = "an array of items";
	return wanted == NULL || infer_fail(err, INFER_ERR_INVALID_ARGUMENT,
										"the output of example %d is not %s", number, wanted);
}

static bool
check_list(const Json *list, InferError *err)
{
	if (list->kind != JSON_ARRAY)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"examples\" is not an array");
		return infer_hint(err, EXAMPLES_HINT);
	}
	if (list->count <= MAX_EXAMPLES)
		return true;
	infer_fail(err, INFER_ERR_TOO_COMPLEX, "there are too many examples");
	infer_detail(err, "There are %zu, and the limit is %d.", list->count, MAX_EXAMPLES);
	return infer_hint(err, "Use a sample of them.");
}

bool
examples_read(Examples *examples, const WireRequest *request, const Labels *labels, Arena *arena,
			  InferError *err)
{
	Slice text = request->fields[WIRE_EXAMPLES];
	const Json *list;

	*examples = (Examples){0};
	if (text.data == NULL)
		return true;
	list = parse_argument(text, "the list of examples", INFER_ERR_INVALID_ARGUMENT, arena, err);
	if (list == NULL || !check_list(list, err) ||
		(examples->items = arena_alloc(arena, list->count, sizeof(Example), err)) == NULL)
		return false;
	examples->count = (int) list->count;
	for (int i = 0; i < examples->count; i++)
		if (!read_example(&examples->items[i], &list->items[i], i + 1, err) ||
			!read_output(&examples->items[i], &request->params, labels, i + 1, err))
			return false;
	return true;
}
