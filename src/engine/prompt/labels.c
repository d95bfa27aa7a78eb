/*
 * labels.c
 *		Reads and checks a request's labels, and spells them as words.
 */
#include "engine/prompt/labels.h"

#include <stdlib.h>

#include "engine/prompt/argument.h"

static bool
check_count(const Json *list, InferError *err)
{
	if ((!json_is(list, JSON_ARRAY) && !json_is(list, JSON_OBJECT)) || list->count == 0)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "there are no labels");
		return infer_hint(err, "Give an array of labels, or an object from label to description.");
	}
	if (list->count <= MAX_LABELS)
		return true;
	infer_fail(err, INFER_ERR_TOO_COMPLEX, "there are too many labels");
	infer_detail(err, "There are %zu, and the limit is %d.", list->count, MAX_LABELS);
	return infer_hint(err, "Classify in two stages, first by group.");
}

static bool
read_label(const Json *list, int i, Label *label, InferError *err)
{
	const Json *item = &list->items[i];
	bool described = list->kind == JSON_OBJECT;

	if (item->kind != JSON_STRING && !(described && item->kind == JSON_NULL))
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "%slabel %d is not a string",
						  described ? "the description of " : "", i + 1);
	label->name = label->words = described ? item->key : item->text;
	if (described && item->kind == JSON_STRING)
		label->description = item->text;
	if (label->name.len == 0)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "label %d is empty", i + 1);
	if (label->name.len <= MAX_LABEL_BYTES)
		return true;
	infer_fail(err, INFER_ERR_TOO_COMPLEX, "label %d is too long", i + 1);
	infer_detail(err, "It has %zu bytes, and the limit is %d.", label->name.len, MAX_LABEL_BYTES);
	return infer_hint(err, "Give it a short name, and put the rest into its description.");
}

static int
compare_slices(const void *left, const void *right)
{
	return slice_compare(*(const Slice *) left, *(const Slice *) right);
}

/* Words that two labels have, or NULL.  "sorted" has room for all. */
static const Slice *
find_repeated(const Labels *labels, Slice *sorted)
{
	for (int i = 0; i < labels->count; i++)
		sorted[i] = labels->items[i].words;
	qsort(sorted, labels->count, sizeof(Slice), compare_slices);
	for (int i = 1; i < labels->count; i++)
		if (slice_equal(sorted[i - 1], sorted[i]))
			return &sorted[i];
	return NULL;
}

/* A model reads "card arrival" far better than "Card_Arrival". */
static bool
spell_as_words(Label *label, Arena *arena, InferError *err)
{
	char *words = arena_copy(arena, label->name, err);

	if (words == NULL)
		return false;
	for (size_t i = 0; i < label->name.len; i++)
		if (words[i] == '_')
			words[i] = ' ';
		else if (words[i] >= 'A' && words[i] <= 'Z')
			words[i] += 'a' - 'A';
	label->words.data = words;
	return true;
}

static bool
read_list(Labels *labels, const Json *list, Arena *arena, InferError *err)
{
	Slice *sorted = arena_alloc(arena, labels->count, sizeof(Slice), err);
	const Slice *repeated;

	if (sorted == NULL)
		return false;
	for (int i = 0; i < labels->count; i++)
		if (!read_label(list, i, &labels->items[i], err))
			return false;
	if ((repeated = find_repeated(labels, sorted)) != NULL)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "label \"%.*s\" is given twice",
						  SLICE_ARGS(*repeated));
	for (int i = 0; i < labels->count; i++)
		if (!spell_as_words(&labels->items[i], arena, err))
			return false;
	if (find_repeated(labels, sorted) != NULL)
		for (int i = 0; i < labels->count; i++)
			labels->items[i].words = labels->items[i].name;
	return true;
}

bool
labels_read(Labels *labels, const WireRequest *request, Arena *arena, InferError *err)
{
	bool judges = request->params.kind == WIRE_JUDGE;
	const Json *list = NULL;

	if (!judges && ((list = parse_argument(request->fields[WIRE_LABELS], "the list of labels",
										   INFER_ERR_INVALID_ARGUMENT, arena, err)) == NULL ||
					!check_count(list, err)))
		return false;
	labels->count = judges ? 2 : (int) list->count;
	labels->items = arena_alloc(arena, labels->count, sizeof(Label), err);
	if (labels->items == NULL)
		return false;
	if (!judges)
		return read_list(labels, list, arena, err);
	labels->items[0] = (Label){.name = slice_of("true"), .words = slice_of("Yes")};
	labels->items[1] = (Label){.name = slice_of("false"), .words = slice_of("No")};
	return true;
}

const Label *
labels_find(const Labels *labels, Slice name)
{
	for (int i = 0; i < labels->count; i++)
		if (slice_equal(labels->items[i].name, name))
			return &labels->items[i];
	return NULL;
}

void
label_describe(const Label *label, Phrase *phrase)
{
	phrase_add(phrase, label->words);
	phrase_say(phrase, label->description.len > 0 ? ": " : "");
	phrase_add(phrase, label->description);
}
