/*
 * track.h
 *		A state that can move on without limit, in memory of a fixed size.
 *
 * Steps leave old threads behind.  When they fill one half of the memory, the live ones move to
 * the other.
 */
#ifndef INFER_GRAMMAR_TRACK_H
#define INFER_GRAMMAR_TRACK_H

#include "grammar/machine.h"

typedef struct Track
{
	State state;
	char *halves[2]; /* the one in use comes first */
	size_t limit;	 /* of the bytes in use that leave room for a token's steps */
} Track;

/* The state may point into memory that outlives the track's use. */
static inline void
track_start(Track *track, const State *state)
{
	track->state = *state;
	track->state.free = track->halves[0];
}

static inline void
track_advance(Track *track, const State *state)
{
	char *full = track->halves[0];

	track->state = *state;
	if ((size_t) (state->free - full) <= track->limit)
		return;
	track->halves[0] = track->halves[1];
	track->halves[1] = full;
	track->state = machine_move(state, track->halves[0]);
}

static inline bool
track_step(Track *track, const Machine *machine, char byte)
{
	State next;

	if (!machine_step(machine, &track->state, byte, &next))
		return false;
	track_advance(track, &next);
	return true;
}

#endif
