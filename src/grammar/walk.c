/*
 * walk.c
 *		Random answers, for checking a grammar against a validator.
 */
#include "grammar/walk.h"

#include "grammar/compiler.h"
#include "grammar/ending.h"

/* A walk may take up to this many tokens more than the shortest answer has bytes. */
#define MAX_SPARE_TOKENS 300
/* How much further it looks for the ending after a token that it has no room for. */
#define AMPLE_TOKENS 20000

typedef struct Walker
{
	Matcher *matcher;
	Matcher *ample; /* in step with it, to tell a dead end from a lack of tokens */
	const Lexicon *lexicon;
	uint64_t random;
	uint64_t *mask;
	ByteBuffer *text;
	InferError *err;
} Walker;

static uint32_t
random_below(Walker *walker, uint32_t limit)
{
	walker->random = walker->random * 6364136223846793005 + 1442695040888963407;
	return (uint32_t) ((walker->random >> 32) * limit >> 32);
}

static Token
any_allowed(Walker *walker)
{
	uint32_t count = 0;
	size_t word = 0;
	uint64_t bits;

	for (size_t i = 0; i < walker->lexicon->nwords; i++)
		count += walker->mask[i] != 0 ? __builtin_popcountll(walker->mask[i]) : 0;
	if (count == 0)
		return NO_TOKEN;
	for (count = random_below(walker, count);
		 walker->mask[word] == 0 || count >= (uint32_t) __builtin_popcountll(walker->mask[word]);
		 word++)
		count -= walker->mask[word] != 0 ? __builtin_popcountll(walker->mask[word]) : 0;
	for (bits = walker->mask[word]; count > 0; count--)
		bits &= bits - 1;
	return (Token) (64 * word + __builtin_ctzll(bits));
}

/* An even choice would seldom end a string, or try an escape, a repeat or half a character. */
static Token
choose_token(Walker *walker)
{
	static const char favourites[] = "\"\"\",\\a";
	const TrieNode *trie = walker->lexicon->all;
	uint32_t way = random_below(walker, 2 * sizeof favourites);
	int32_t byte =
		way < sizeof favourites - 1 ? favourites[way] : (int32_t) random_below(walker, 256);
	const TrieNode *node = trie_child(trie, trie, byte);

	if (way < sizeof favourites + 3 && node != NULL && node->token != NO_TOKEN &&
		mask_allows(walker->mask, node->token))
		return node->token;
	return any_allowed(walker);
}

static bool
broken(Walker *walker, const char *promise)
{
	Slice text = buffer_slice(walker->text);
	size_t shown = MIN_OF(text.len, 300);

	infer_fail(walker->err, INFER_ERR_INTERNAL, "matcher %s", promise);
	return infer_detail(walker->err, "The text ends in: %.*s", (int) shown,
						text.data + text.len - shown);
}

static bool
append_token(Walker *walker, Token token)
{
	Slice piece = tokenizer_piece(walker->lexicon->tokenizer, token);

	return !lexicon_offers(walker->lexicon, token) ||
		   buffer_append(walker->text, piece.data, piece.len, walker->err);
}

static bool
finish(Walker *walker)
{
	const Token *tokens;
	int count = matcher_ending(walker->matcher, &tokens);

	for (int i = 0; i < count; i++)
	{
		if (!matcher_commit(walker->matcher, tokens[i]))
			return broken(walker, "refused its own ending");
		if (!append_token(walker, tokens[i]))
			return false;
	}
	return matcher_may_end(walker->matcher) || broken(walker, "found no ending");
}

/* A schema whose shortest answer is "[]" may still allow an item that takes a megabyte. */
static bool
finish_before(Walker *walker, Token token)
{
	const Token *tokens;
	int count = matcher_commit(walker->ample, token) ? matcher_ending(walker->ample, &tokens)
													 : ENDING_IMPOSSIBLE;

	if (count == ENDING_IMPOSSIBLE)
		return broken(walker, "offered a token that leads to a dead end");
	if (count < 0)
		return infer_fail(walker->err, INFER_ERR_TOO_COMPLEX,
						  "walk found no ending within %d tokens", AMPLE_TOKENS);
	return finish(walker);
}

static bool
walk(Walker *walker, int max_tokens)
{
	Matcher *matcher = walker->matcher;

	for (int count = 0; count < max_tokens && !matcher_must_end(matcher); count++)
	{
		const Token *forced;
		bool is_forced = random_below(walker, 2) == 0 && matcher_forced(matcher, &forced) > 0;
		Token token;

		matcher_mask(matcher, walker->mask);
		token = is_forced ? forced[0] : choose_token(walker);
		if (token == NO_TOKEN)
			return broken(walker, "reached a dead end");
		matcher_save(matcher);
		if (!mask_allows(walker->mask, token) || !matcher_commit(matcher, token))
			return broken(walker, "refused a token that it offered");
		matcher_restore(matcher);
		if (!matcher_commit_closable(matcher, token))
			return finish_before(walker, token);
		matcher_commit(walker->ample, token);
		if (!append_token(walker, token))
			return false;
	}
	return finish(walker);
}

bool
grammar_walk(Grammar *grammar, uint64_t seed, uint64_t *mask, ByteBuffer *text, InferError *err)
{
	Walker walker = {.lexicon = &grammar->compiler->lexicon,
					 .random = seed * 0x9E3779B97F4A7C15,
					 .mask = mask,
					 .text = text,
					 .err = err};
	int max_tokens =
		add_sizes(2 * (int64_t) grammar->root->size, 8 + random_below(&walker, MAX_SPARE_TOKENS));
	bool ok = (walker.matcher = matcher_create(grammar, max_tokens, err)) != NULL &&
			  (walker.ample = matcher_create(grammar, max_tokens + AMPLE_TOKENS, err)) != NULL &&
			  walk(&walker, max_tokens);

	matcher_free(walker.matcher);
	matcher_free(walker.ample);
	return ok;
}
