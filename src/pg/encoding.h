/*
 * encoding.h
 *		Text between the database's encoding and the engine's UTF-8.
 */
#ifndef INFER_PG_ENCODING_H
#define INFER_PG_ENCODING_H

#include "base/slice.h"

/* Returns false if "text" has no UTF-8 form.  "utf8" may be the same bytes. */
extern bool encoding_to_utf8(Slice text, Slice *utf8);

/*
 * Returns a new string, whatever bytes "utf8" holds.  A character that the database's encoding
 * lacks is replaced, and then *replaced is set, unless that pointer is NULL.
 */
extern char *encoding_from_utf8(Slice utf8, bool *replaced);

#endif
