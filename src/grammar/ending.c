/*
 * ending.c
 *		The shortest way to complete an answer, among those that write null wherever they can.
 *
 * The thread with the least left to write proposes the next piece, and the machine reads it like
 * any other text.  Sizes only choose among threads, so a rough one cannot make an ending invalid.
 */
#include "grammar/ending.h"

/* In steps of a few nanoseconds.  It is counted and not timed, as a compilation's is. */
#define MAX_WORK 50000000

typedef struct Ending
{
	const Machine *machine;
	Track *track;
	int limit;
	int *sizes;
	bool lacks_room; /* which is why a piece was not written */
} Ending;

static int
closing_of(const State *state, const Thread *thread, int position)
{
	return thread->shape != NULL
			   ? closing_size(thread->shape, state->count, position, state_room(state))
			   : 0;
}

/* For each thread of the state, the bytes that must follow its value. */
static int *
sizes_outside(const Ending *ending, const State *state, int half)
{
	const State *parent = state->parent;
	int *sizes = ending->sizes + half * ending->machine->width;
	int *outer = parent != NULL ? sizes_outside(ending, parent, 1 - half) : NULL;

	for (int j = 0; parent != NULL && j < parent->nthreads; j++)
		outer[j] = add_sizes(outer[j],
							 closing_of(parent, &parent->threads[j], parent->threads[j].position));
	for (int i = 0; i < state->nthreads; i++)
	{
		Thread inner = state->threads[i];

		inner.distinct &= state->phase == PHASE_STRING;
		sizes[i] = parent != NULL ? UNBOUNDED : 0;
		for (int j = 0; parent != NULL && j < parent->nthreads; j++)
			if (thread_awaits(&parent->threads[j], &inner))
				sizes[i] = MIN_OF(sizes[i], outer[j]);
	}
	return sizes;
}

/* What follows a key or a string, inside the thread's own value. */
static int
size_after_string(const State *state, const Thread *thread, int word)
{
	const Node *value = thread->awaited;
	int position = thread->position;

	if (state->phase != PHASE_KEY)
		return 0;
	if (value == NULL)
	{
		position = thread->shape->objects.named[word] + 1;
		value = thread->shape->objects.members[position - 1].value;
	}
	return add_sizes(value->size, closing_of(state, thread, position));
}

/* A thread's proposal: the bytes left in its value, and the word or the shape to go for. */
typedef struct Proposal
{
	int size;
	int choice;
} Proposal;

static Proposal
propose_string(const Ending *ending, const State *state, const Thread *thread)
{
	Proposal best = {UNBOUNDED, thread->first};

	if (thread->strings->automaton != NULL)
		return (Proposal){
			add_sizes(strings_distance(thread->strings, thread->state, thread->length),
					  size_after_string(state, thread, 0)),
			0};
	for (int word = thread->first; word < thread->end; word++)
	{
		int left = (int) thread->strings->words.items[word].len - (state->len - state->start);

		if (left < best.size && thread_allows_word(ending->machine, state, thread, word))
		{
			int size = add_sizes(left, size_after_string(state, thread, word));

			if (size < best.size)
				best = (Proposal){size, word};
		}
	}
	return best;
}

/* Null counts as nothing, so that it also wins against the values of other threads. */
static Proposal
propose_value(const State *state, const Thread *thread)
{
	const Shapes *shapes = &thread->awaited->shapes;
	Proposal best = {UNBOUNDED, 0};

	for (int i = 0; i < shapes->count; i++)
	{
		const Shape *shape = shapes->items[i];
		int size = shape->kind == JSON_NULL ? 0 : shape->size;

		if (shape->depth <= state_room(state) && size < best.size)
			best = (Proposal){size, i};
	}
	best.size = add_sizes(best.size, closing_of(state, thread, thread->position));
	return best;
}

static Proposal
propose(const Ending *ending, const State *state, const Thread *thread)
{
	char digits[MAX_NUMERAL];
	int closing;

	if (state_in_string(state))
		return propose_string(ending, state, thread);
	if (state->phase == PHASE_VALUE)
		return propose_value(state, thread);
	if (state->phase == PHASE_NUMBER)
		return (Proposal){numbers_ending(thread->shape->numbers, &state->numeral, digits), 0};
	closing = closing_of(state, thread, thread->position);
	return (Proposal){state->phase == PHASE_OPENED && closing > 1 ? closing - 2 : closing,
					  closing == 1};
}

static const Thread *
best_thread(const Ending *ending, const State *state, int *choice)
{
	const int *outside = state->nthreads > 1 ? sizes_outside(ending, state, 0) : (int[]){0};
	int64_t least = INT64_MAX;
	const Thread *best = state->threads;

	for (int i = 0; i < state->nthreads; i++)
	{
		Proposal proposal = propose(ending, state, &state->threads[i]);

		if ((int64_t) proposal.size + outside[i] < least)
		{
			least = (int64_t) proposal.size + outside[i];
			best = &state->threads[i];
			*choice = proposal.choice;
		}
	}
	return best;
}

static bool
write_bytes(Ending *ending, const char *bytes, int count)
{
	if (count > ending->limit - ending->track->state.len)
	{
		ending->lacks_room |= count != UNBOUNDED;
		return false;
	}
	for (int i = 0; i < count; i++)
		if (!track_step(ending->track, ending->machine, bytes[i]))
			return false;
	return true;
}

static bool
write_string(Ending *ending, const State *state, const Thread *thread, int word)
{
	Course course = thread_course(ending->machine, state, thread);
	char *place = ending->machine->text + state->len;
	Slice rest = {place, 0};

	if (thread->strings->automaton != NULL)
	{
		rest.len = course_ending(&course, place, ending->limit - state->len + 2 * MAX_SPELLING);
		ending->lacks_room = rest.len == UNBOUNDED && course_is_open(&course);
	}
	else
	{
		rest = thread->strings->words.items[word];
		rest.data += state->len - state->start;
		rest.len -= state->len - state->start;
	}
	return write_bytes(ending, rest.data, (int) rest.len) &&
		   (!course.quoted || write_bytes(ending, "\"", 1));
}

static bool
write_opening(Ending *ending, const Shape *shape)
{
	char digits[MAX_NUMERAL];

	if (shape->kind == JSON_NUMBER &&
		numbers_ending(shape->numbers, &(Numeral){0}, digits) == shape->size)
		return write_bytes(ending, digits, 1);
	return write_bytes(ending, kind_opening(shape->kind), 1);
}

static bool
write_nothing(const Ending *ending, bool (*step)(const Machine *, const State *, State *))
{
	State next;

	if (!step(ending->machine, &ending->track->state, &next))
		return false;
	track_advance(ending->track, &next);
	return true;
}

static bool
write_number(Ending *ending, const State *state, const Thread *thread)
{
	char digits[MAX_NUMERAL];

	return write_bytes(ending, digits,
					   numbers_ending(thread->shape->numbers, &state->numeral, digits)) &&
		   write_nothing(ending, machine_close_number);
}

static bool
write_piece(Ending *ending)
{
	State state = ending->track->state;
	char punctuation = phase_punctuation(state.phase);
	bool array = state.kind == JSON_ARRAY;
	const Thread *thread;
	int choice = 0;

	if (punctuation != '\0')
		return write_bytes(ending, &punctuation, 1);
	if (state.phase == PHASE_LITERAL)
		return write_bytes(ending, kind_opening(state.kind) + (state.len - state.start) + 1, 1);
	thread = best_thread(ending, &state, &choice);
	if (state_in_string(&state))
		return write_string(ending, &state, thread, choice);
	if (state.phase == PHASE_VALUE)
		return write_opening(ending, thread->awaited->shapes.items[choice]);
	if (state.phase == PHASE_NUMBER)
		return write_number(ending, &state, thread);
	if (choice)
		return write_bytes(ending, array ? "]" : "}", 1);
	if (state.phase == PHASE_AFTER_VALUE)
		return write_bytes(ending, ",", 1);
	return array ? write_nothing(ending, machine_offer_item) : write_bytes(ending, "\"", 1);
}

/* About what it takes a thread to propose its piece, and the machine to read it. */
static int64_t
thread_work(const State *state, const Thread *thread)
{
	const Shape *shape = thread->shape;
	int64_t work = state->phase == PHASE_VALUE ? 4 * (int64_t) thread->awaited->shapes.count : 4;

	if (state->phase == PHASE_NUMBER)
		return 60;
	if (state_in_string(state) && thread->strings->automaton == NULL)
		work = 4 * (int64_t) (thread->end - thread->first) * (thread->distinct ? state->count : 1);
	else if (state_in_string(state) && thread->distinct && state->last_mark != NO_MARK)
	{
		/* After each character, steering may follow every taken word to its end. */
		int64_t len = strings_distance(thread->strings, thread->state, thread->length);

		work = MIN_OF(MIN_OF(len * len, MAX_WORK) * (4 + len / 64) + 40 * len, MAX_WORK) *
			   state->count;
	}
	if (shape != NULL && shape->kind == JSON_OBJECT && state->count < shape->objects.min)
		work = MIN_OF(work, MAX_WORK) * (1 + shape->objects.nmembers / 4);
	return MIN_OF(work, MAX_WORK);
}

EndingResult
write_ending(const Machine *machine, Track *track, int limit, int *sizes)
{
	Ending ending = {machine, track, limit, sizes, false};
	int64_t work = 0;

	while (!machine_may_end(machine, &track->state))
	{
		for (int i = 0; i < track->state.nthreads; i++)
			work += thread_work(&track->state, &track->state.threads[i]);
		if (work >= MAX_WORK)
			return ENDING_TOO_COMPLEX;
		if (!write_piece(&ending))
			return ending.lacks_room ? ENDING_TOO_LONG : ENDING_IMPOSSIBLE;
	}
	return ENDING_WRITTEN;
}
