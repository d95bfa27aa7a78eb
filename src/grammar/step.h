/*
 * step.h
 *		What the files that make up a step of the machine share.
 *
 * A function that takes a State to change is given a copy, with the byte already in its text.
 * Threads are never changed: new ones are written at "free".
 */
#ifndef INFER_GRAMMAR_STEP_H
#define INFER_GRAMMAR_STEP_H

#include "grammar/machine.h"

typedef struct Threads
{
	const Thread *begin;
	const Thread *end;
} Threads;

/* offer.c: these begin a container's next key or item.  False if it can have none. */
extern bool offer_keys(const Machine *machine, State *state, Phase phase);
extern bool offer_items(const Machine *machine, State *state, Phase phase);

/* step_string.c */
/* Points a thread at the start of a set of strings.  False if all of them are taken. */
extern bool begin_string(const Machine *machine, const State *state, Thread *thread,
						 const Strings *strings);
extern bool extend_string(const Machine *machine, State *state, char byte);
/* The state's text stops short of any closing quote. */
extern bool string_may_end(const Machine *machine, const State *state, const Thread *thread);
/* Keeps the threads that can take the closing quote. */
extern void end_string(const Machine *machine, State *state);

/* Gives the state an empty list of threads, and returns the one that it had. */
static inline Threads
renew_threads(State *state)
{
	Threads old = {state->threads, state->threads + state->nthreads};

	state->threads = (Thread *) (void *) state->free;
	state->nthreads = 0;
	return old;
}

/* Any thread can be completed alone, so to drop those that do not fit is safe. */
static inline void
add_thread(const Machine *machine, State *state, const Thread *thread)
{
	if (state->nthreads == machine->width)
		return;
	memcpy(state->free, thread, sizeof *thread);
	state->free += sizeof *thread;
	state->nthreads++;
}

static inline bool
can_close(const State *state, const Shape *shape, int position)
{
	return closing_size(shape, state->count, position, state_room(state)) < UNBOUNDED;
}

static inline bool
fits(const State *state, const Node *node)
{
	return size_within(node, state_room(state)) < UNBOUNDED;
}

/* The first word in a range whose byte at an offset is at least this.  The shorter ones lead. */
static inline int
first_word_from(const Slice *words, int low, int high, size_t offset, int byte)
{
	while (low < high)
	{
		int middle = (low + high) / 2;

		if (words[middle].len <= offset || (uint8_t) words[middle].data[offset] < byte)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#endif
