/*
 * literals.c
 *		Finds control and user-defined tokens, by walking a sorted list as if it were a trie.
 *
 * Literals are valid UTF-8, so a match in valid text never splits a character.
 */
#include "text/literals.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "text/utf8.h"

/* Bounds the work at each byte of a text. */
#define MAX_LITERAL_BYTES 256

static bool
is_literal(const TokenTable *table, Token token)
{
	return (table->roles[token] == TOKEN_CONTROL || table->roles[token] == TOKEN_USER_DEFINED) &&
		   token_table_piece(table, token).len > 0;
}

static int
compare_literals(const void *left, const void *right)
{
	const Literal *a = left;
	const Literal *b = right;
	int order = slice_compare(a->text, b->text);

	return order != 0 ? order : a->token - b->token;
}

/* For literals that are still in the order of their tokens, as the key's are. */
static bool
read_strips(Literals *literals, const Gguf *gguf, bool after, InferError *err)
{
	const char *key = after ? STRIP_AFTER_KEY : STRIP_BEFORE_KEY;
	const GgufValue *ids = gguf_find(gguf, key);
	size_t at = 0;

	for (size_t i = 0; ids != NULL && i < ids->count; i++)
	{
		int64_t id;

		if (!gguf_item_int(ids, i, &id))
			return gguf_corrupt(err, "Key \"%s\" is not an array of tokens.", key);
		while (at < literals->count && literals->sorted[at].token < id)
			at++;
		if (at < literals->count && literals->sorted[at].token == id)
			literals->sorted[at].strips[after] = true;
	}
	return true;
}

static bool
key_mentions(const Gguf *gguf, const char *key, const char *word)
{
	Slice value = slice_of("");
	char text[128];
	InferError ignored;

	gguf_get_string(gguf, key, &value, &ignored);
	infer_set_text(text, sizeof text, "%.*s", SLICE_ARGS(value));
	return strcasestr(text, word) != NULL;
}

/* Phi-3's markers swallow the line ends in its template, which other converters do not record. */
static void
assume_strips(Literals *literals, const Gguf *gguf)
{
	if (gguf_find(gguf, STRIP_AFTER_KEY) != NULL ||
		!key_mentions(gguf, "tokenizer.ggml.model", "llama") ||
		!(key_mentions(gguf, "general.architecture", "phi3") ||
		  key_mentions(gguf, "general.name", "phi3") ||
		  key_mentions(gguf, "general.name", "phi-3")))
		return;
	for (Literal *literal = literals->sorted; literal < literals->sorted + literals->count;
		 literal++)
		literal->strips[true] = !slice_is(literal->text, "<unk>") &&
								!slice_is(literal->text, "<s>") &&
								!slice_is(literal->text, "<|endoftext|>");
}

bool
literals_load(Literals *literals, const Gguf *gguf, const TokenTable *table, InferError *err)
{
	size_t count = 0;

	for (Token token = 0; token < table->vocabulary.size; token++)
		count += is_literal(table, token);
	literals->sorted = infer_alloc(count + 1, sizeof(Literal), err);
	if (literals->sorted == NULL)
		return false;
	for (Token token = 0; token < table->vocabulary.size; token++)
	{
		Slice text = token_table_piece(table, token);
		bool needs_trust = table->roles[token] == TOKEN_CONTROL;

		if (!is_literal(table, token))
			continue;
		if (text.len > MAX_LITERAL_BYTES || utf8_valid_length(text) < text.len)
			return gguf_corrupt(err, "Special token %d is not UTF-8 text of at most %d bytes.",
								token, MAX_LITERAL_BYTES);
		literals->sorted[literals->count++] = (Literal){text, token, .needs_trust = needs_trust};
		literals->starts[true][(uint8_t) text.data[0]] = true;
		literals->starts[false][(uint8_t) text.data[0]] |= !needs_trust;
	}
	if (!read_strips(literals, gguf, false, err) || !read_strips(literals, gguf, true, err))
		return false;
	assume_strips(literals, gguf);
	qsort(literals->sorted, literals->count, sizeof(Literal), compare_literals);
	return true;
}

void
literals_free(Literals *literals)
{
	infer_free(literals->sorted);
}

/* Among literals that agree before "depth", the first whose byte there is at least this one. */
static const Literal *
first_from(const Literal *low, const Literal *high, size_t depth, int byte)
{
	while (low < high)
	{
		const Literal *middle = low + (high - low) / 2;

		if (middle->text.len <= depth || (uint8_t) middle->text.data[depth] < byte)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const Literal *
longest_at(const Literals *literals, Slice text, const char *trusted, size_t at)
{
	const Literal *low = literals->sorted;
	const Literal *high = low + literals->count;
	const Literal *longest = NULL;
	bool all_trusted = trusted != NULL;

	for (size_t depth = 0; at + depth < text.len && low < high; depth++)
	{
		int byte = (uint8_t) text.data[at + depth];

		all_trusted = all_trusted && trusted[at + depth] != 0;
		low = first_from(low, high, depth, byte);
		high = first_from(low, high, depth, byte + 1);
		if (low < high && low->text.len == depth + 1 && (all_trusted || !low->needs_trust))
			longest = low;
	}
	return longest;
}

const Literal *
literals_find(const Literals *literals, Slice text, const char *trusted, size_t *at)
{
	for (size_t i = *at; i < text.len; i++)
	{
		const Literal *found;

		if (literals->starts[trusted != NULL && trusted[i] != 0][(uint8_t) text.data[i]] &&
			(found = longest_at(literals, text, trusted, i)) != NULL)
		{
			*at = i;
			return found;
		}
	}
	*at = text.len;
	return NULL;
}
