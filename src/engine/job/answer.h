/*
 * answer.h
 *		Turns the pieces of tokens into text that is safe to send.
 *
 * Whatever the pieces, the text is valid UTF-8 without NULs: U+FFFD stands for each broken part.
 * Bytes are held back while they could still become a character or a stop string.
 */
#ifndef INFER_ANSWER_H
#define INFER_ANSWER_H

#include "base/slice.h"

typedef struct Answer
{
	Slice stops; /* each followed by a NUL */
	char *text;	 /* not yet taken */
	size_t len;
	size_t ready; /* the bytes after these are held back */
	unsigned char partial[4];
	int npartial;
	bool skips_space; /* the next piece is the first, and a space before it is not text */
	bool stopped;	  /* the text ends where a stop string began */
} Answer;

/* The room that "text" needs, if what is ready is taken once it reaches "batch" bytes. */
extern size_t answer_capacity(size_t batch, size_t longest_piece);

extern void answer_append(Answer *answer, Slice piece);
/* No more is coming, so nothing is held back.  An unfinished character is dropped. */
extern void answer_finish(Answer *answer);
/* Makes U+FFFD of an unfinished character, and then finishes. */
extern void answer_mark_unfinished(Answer *answer);
/* Forgets the bytes that were ready. */
extern void answer_consume(Answer *answer);

#endif
