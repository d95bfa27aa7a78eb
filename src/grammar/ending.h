/*
 * ending.h
 *		The shortest way to complete an answer.
 */
#ifndef INFER_GRAMMAR_ENDING_H
#define INFER_GRAMMAR_ENDING_H

#include "grammar/track.h"

/* How far past its limit write_ending() may touch the text. */
#define ENDING_SLACK (MAX_NUMERAL + 2 * MAX_SPELLING)

/*
 * Moves the track to the end of a valid answer, whose text is then the machine's.  False if that
 * would be longer than "limit".  "sizes" is room for twice the machine's width.
 */
extern bool write_ending(const Machine *machine, Track *track, int limit, int *sizes);

#endif
