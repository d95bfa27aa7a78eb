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

bool
literals_load(Literals *literals, const TokenTable *table, InferError *err)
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
		literals->sorted[literals->count++] = (Literal){text, token, needs_trust};
		literals->starts[true][(uint8_t) text.data[0]] = true;
		literals->starts[false][(uint8_t) text.data[0]] |= !needs_trust;
	}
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
