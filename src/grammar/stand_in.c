/*
 * stand_in.c
 *		Tokens that end a value, and what to write when the grammar wants it ended otherwise.
 */
#include "grammar/stand_in.h"

#include <stdlib.h>

#define AFTER_VALUE ",}]"
#define NOT_CLOSED (-1)

static bool
follows_value(char byte)
{
	return byte != '\0' && strchr(AFTER_VALUE, byte) != NULL;
}

/* How many bytes of a piece belong to the value that it closes. */
static int
value_part(OpenValue value, Slice piece)
{
	const char *quote;

	if (value == OPEN_NUMBER)
		return follows_value(piece.data[0]) ? 0 : NOT_CLOSED;
	quote = memchr(piece.data, '"', piece.len);
	if (quote == NULL || memchr(piece.data, '\\', quote - piece.data) != NULL)
		return NOT_CLOSED;
	return (int) (quote + 1 - piece.data);
}

static void
add_stand_in(Closer *closer, const TrieNode *node)
{
	if (node != NULL && node->token != NO_TOKEN)
		closer->stand_ins[closer->count++] = node->token;
}

/* The same end of the value: with the punctuation that was wanted, with any other, or alone. */
static Closer
describe_closer(const TrieNode *trie, Token token, Slice piece, size_t nkept)
{
	Closer closer = {.token = token};
	const TrieNode *node = trie;

	for (size_t i = 0; i < nkept; i++)
		node = trie_child(trie, node, (uint8_t) piece.data[i]);
	if (nkept < piece.len && follows_value(piece.data[nkept]))
		add_stand_in(&closer, trie_child(trie, node, piece.data[nkept]));
	for (const char *next = AFTER_VALUE; *next != '\0'; next++)
		add_stand_in(&closer, trie_child(trie, node, *next));
	add_stand_in(&closer, node);
	return closer;
}

/* Counts them, and describes them too if there is somewhere to. */
static int
list_closers(const Lexicon *lexicon, OpenValue value, Closer *out)
{
	int count = 0;

	for (Token token = 0; token < tokenizer_vocabulary(lexicon->tokenizer)->size; token++)
	{
		Slice piece = tokenizer_piece(lexicon->tokenizer, token);
		int nkept = lexicon_offers(lexicon, token) ? value_part(value, piece) : NOT_CLOSED;

		if (nkept != NOT_CLOSED && out != NULL)
			out[count] = describe_closer(lexicon->all, token, piece, nkept);
		count += nkept != NOT_CLOSED;
	}
	return count;
}

bool
closers_build(Closers closers[OPEN_VALUES], Lexicon *lexicon, InferError *err)
{
	for (OpenValue value = 0; value < OPEN_VALUES; value++)
	{
		int count = list_closers(lexicon, value, NULL);

		closers[value] = (Closers){arena_alloc(&lexicon->arena, count, sizeof(Closer), err), count};
		if (closers[value].items == NULL)
			return false;
		list_closers(lexicon, value, closers[value].items);
	}
	return true;
}

/*
 * A stand-in may itself have been added just before.  Closers that end a value alike have the same
 * stand-ins, so one that the grammar allows is then among them too.
 */
void
closers_allow(const Closers *closers, uint64_t *mask)
{
	for (const Closer *closer = closers->items; closer < closers->items + closers->count; closer++)
		for (int i = 0; i < closer->count; i++)
			if (mask_allows(mask, closer->stand_ins[i]))
			{
				mask_allow(mask, closer->token);
				break;
			}
}

static int
compare_closer(const void *token, const void *closer)
{
	return *(const Token *) token - ((const Closer *) closer)->token;
}

const Closer *
closers_find(const Closers *closers, Token token)
{
	return bsearch(&token, closers->items, closers->count, sizeof(Closer), compare_closer);
}
