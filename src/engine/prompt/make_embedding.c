/*
 * make_embedding.c
 *		Makes the jobs that embed text: for a vector, or for the nearest label.
 */
#include "engine/job/kinds.h"
#include "engine/prompt/examples.h"
#include "engine/prompt/phrase.h"
#include "engine/prompt/prompter.h"
#include "text/utf8.h"

static bool
too_long(int context, InferError *err)
{
	infer_fail(err, INFER_ERR_LIMIT, "input is too long for the model's context");
	infer_detail(err, "The context holds %d tokens.", context);
	return infer_hint(err,
					  "Split the input, or pass options => '{\"on_overflow\": \"truncate\"}'.");
}

/*
 * Removes a part from the front of the text.  Its tokens more than fill the context, unless the
 * tokenizer drops text.  That is WordPiece, whose tokens a cut before a space leaves as they are.
 */
static Slice
take_part(const Prompter *prompter, Slice *text)
{
	bool at_space = tokenizer_vocabulary(prompter->info->tokenizer)->drops_text;
	Slice part = {text->data, MIN_OF(text->len, prompter_most_bytes(prompter) + 1)};

	while (part.len < text->len &&
		   (at_space ? text->data[part.len] != ' ' : utf8_is_continuation(text->data[part.len])))
		part.len++;
	*text = (Slice){text->data + part.len, text->len - part.len};
	return part;
}

/*
 * Leaves the text in prompter->tokens, between the tokens that the model wants around it.  Of a
 * long text, only the start is read.
 */
static bool
encode(Prompter *prompter, Slice text, bool may_cut, InferError *err)
{
	Tokenizer *tokenizer = prompter->info->tokenizer;
	const Vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
	int room = prompter->info->context_length - vocabulary->wants_eos;

	if (!may_cut && !vocabulary->drops_text && text.len > prompter_most_bytes(prompter))
		return too_long(prompter->info->context_length, err);
	if (!prompter_begin_plain(prompter, err))
		return false;
	while (text.len > 0 && prompter_count(prompter) <= room)
		if (!tokenizer_encode(tokenizer, take_part(prompter, &text), NULL, &prompter->tokens, err))
			return false;
	if (prompter_count(prompter) > room && !may_cut)
		return too_long(prompter->info->context_length, err);
	prompter->tokens.len = MIN_OF(prompter_count(prompter), room) * sizeof(Token);
	if (vocabulary->wants_eos)
		return buffer_append(&prompter->tokens, &vocabulary->eos, sizeof(Token), err);
	return prompter_count(prompter) > 0 ||
		   infer_fail(err, INFER_ERR_INVALID_INPUT, "this model cannot embed an empty text");
}

static bool
encode_row(Prompter *prompter, const WireRequest *request, JobSource *source, InferError *err)
{
	if (!encode(prompter, request->fields[WIRE_INPUT], (request->params.flags & WIRE_TRUNCATE) != 0,
				err))
		return false;
	*source = prompter_source(prompter, request);
	return true;
}

Job *
prompter_make_embedding_job(Prompter *prompter, const WireRequest *request, InferError *err)
{
	JobSource source;

	return encode_row(prompter, request, &source, err)
			   ? embedding_job_create(&source, prompter->info->model, err)
			   : NULL;
}

static bool
set_sample(Prompter *prompter, Centroids *centroids, int number, int label, Slice text,
		   InferError *err)
{
	Sample *sample = &centroids->samples[number];

	if (!encode(prompter, text, true, err))
	{
		/* It is no fault of the row's. */
		if (err->code == INFER_ERR_INVALID_INPUT)
			err->code = INFER_ERR_INVALID_ARGUMENT;
		return false;
	}
	*sample = (Sample){.text = prompter_run(prompter), .label = label};
	centroids->longest = MAX_OF(centroids->longest, sample->text.count);
	return token_run_keep(&sample->text, &centroids->counted.arena, err);
}

static bool
set_samples(Prompter *prompter, Centroids *centroids, const Labels *labels,
			const Examples *examples, InferError *err)
{
	for (int i = 0; i < labels->count; i++)
	{
		Phrase phrase = {.err = err};
		Slice text;

		label_describe(&labels->items[i], &phrase);
		if (!phrase_finish(&phrase, &prompter->arena, &text) ||
			!set_sample(prompter, centroids, i, i, text, err))
			return false;
	}
	for (int i = 0; i < examples->count; i++)
		if (!set_sample(prompter, centroids, labels->count + i,
						(int) (examples->items[i].label - labels->items), examples->items[i].input,
						err))
			return false;
	return true;
}

static Centroids *
make_centroids(Prompter *prompter, const WireRequest *request, InferError *err)
{
	Centroids *centroids;
	Examples examples;
	Labels labels;

	if (!labels_read(&labels, request, &prompter->arena, err) ||
		!examples_read(&examples, request, &labels, &prompter->arena, err))
		return NULL;
	centroids = centroids_create(labels.count, labels.count + examples.count,
								 prompter->info->model->width, err);
	if (centroids == NULL || set_samples(prompter, centroids, &labels, &examples, err))
		return centroids;
	counted_release(&centroids->counted);
	return NULL;
}

static bool
check_no_instruction(const WireRequest *request, InferError *err)
{
	if (request->fields[WIRE_INSTRUCTION].len == 0 && request->fields[WIRE_SYSTEM_PROMPT].len == 0)
		return true;
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT,
			   "an embedding model takes no instruction or system prompt");
	return infer_hint(err, "Describe the labels, or give examples.");
}

Job *
prompter_make_nearest_job(Prompter *prompter, const WireRequest *request, InferError *err)
{
	Centroids *centroids;
	JobSource source;
	Slice key;

	arena_free(&prompter->arena);
	if (!check_no_instruction(request, err) ||
		!label_cache_key(request, &prompter->arena, &key, err))
		return NULL;
	if ((centroids = label_cache_find(&prompter->label_cache, key)) == NULL &&
		((centroids = make_centroids(prompter, request, err)) == NULL ||
		 !label_cache_add(&prompter->label_cache, key, &centroids->counted, err)))
		return NULL;
	return encode_row(prompter, request, &source, err)
			   ? nearest_job_create(&source, prompter->info->model, centroids, err)
			   : NULL;
}
