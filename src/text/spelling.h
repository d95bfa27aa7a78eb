/*
 * spelling.h
 *		The conventions of vocabularies, which the importer and the tokenizers must agree on.
 */
#ifndef INFER_TEXT_SPELLING_H
#define INFER_TEXT_SPELLING_H

#include "base/slice.h"

/* U+2581: a space in SentencePiece, and the start of a word in GGUF's WordPiece. */
#define SPACE_SIGN "\xE2\x96\x81"
#define SPACE_SIGN_BYTES 3

/* Where SentencePiece puts a space that is not in the text. */
typedef enum SpacePrefix
{
	PREFIX_NEVER,
	PREFIX_ALWAYS,	 /* at the start, and after each special token */
	PREFIX_UNSPACED, /* the same, unless a space is there */
	PREFIX_FIRST	 /* at the start, unless a space is there */
} SpacePrefix;

/* Our own keys, for what Hugging Face's files can say and the usual keys cannot. */
#define SPACE_PREFIX_KEY "tokenizer.infer.space_prefix" /* a SpacePrefix */
/* Arrays of the special tokens that swallow the white space before them, and after them. */
#define STRIP_BEFORE_KEY "tokenizer.infer.lstrip_token_ids"
#define STRIP_AFTER_KEY "tokenizer.infer.rstrip_token_ids"

/* Before a piece that goes on with a word, in Hugging Face's WordPiece. */
#define WORDPIECE_PREFIX "##"
/* A word of more characters is the unknown token. */
#define WORDPIECE_LONGEST_WORD 100

/* The byte that a SentencePiece token such as "<0x0A>" stands for, or -1. */
static inline int
spelled_byte(Slice spelled)
{
	static const char digits[16] = "0123456789ABCDEF";
	const char *high;
	const char *low;

	if (spelled.len != 6 || memcmp(spelled.data, "<0x", 3) != 0 || spelled.data[5] != '>' ||
		(high = memchr(digits, spelled.data[3], sizeof digits)) == NULL ||
		(low = memchr(digits, spelled.data[4], sizeof digits)) == NULL)
		return -1;
	return (int) ((high - digits) * 16 + (low - digits));
}

/* Some models forget to flag their markers as special, which a row's text could then spell. */
static inline bool
looks_like_marker(Slice text)
{
	return text.len >= 4 &&
		   ((slice_starts_with(text, slice_of("<|")) && slice_ends_with(text, slice_of("|>"))) ||
			(slice_starts_with(text, slice_of("<｜")) && slice_ends_with(text, slice_of("｜>"))));
}

#endif
