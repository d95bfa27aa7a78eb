/*
 * utf8.h
 *		Walking UTF-8 text.
 */
#ifndef INFER_UTF8_H
#define INFER_UTF8_H

#include <utf8proc.h>

#include "base/slice.h"

static inline bool
utf8_is_continuation(char byte)
{
	return ((uint8_t) byte & 0xC0) == 0x80;
}

/* The character at *at, which moves past it.  A byte that starts none gives -1. */
static inline int32_t
utf8_next(Slice text, size_t *at)
{
	const uint8_t *bytes = (const uint8_t *) text.data + *at;
	int32_t character = bytes[0];
	utf8proc_ssize_t len = 1;

	if (character >= 0x80)
		len = utf8proc_iterate(bytes, (utf8proc_ssize_t) (text.len - *at), &character);
	*at += len > 0 ? (size_t) len : 1;
	return len > 0 ? character : -1;
}

/* The length of the longest prefix that is valid. */
static inline size_t
utf8_valid_length(Slice text)
{
	for (size_t at = 0, start = 0; at < text.len; start = at)
		if (utf8_next(text, &at) < 0)
			return start;
	return text.len;
}

#endif
