/*
 * wording.c
 *		The words that are put around a row to ask for an extraction, a label or a verdict.
 *
 * All that is long goes before the row, where the prefix cache serves it.
 */
#include "engine/prompt/wording.h"

#include "engine/prompt/outline.h"

#define NO_INPUT "N/A"

static void
add_line(Phrase *phrase, Slice line)
{
	if (line.len > 0)
		phrase_separate(phrase, "\n");
	phrase_add(phrase, line);
}

/* A model that has not seen an item's keys would sooner end the array than start one. */
static void
ask_for_items(const Json *schema, Phrase *system)
{
	add_line(system, slice_of("Extract every item that the text mentions, as a JSON array like ["));
	outline_sketch(schema, system);
	phrase_say(system, ", ...], or [] if there is none.");
}

/* The grammar writes the required keys.  The model can write the others only if it knows them. */
static void
ask_for_facts(const Json *schema, Phrase *system)
{
	size_t plain_len;

	add_line(system, slice_of("Extract the facts that the text states as JSON."));
	plain_len = system->bytes.len;
	add_line(system, slice_of("Use this form: "));
	if (!outline_sketch(schema, system))
		system->bytes.len = plain_len;
}

static void
word_extraction(const WireRequest *request, const Json *schema, Phrase *system)
{
	const Json *description = json_get(schema, "description");

	if ((request->params.flags & WIRE_ITEMS) != 0)
		ask_for_items(schema, system);
	else
		ask_for_facts(schema, system);
	add_line(system, request->fields[WIRE_INSTRUCTION]);
	if (json_is(description, JSON_STRING))
		add_line(system, description->text);
	outline_describe(schema, system);
}

static void
word_classification(Wording *wording, const WireRequest *request, const Labels *labels,
					Phrase *system)
{
	add_line(system, request->fields[WIRE_INSTRUCTION]);
	add_line(system, slice_of("Classify the text. The labels are:"));
	for (int i = 0; i < labels->count; i++)
	{
		phrase_say(system, "\n- ");
		label_describe(&labels->items[i], system);
	}
	wording->before = slice_of("Text: ");
	wording->lead_in = slice_of("Label:");
	wording->ends_label = true;
	wording->baselines[0] = slice_of(NO_INPUT);
	wording->baselines[1] = slice_of("");
}

static bool
surround(const char *before, Slice text, const char *after, Arena *arena, Slice *out,
		 InferError *err)
{
	Phrase phrase = {.err = err};

	phrase_say(&phrase, before);
	phrase_add(&phrase, text);
	phrase_say(&phrase, after);
	return phrase_finish(&phrase, arena, out);
}

/*
 * An empty input is no neutral baseline here: a good model says no to it.  The line between yes
 * and no is drawn among inputs that say nothing, deny the condition and state it.  The last draws
 * a far stronger yes than a real row does, so it is one against three.
 */
static bool
word_verdict(Wording *wording, Slice condition, Arena *arena, InferError *err)
{
	Slice *baselines = wording->baselines;

	if (condition.len == 0)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "the condition is empty");
	if (condition.data[condition.len - 1] == '.' || condition.data[condition.len - 1] == '?')
		condition.len--;
	wording->lead_in = slice_of("The answer is");
	baselines[0] = slice_of(NO_INPUT);
	return surround("It is not true that: ", condition, ".", arena, &baselines[1], err) &&
		   surround("", condition, "? No.", arena, &baselines[2], err) &&
		   surround("", condition, ".", arena, &baselines[3], err) &&
		   surround("\nBased on the text above, can we conclude that \"", condition,
					"\"? Yes or No?", arena, &wording->after, err);
}

bool
wording_choose(Wording *wording, const WireRequest *request, const Json *schema,
			   const Labels *labels, Arena *arena, InferError *err)
{
	uint32_t kind = request->params.kind;
	Phrase system = {.err = err};

	*wording = (Wording){.system = request->fields[WIRE_SYSTEM_PROMPT]};
	if (kind != WIRE_EXTRACT && !wire_kind_chooses(kind))
		return true;
	if (kind == WIRE_JUDGE && !word_verdict(wording, request->fields[WIRE_INSTRUCTION], arena, err))
		return false;
	phrase_add(&system, wording->system);
	if (kind == WIRE_EXTRACT)
		word_extraction(request, schema, &system);
	else if (kind != WIRE_JUDGE)
		word_classification(wording, request, labels, &system);
	return phrase_finish(&system, arena, &wording->system);
}
