/*
 * character_class.h
 *		The classes of non-ASCII characters that pre-tokenizer rules tell apart.
 */
#ifndef INFER_CHARACTER_CLASS_H
#define INFER_CHARACTER_CLASS_H

#include "base/common.h"

/* The values are bytes in the patterns of pretokenizer.c, and in character_class.inc. */
typedef enum CharacterClass
{
	CLASS_OTHER = 0x80,
	CLASS_LETTER = 0x81, /* of neither case */
	CLASS_LONG_S = 0x82, /* the one lower-case letter that a caseless contraction matches */
	CLASS_MARK = 0x83,
	CLASS_NUMBER = 0x84,
	CLASS_NEW_DIGIT = 0x85, /* Hugging Face's digit pass knows it, but its patterns do not yet */
	CLASS_SPACE = 0x86,
	CLASS_UPPER = 0x87, /* or title case */
	CLASS_LOWER = 0x88
} CharacterClass;

/* For a code point from U+0080 on. */
extern CharacterClass character_class(int32_t character);

/* Each entry of such a table is the first code point of a run, followed by a byte for the run. */
static inline uint8_t
character_run_value(const uint32_t *runs, size_t count, int32_t character)
{
	for (; count > 1; count -= count / 2)
		runs += runs[count / 2] >> 8 <= (uint32_t) character ? count / 2 : 0;
	return *runs & 0xFF;
}

#endif
