/*
 * spelling.h
 *		How characters are written in an answer.
 *
 * Each has one spelling, so equal strings have equal bytes: UTF-8, except that inside JSON's quotes
 * a quote, a backslash and the controls take their shortest escape.  NUL and the surrogates, which
 * PostgreSQL refuses, have none.
 */
#ifndef INFER_GRAMMAR_SPELLING_H
#define INFER_GRAMMAR_SPELLING_H

#include "base/slice.h"

#define MAX_CHARACTER 0x10FFFF
#define MAX_SPELLING 6

typedef struct CharRange
{
	int32_t first;
	int32_t last;
} CharRange;

typedef enum Reading
{
	READ_INVALID,
	READ_PARTIAL,
	READ_WHOLE
} Reading;

/* Returns the number of bytes written. */
extern int spell_character(int32_t character, bool quoted, char *out);

/* The same for one byte of a quoted string. */
static inline int
spell_byte(char byte, char *out)
{
	*out = byte;
	return (uint8_t) byte < 0x80 ? spell_character(byte, true, out) : 1;
}
/* Reads the bytes of at most one character.  Every character that starts so is in *range. */
extern Reading read_character(Slice bytes, bool quoted, CharRange *range);
/* The character at *at of a well spelled JSON string, which moves past it. */
extern int32_t next_spelled(Slice text, size_t *at);

/* A plain character is its own spelling everywhere, and "." matches it. */
static inline bool
is_plain(int32_t character)
{
	return character >= ' ' && character != '"' && character != '\\' && character != 0x2028 &&
		   character != 0x2029;
}

#endif
