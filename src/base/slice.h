/*
 * slice.h
 *		A run of bytes that somebody else owns.  It may hold NULs and need not end in one.
 */
#ifndef INFER_SLICE_H
#define INFER_SLICE_H

#include <string.h>

#include "base/common.h"

typedef struct Slice
{
	const char *data;
	size_t len;
} Slice;

/* Arguments for "%.*s".  Text from a file or a user is cut to a length that suits a message. */
#define SLICE_ARGS(slice) (int) MIN_OF((slice).len, 100), (slice).data

static inline Slice
slice_of(const char *string)
{
	return (Slice){string, strlen(string)};
}

static inline bool
slice_equal(Slice a, Slice b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

/* Orders by unsigned bytes, as memcmp does; a prefix comes first. */
static inline int
slice_compare(Slice a, Slice b)
{
	size_t common = MIN_OF(a.len, b.len);
	int order = common > 0 ? memcmp(a.data, b.data, common) : 0;

	return order != 0 ? order : (a.len > b.len) - (a.len < b.len);
}

static inline bool
slice_is(Slice slice, const char *string)
{
	return slice_equal(slice, slice_of(string));
}

static inline bool
slice_starts_with(Slice slice, Slice prefix)
{
	return slice.len >= prefix.len && slice_equal((Slice){slice.data, prefix.len}, prefix);
}

static inline bool
slice_ends_with(Slice slice, Slice suffix)
{
	return slice.len >= suffix.len &&
		   slice_equal((Slice){slice.data + slice.len - suffix.len, suffix.len}, suffix);
}

/* Some editors put a byte order mark before UTF-8 text. */
static inline Slice
slice_without_bom(Slice text)
{
	Slice mark = slice_of("\xEF\xBB\xBF");

	return slice_starts_with(text, mark) ? (Slice){text.data + mark.len, text.len - mark.len}
										 : text;
}

#endif
