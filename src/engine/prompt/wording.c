/*
 * wording.c
 *		The words that are put around a row to ask for an extraction, a label or a verdict.
 *
 * All that is long goes before the row, where the prefix cache serves it.
 */
#include "engine/prompt/wording.h"

#include "engine/prompt/outline.h"

#define NO_INPUT "N/A"
#define OTHER_MATTER "She joined the firm in 2019 and now leads a small team."
/* A smaller model that has said null once goes on saying it. */
#define WEIGHTS_TO_LEARN_NULL 300000000
/* A list of the fields and their values helps a larger model, and confuses a smaller one. */
#define WEIGHTS_TO_USE_A_LIST 1000000000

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
ask_for_facts(const Json *schema, bool has_shown_null, Phrase *system)
{
	size_t plain_len;

	add_line(system, slice_of("Extract the facts that the text states as JSON."));
	phrase_say(system, has_shown_null ? " Use null for whatever it does not state." : "");
	plain_len = system->bytes.len;
	add_line(system, slice_of("Use this form: "));
	if (!outline_sketch(schema, system))
		system->bytes.len = plain_len;
}

/* Being told to say null does next to nothing.  Having said it once does. */
static bool
teach_null(Wording *wording, const Json *schema, Arena *arena, InferError *err)
{
	Phrase answer = {.err = err};

	if (outline_print_blank(schema, &answer))
		wording->lesson_input = slice_of("No details are given.");
	return phrase_finish(&answer, arena, &wording->lesson_answer);
}

static void
list_fields(const Json *schema, Phrase *system)
{
	size_t plain_len = system->bytes.len;

	add_line(system, slice_of("The fields are:"));
	if (!outline_list(schema, system))
		system->bytes.len = plain_len;
}

static bool
word_extraction(Wording *wording, const Question *question, Arena *arena, Phrase *system)
{
	const WireRequest *request = question->request;
	const Json *schema = question->schema;
	const Json *description = json_get(schema, "description");
	bool wants_items = (request->params.flags & WIRE_ITEMS) != 0;
	bool is_untaught = !wants_items && request->fields[WIRE_EXAMPLES].data == NULL;

	if (is_untaught && question->model_weights >= WEIGHTS_TO_LEARN_NULL &&
		!teach_null(wording, schema, arena, system->err))
		return false;
	if (wants_items)
		ask_for_items(schema, system);
	else
		ask_for_facts(schema, wording->lesson_input.data != NULL, system);
	add_line(system, request->fields[WIRE_INSTRUCTION]);
	if (json_is(description, JSON_STRING))
		add_line(system, description->text);
	if (is_untaught && question->model_weights >= WEIGHTS_TO_USE_A_LIST)
		list_fields(schema, system);
	else
		outline_describe(schema, system);
	return true;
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
 * and no is drawn among inputs that say nothing, speak of other things, deny the condition and
 * state it.  The last draw a far stronger yes than a real row does, so they are one in four.  A
 * small model's answer to any one of them is mostly noise, so there are eight.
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
	baselines[1] = slice_of("The meeting was moved to Thursday afternoon.");
	baselines[2] = slice_of("Why has my parcel not arrived yet?");
	baselines[3] = slice_of(OTHER_MATTER);
	return surround("It is not true that: ", condition, ".", arena, &baselines[4], err) &&
		   surround("", condition, "? No.", arena, &baselines[5], err) &&
		   surround("", condition, ".", arena, &baselines[6], err) &&
		   surround(OTHER_MATTER " ", condition, ".", arena, &baselines[7], err) &&
		   surround("\nBased on the text above, can we conclude that \"", condition,
					"\"? Yes or No?", arena, &wording->after, err);
}

bool
wording_choose(Wording *wording, const Question *question, Arena *arena, InferError *err)
{
	const WireRequest *request = question->request;
	uint32_t kind = request->params.kind;
	Phrase system = {.err = err};

	*wording = (Wording){.system = request->fields[WIRE_SYSTEM_PROMPT]};
	if (kind == WIRE_JUDGE)
		return word_verdict(wording, request->fields[WIRE_INSTRUCTION], arena, err);
	if (kind != WIRE_EXTRACT && !wire_kind_chooses(kind))
		return true;
	phrase_add(&system, wording->system);
	if (kind != WIRE_EXTRACT)
		word_classification(wording, request, question->labels, &system);
	else if (!word_extraction(wording, question, arena, &system))
		system.failed = true;
	return phrase_finish(&system, arena, &wording->system);
}
