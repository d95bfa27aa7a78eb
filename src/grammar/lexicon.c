/*
 * lexicon.c
 *		A vocabulary arranged for masks: tries of its tokens, and masks that never change.
 */
#include "grammar/lexicon.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "grammar/grammar.h"
#include "grammar/spelling.h"
#include "text/utf8.h"

typedef struct Entry
{
	Slice piece;
	Token token;
	int plain_length; /* in characters, or 0 if it is not plain */
	int family;		  /* or NOT_PLAIN */
} Entry;

#define NOT_PLAIN (-1)
#define LETTERS (GROUP_LOWER | GROUP_UPPER)

/* A token belongs to the first that fits it. */
static const Family family_groups[FAMILY_COUNT] = {
	{.first = GROUP_LOWER, .rest = GROUP_LOWER},
	{.first = LETTERS, .rest = LETTERS},
	{.first = GROUP_SPACE, .rest = GROUP_LOWER},
	{.first = GROUP_SPACE, .rest = LETTERS},
	{.first = GROUP_OTHER_ASCII, .rest = LETTERS},
	{.first = GROUP_SPACE | GROUP_WIDE, .rest = GROUP_WIDE},
	{.first = ~0U, .rest = ~0U},
};

typedef struct TrieBuilder
{
	TrieNode *nodes;
	int count;
	bool by_character;
} TrieBuilder;

bool
lexicon_offers(const Lexicon *lexicon, Token token)
{
	const Vocabulary *vocabulary = tokenizer_vocabulary(lexicon->tokenizer);
	size_t len;

	if (token < 0 || token >= vocabulary->size || tokenizer_is_control(lexicon->tokenizer, token))
		return false;
	for (int i = 0; i < vocabulary->nenders; i++)
		if (vocabulary->enders[i] == token)
			return false;
	len = tokenizer_piece(lexicon->tokenizer, token).len;
	return len > 0 && len <= MAX_PIECE;
}

static int
plain_length(Slice piece)
{
	int length = 0;

	for (size_t at = 0; at < piece.len; length++)
		if (!is_plain(utf8_next(piece, &at)))
			return 0;
	return length;
}

static int
family_of(Slice plain)
{
	size_t at = 0;
	unsigned first = character_group(utf8_next(plain, &at));
	unsigned rest = 0;
	int family = 0;

	while (at < plain.len)
		rest |= character_group(utf8_next(plain, &at));
	while ((first & ~family_groups[family].first) != 0 || (rest & ~family_groups[family].rest) != 0)
		family++;
	return family;
}

static bool
has_control(Slice piece)
{
	for (size_t i = 0; i < piece.len; i++)
		if ((uint8_t) piece.data[i] < ' ')
			return true;
	return false;
}

static int
compare_entries(const void *a, const void *b)
{
	const Entry *x = a;
	const Entry *y = b;
	int order = slice_compare(x->piece, y->piece);

	return order != 0 ? order : x->token - y->token;
}

/* The end of the run of entries with the first one's label at an offset, which moves past it. */
static const Entry *
take_label(const TrieBuilder *builder, const Entry *first, const Entry *end, size_t *offset,
		   int32_t *label)
{
	const Entry *entry = first;

	*label = builder->by_character ? utf8_next(first->piece, offset)
								   : (uint8_t) first->piece.data[(*offset)++];
	while (entry < end && slice_starts_with(entry->piece, (Slice){first->piece.data, *offset}))
		entry++;
	return entry;
}

/* The entries are those that pass through the node, which is "depth" bytes down. */
static void
fill_node(TrieBuilder *builder, TrieNode *node, const Entry *begin, const Entry *end, size_t depth)
{
	TrieNode *child;

	node->token = begin < end && begin->piece.len == depth ? begin++->token : NO_TOKEN;
	node->first_child = builder->count;
	for (const Entry *entry = begin; entry < end; node->nchildren++)
		entry = take_label(builder, entry, end, &(size_t){depth},
						   &builder->nodes[builder->count++].label);
	for (child = &builder->nodes[node->first_child]; begin < end; child++)
	{
		size_t deeper = depth;
		const Entry *next = take_label(builder, begin, end, &deeper, &child->label);

		fill_node(builder, child, begin, next, deeper);
		begin = next;
	}
}

static const TrieNode *
build_trie(Arena *arena, const Entry *entries, int count, bool by_character, InferError *err)
{
	TrieBuilder builder = {.count = 1, .by_character = by_character};
	size_t nnodes = 1;

	for (int i = 0; i < count; i++)
	{
		size_t shared = 0;

		while (i > 0 && shared < entries[i - 1].piece.len &&
			   entries[i - 1].piece.data[shared] == entries[i].piece.data[shared])
			shared++;
		nnodes += entries[i].piece.len - shared;
	}
	builder.nodes = arena_alloc(arena, nnodes, sizeof(TrieNode), err);
	if (builder.nodes != NULL)
		fill_node(&builder, builder.nodes, entries, entries + count, 0);
	return builder.nodes;
}

/* Sorted by their bytes, and without twins. */
static int
list_entries(Lexicon *lexicon, Entry *entries, Twin *twins)
{
	int count = 0;
	int kept = 0;

	for (Token token = 0; token < tokenizer_vocabulary(lexicon->tokenizer)->size; token++)
		if (lexicon_offers(lexicon, token))
		{
			Slice piece = tokenizer_piece(lexicon->tokenizer, token);
			int length = plain_length(piece);

			entries[count++] =
				(Entry){piece, token, length, length > 0 ? family_of(piece) : NOT_PLAIN};
			lexicon->longest = MAX_OF(lexicon->longest, (int) piece.len);
		}
	qsort(entries, count, sizeof(Entry), compare_entries);
	for (int i = 0; i < count; i++)
		if (kept > 0 && slice_equal(entries[i].piece, entries[kept - 1].piece))
			twins[lexicon->ntwins++] = (Twin){entries[kept - 1].token, entries[i].token};
		else
			entries[kept++] = entries[i];
	lexicon->twins = twins;
	return kept;
}

static bool
tabulate_plain(Lexicon *lexicon, const Entry *entries, int count, InferError *err)
{
	size_t nwords = lexicon->nwords;
	uint64_t *masks =
		arena_alloc(&lexicon->arena, (lexicon->longest + 1) * nwords, sizeof(uint64_t), err);

	if (masks == NULL)
		return false;
	for (int i = 0; i < count; i++)
		if (entries[i].family != NOT_PLAIN)
			mask_allow(masks + entries[i].plain_length * nwords, entries[i].token);
	for (size_t word = nwords; word < (lexicon->longest + 1) * nwords; word++)
		masks[word] |= masks[word - nwords];
	lexicon->plain_within = masks;
	return true;
}

static int
select_entries(const Entry *entries, int count, int family, bool controls, Entry *selected)
{
	int nselected = 0;

	for (int i = 0; i < count; i++)
		if (entries[i].family == family && (controls || !has_control(entries[i].piece)))
			selected[nselected++] = entries[i];
	return nselected;
}

static bool
build_family(Lexicon *lexicon, int number, const Entry *members, int count, InferError *err)
{
	Family *family = &lexicon->families[number];
	uint64_t *tokens = arena_alloc(&lexicon->arena, lexicon->nwords, sizeof(uint64_t), err);

	if (tokens == NULL)
		return false;
	*family = family_groups[number];
	for (int i = 0; i < count; i++)
	{
		mask_allow(tokens, members[i].token);
		family->longest = MAX_OF(family->longest, members[i].plain_length);
	}
	family->tokens = tokens;
	family->trie = build_trie(&lexicon->arena, members, count, true, err);
	return family->trie != NULL;
}

static bool
build_tries(Lexicon *lexicon, const Entry *entries, int count, Entry *part, InferError *err)
{
	Arena *arena = &lexicon->arena;

	if (!tabulate_plain(lexicon, entries, count, err))
		return false;
	for (int i = 0; i < FAMILY_COUNT; i++)
		if (!build_family(lexicon, i, part, select_entries(entries, count, i, false, part), err))
			return false;
	for (int quoted = 0; quoted <= 1; quoted++)
		if ((lexicon->other[quoted] =
				 build_trie(arena, part, select_entries(entries, count, NOT_PLAIN, !quoted, part),
							false, err)) == NULL)
			return false;
	return (lexicon->all = build_trie(arena, entries, count, false, err)) != NULL;
}

bool
lexicon_build(Lexicon *lexicon, const Tokenizer *tokenizer, InferError *err)
{
	int size = tokenizer_vocabulary(tokenizer)->size;
	Entry *entries = infer_alloc(2 * (size_t) size, sizeof(Entry), err);
	Twin *twins;
	bool ok;

	*lexicon = (Lexicon){.tokenizer = tokenizer, .nwords = MASK_WORDS(size), .longest = 1};
	ok = entries != NULL &&
		 (twins = arena_alloc(&lexicon->arena, size, sizeof(Twin), err)) != NULL &&
		 build_tries(lexicon, entries, list_entries(lexicon, entries, twins), entries + size, err);
	infer_free(entries);
	return ok;
}

void
lexicon_free(Lexicon *lexicon)
{
	arena_free(&lexicon->arena);
}

const TrieNode *
trie_child(const TrieNode *trie, const TrieNode *node, int32_t label)
{
	const TrieNode *child = trie + node->first_child;

	for (int count = node->nchildren; count > 1; count -= count / 2)
		child += child[count / 2].label <= label ? count / 2 : 0;
	return node->nchildren > 0 && child->label == label ? child : NULL;
}

int
lexicon_cut(const Lexicon *lexicon, Slice text, Token *tokens, int room)
{
	int count = 0;

	for (size_t start = 0, end = 0; start < text.len; start = end, count++)
	{
		const TrieNode *node = lexicon->all;

		if (count == room)
			return -1;
		for (size_t at = start;
			 at < text.len &&
			 (node = trie_child(lexicon->all, node, (uint8_t) text.data[at])) != NULL;
			 at++)
			if (node->token != NO_TOKEN)
			{
				tokens[count] = node->token;
				end = at + 1;
			}
		if (end == start)
			return -1;
	}
	return count;
}
