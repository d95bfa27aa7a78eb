/*
 * text.h
 *		A template's strings, each byte of which is trusted or not.
 *
 * A byte is trusted if it was copied, perhaps with a change of case, from a trusted byte.  What the
 * interpreter writes itself, such as numbers and JSON's punctuation, is not.  The bytes of a Text
 * never change, so texts share them freely.
 */
#ifndef INFER_JINJA_TEXT_H
#define INFER_JINJA_TEXT_H

#include "text/jinja/context.h"

#define NOT_FOUND SIZE_MAX

/* A zeroed Text is empty. */
typedef struct Text
{
	Slice bytes;
	struct TextStore *store; /* holds the bytes and their trust, if they were put together */
	bool trusted;			 /* for every byte, if there is no store */
} Text;

typedef enum Sides
{
	LEFT_SIDE = 1,
	RIGHT_SIDE = 2,
	BOTH_SIDES = 3
} Sides;

typedef enum LetterCase
{
	LOWER_CASE,
	UPPER_CASE,
	FIRST_UPPER,  /* capitalize */
	WORDS_UPPER,  /* the title filter: after a space, a hyphen or an opening bracket */
	LETTERS_UPPER /* the title method: after anything but a letter that has case */
} LetterCase;

static inline Text
text_untrusted(Slice bytes)
{
	return (Text){.bytes = bytes};
}

static inline Text
text_trusted(Slice bytes)
{
	return (Text){.bytes = bytes, .trusted = true};
}

/* From byte "start" up to byte "end". */
static inline Text
text_part(Text text, size_t start, size_t end)
{
	text.bytes = (Slice){start < end ? text.bytes.data + start : "", end - start};
	return text;
}

/* Takes time in proportion to "more", on average.  "more" must last as long as the context. */
extern void text_append(Context *cx, Text *text, Text more);
/* The same for bytes that may be gone after the call. */
extern void text_append_copy(Context *cx, Text *text, Slice more, bool trusted);
extern void text_append_string(Context *cx, Text *text, const char *untrusted);
extern void text_append_character(Context *cx, Text *text, int32_t character, bool trusted);

/* Writes a byte, 0 or 1, for each byte of the text. */
extern void text_copy_trust(Text text, char *trust);

/* The rest follow Python's str. */
extern bool text_is_space(int32_t character);
/* In characters. */
extern size_t text_length(Context *cx, Text text);
/* The byte at which this character starts, or the end. */
extern size_t text_offset(Context *cx, Text text, size_t character);
/* The byte at which the needle next starts, or NOT_FOUND. */
extern size_t text_find(Context *cx, Text text, size_t from, Text needle);
/* Removes these characters, or whitespace if that is NULL. */
extern Text text_strip(Context *cx, Text text, const Text *characters, Sides sides);
extern Text text_change_case(Context *cx, Text text, LetterCase letter_case);

#endif
