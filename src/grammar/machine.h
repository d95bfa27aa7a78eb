/*
 * machine.h
 *		Reads an answer a byte at a time, and refuses a byte after which it could not be completed.
 *
 * All the alternatives of a schema agree on where the brackets and quotes of a text are.  So there
 * is one stack, with a State for each value that is open, and each has a Thread for each shape that
 * the value may still have.  A step leaves the state before it whole, so going back is free.
 */
#ifndef INFER_GRAMMAR_MACHINE_H
#define INFER_GRAMMAR_MACHINE_H

#include "grammar/shape.h"
#include "grammar/steering.h"

typedef enum Phase
{
	/* In a container, or around the whole answer: */
	PHASE_OPENED,
	PHASE_KEY_SPACE,
	PHASE_KEY_QUOTE,
	PHASE_KEY,
	PHASE_COLON,
	PHASE_VALUE_SPACE,
	PHASE_VALUE,
	PHASE_AFTER_VALUE,
	PHASE_DONE,
	/* In a value of its own: */
	PHASE_LITERAL,
	PHASE_NUMBER,
	PHASE_STRING,
	PHASE_BARE /* the whole answer to a regular expression */
} Phase;

typedef struct Thread
{
	const Shape *shape;
	const Node *awaited;	/* the node of a container's next value, or of the one that is open */
	const Strings *strings; /* of the string or the key that is open */
	int position;			/* as closing_size() takes it */
	bool distinct;			/* the string must differ from those marked */
	/* In a list of words, the range that starts as the string does; its first is allowed. */
	union
	{
		int first;
		int state;
	};
	union
	{
		int end;
		int length;
	};
} Thread;

typedef struct State
{
	Numeral numeral;
	const struct State *parent;
	const Thread *threads;
	char *free; /* where steps from here put their threads and parents */
	int nthreads;
	int len;	   /* of the text */
	int start;	   /* of the string or literal that is open */
	int count;	   /* of the container's values, with one that is begun */
	int last_mark; /* of the container's strings */
	int nmarks;	   /* in all */
	uint8_t phase;
	uint8_t kind;	 /* a JsonKind */
	uint8_t depth;	 /* how many containers are open */
	uint8_t partial; /* the bytes of an unfinished character */
} State;

/* What all the states of one answer share.  A step writes past the end of its own state's part. */
typedef struct Machine
{
	int width; /* the most threads in a state */
	char *text;
	Mark *marks;
} Machine;

typedef struct ByteSet
{
	uint64_t words[4];
} ByteSet;

/* The most that a step takes from "free", and that a state needs with all its parents. */
#define LEVEL_BYTES(width) (sizeof(State) + _Alignof(State) + (size_t) (width) * sizeof(Thread))
#define STEP_BYTES(width) (3 * LEVEL_BYTES(width))
#define STACK_BYTES(width) ((MAX_NESTING + 2) * LEVEL_BYTES(width))

/* "bare" is for a regular expression, whose node has one shape. */
extern State machine_start(const Node *root, bool bare, char *memory);
/* The same state, with all that it points to copied into other memory. */
extern State machine_move(const State *state, char *memory);

extern bool machine_step(const Machine *machine, const State *in, char byte, State *out);
extern bool machine_may_end(const Machine *machine, const State *state);
/* Every byte that a step takes is in this set. */
extern ByteSet machine_next_bytes(const State *state);

/* Steps that read no byte: from an opened array to its first item, and out of a number. */
extern bool machine_offer_item(const Machine *machine, const State *in, State *out);
extern bool machine_close_number(const Machine *machine, const State *in, State *out);

/* For threads in a string or a key. */
extern Course thread_course(const Machine *machine, const State *state, const Thread *thread);
extern bool thread_allows_word(const Machine *machine, const State *state, const Thread *thread,
							   int word);

/* Whether a container's thread takes the value that another thread follows. */
static inline bool
thread_awaits(const Thread *outer, const Thread *inner)
{
	return outer->awaited == inner->shape->node && outer->distinct == inner->distinct;
}

static inline int
state_room(const State *state)
{
	return MAX_NESTING - state->depth;
}

static inline bool
state_in_string(const State *state)
{
	return state->phase == PHASE_KEY || state->phase >= PHASE_STRING;
}

static inline bool
byte_set_holds(const ByteSet *set, uint8_t byte)
{
	return set->words[byte / 64] >> (byte % 64) & 1;
}

/* What must come in a phase that has no choice, or 0. */
static inline char
phase_punctuation(Phase phase)
{
	return phase == PHASE_KEY_SPACE || phase == PHASE_VALUE_SPACE ? ' '
		   : phase == PHASE_KEY_QUOTE							  ? '"'
		   : phase == PHASE_COLON								  ? ':'
																  : '\0';
}

/* The bytes that values of a kind start with.  A literal is here whole. */
static inline const char *
kind_opening(JsonKind kind)
{
	return (const char *[]){"null", "false", "true", "-0123456789", "\"", "[", "{"}[kind];
}

#endif
