/*
 * phrase.h
 *		Text that is put together from many parts, and checked for failure once.
 */
#ifndef INFER_PHRASE_H
#define INFER_PHRASE_H

#include "base/arena.h"
#include "base/buffer.h"

typedef struct Phrase
{
	InferError *err;
	ByteBuffer bytes;
	bool failed;
} Phrase;

static inline void
phrase_add(Phrase *phrase, Slice text)
{
	if (!phrase->failed && text.len > 0)
		phrase->failed = !buffer_append(&phrase->bytes, text.data, text.len, phrase->err);
}

static inline void
phrase_say(Phrase *phrase, const char *text)
{
	phrase_add(phrase, slice_of(text));
}

/* Adds the separator, unless the phrase is empty. */
static inline void
phrase_separate(Phrase *phrase, const char *separator)
{
	if (phrase->bytes.len > 0)
		phrase_say(phrase, separator);
}

/* Moves the text into the arena, with a NUL after it. */
static inline bool
phrase_finish(Phrase *phrase, Arena *arena, Slice *out)
{
	Slice text = buffer_slice(&phrase->bytes);

	*out = (Slice){phrase->failed ? NULL : arena_copy(arena, text, phrase->err), text.len};
	buffer_free(&phrase->bytes);
	return out->data != NULL;
}

#endif
