/*
 * ending.h
 *		The shortest way to complete an answer, among those that write null wherever they can.
 */
#ifndef INFER_GRAMMAR_ENDING_H
#define INFER_GRAMMAR_ENDING_H

#include "grammar/track.h"

/* How far past its limit write_ending() may touch the text. */
#define ENDING_SLACK (MAX_NUMERAL + 2 * MAX_SPELLING)

/* The failures are negative, so that they can stand in for a count. */
typedef enum EndingResult
{
	ENDING_IMPOSSIBLE = -3, /* a dead end, which the machine promises never to reach */
	ENDING_TOO_COMPLEX = -2,
	ENDING_TOO_LONG = -1,
	ENDING_WRITTEN
} EndingResult;

/*
 * Moves the track to the end of a valid answer, whose text is then the machine's.  That is at most
 * "limit" bytes long.  "sizes" is room for twice the machine's width.
 */
extern EndingResult write_ending(const Machine *machine, Track *track, int limit, int *sizes);

#endif
