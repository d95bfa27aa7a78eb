/*
 * lexicon.h
 *		A vocabulary arranged for masks: tries of its tokens, and masks that never change.
 */
#ifndef INFER_GRAMMAR_LEXICON_H
#define INFER_GRAMMAR_LEXICON_H

#include "base/arena.h"
#include "text/tokenizer.h"

/* Longer tokens are never offered: a matcher has room for the steps of this many bytes. */
#define MAX_PIECE 128

/* A trie is an array of these, with the root first.  A node's children lie together, in order. */
typedef struct TrieNode
{
	int32_t label; /* a byte or a character */
	Token token;   /* or NO_TOKEN */
	int32_t first_child;
	int32_t nchildren;
} TrieNode;

/* A token with the same bytes as the one that is in the tries. */
typedef struct Twin
{
	Token original;
	Token twin;
} Twin;

/* Characters that patterns seldom tell apart.  Each is a bit. */
typedef enum CharGroup
{
	GROUP_LOWER = 1,
	GROUP_UPPER = 2,
	GROUP_SPACE = 4,
	GROUP_OTHER_ASCII = 8,
	GROUP_WIDE = 16
} CharGroup;

#define FAMILY_COUNT 7

/* Plain tokens whose first character is of some groups, and whose others are of some too. */
typedef struct Family
{
	unsigned first;
	unsigned rest;
	int longest;		  /* in characters */
	const TrieNode *trie; /* labelled by character */
	const uint64_t *tokens;
} Family;

typedef struct Lexicon
{
	const Tokenizer *tokenizer;
	size_t nwords; /* of a mask */
	int longest;   /* in bytes */
	const TrieNode *all;
	/* A plain token is whole plain characters, so it cannot end a string. */
	Family families[FAMILY_COUNT]; /* each plain token is in one */
	const TrieNode *other[2];	   /* the rest; [1] has only those that JSON can hold */
	const uint64_t *plain_within;  /* for each length, the plain tokens that are no longer */
	const Twin *twins;
	int ntwins;
	Arena arena;
} Lexicon;

extern bool lexicon_build(Lexicon *lexicon, const Tokenizer *tokenizer, InferError *err);
extern void lexicon_free(Lexicon *lexicon);

/* Whether a mask can ever hold the token for its text. */
extern bool lexicon_offers(const Lexicon *lexicon, Token token);
/* Cuts a text into the longest tokens that fit, and counts them.  -1 if they pass "room". */
extern int lexicon_cut(const Lexicon *lexicon, Slice text, Token *tokens, int room);
/* The child with a label, or NULL. */
extern const TrieNode *trie_child(const TrieNode *trie, const TrieNode *node, int32_t label);

static inline CharGroup
character_group(int32_t character)
{
	return character >= 'a' && character <= 'z'	  ? GROUP_LOWER
		   : character >= 'A' && character <= 'Z' ? GROUP_UPPER
		   : character == ' '					  ? GROUP_SPACE
		   : character < 128					  ? GROUP_OTHER_ASCII
												  : GROUP_WIDE;
}

static inline void
mask_allow(uint64_t *mask, Token token)
{
	mask[(uint32_t) token / 64] |= 1ULL << ((uint32_t) token % 64);
}

static inline bool
mask_allows(const uint64_t *mask, Token token)
{
	return mask[(uint32_t) token / 64] >> ((uint32_t) token % 64) & 1;
}

#endif
