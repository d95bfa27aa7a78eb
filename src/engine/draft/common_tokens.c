/*
 * common_tokens.c
 *		Compares two files' lists of tokens, and keeps a draft model to their common part.
 */
#include "engine/draft/common_tokens.h"

#define TOKENS_KEY "tokenizer.ggml.tokens"
#define TYPES_KEY "tokenizer.ggml.token_type"

/* GGUF's types from "control" to "unused", which no merge or byte gives. */
#define FIRST_SPECIAL_TYPE 3
#define LAST_SPECIAL_TYPE 5

static bool
refuse_vocabulary(InferError *err)
{
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "the draft model has another vocabulary");
	return infer_hint(err, "Use a smaller model of the same family.");
}

static const GgufValue *
find_tokens(const Gguf *gguf, InferError *err)
{
	const GgufValue *tokens = gguf_find(gguf, TOKENS_KEY);

	if (tokens != NULL && tokens->is_array && tokens->type == GGUF_STRING && tokens->count > 0)
		return tokens;
	(void) gguf_corrupt(err, "It has no list of tokens.");
	return NULL;
}

static bool
are_special(const Gguf *gguf, size_t first, size_t end)
{
	const GgufValue *types = gguf_find(gguf, TYPES_KEY);
	int64_t type;

	for (size_t i = first; i < end; i++)
		if (types == NULL || i >= types->count || !gguf_item_int(types, i, &type) ||
			type < FIRST_SPECIAL_TYPE || type > LAST_SPECIAL_TYPE)
			return false;
	return true;
}

static bool
check_spellings(const GgufValue *wanted, const GgufValue *found, int count, InferError *err)
{
	const char *next_wanted = wanted->items;
	const char *next_found = found->items;

	for (int i = 0; i < count; i++)
		if (!slice_equal(gguf_next_string(&next_wanted), gguf_next_string(&next_found)))
			return refuse_vocabulary(err) || infer_detail(err, "Its token %d differs.", i);
	return true;
}

bool
common_tokens_count(const Gguf *target, const Gguf *draft, int draft_embeddings, int *count,
					InferError *err)
{
	const GgufValue *wanted;
	const GgufValue *found;

	if ((wanted = find_tokens(target, err)) == NULL || (found = find_tokens(draft, err)) == NULL)
		return false;
	if (found->count != (size_t) draft_embeddings)
		return gguf_corrupt(err, "It has %zu tokens, but embeddings for %d.", found->count,
							draft_embeddings);
	*count = (int) MIN_OF(wanted->count, found->count);
	if (!are_special(target, *count, wanted->count) || !are_special(draft, *count, found->count))
		return refuse_vocabulary(err) ||
			   infer_detail(err, "It has %zu tokens, not %zu.", found->count, wanted->count);
	return check_spellings(wanted, found, *count, err);
}

/* The lists are the job's, so each is cut short rather than filtered.  A mask may be too long. */
static void
confine_pick(Pick *pick, int count)
{
	for (int i = 0; i < pick->nseen; i++)
		if (pick->seen[i].token >= count)
			pick->nseen = i;
	for (int i = 0; i < pick->nbanned; i++)
		if (pick->banned[i] >= count)
			pick->nbanned = i;
}

void
common_tokens_confine(Batch *batch, int count)
{
	for (int i = 0; i < batch->nrows; i++)
		batch->rows[i].token = MIN_OF(batch->rows[i].token, count - 1);
	for (int i = 0; i < batch->npicks; i++)
		confine_pick(&batch->picks[i], count);
}
