/*
 * machine.c
 *		Reads an answer a byte at a time, and refuses a byte after which it could not be completed.
 */
#include "grammar/step.h"

static const State *
keep_state(const State *state, char **free)
{
	char *aligned = *free + (-(uintptr_t) *free % _Alignof(State));

	*free = aligned + sizeof(State);
	return memcpy(aligned, state, sizeof(State));
}

State
machine_start(const Node *root, bool bare, char *memory)
{
	State state = {.phase = bare ? PHASE_BARE : PHASE_VALUE, .free = memory, .last_mark = NO_MARK};
	Thread thread = {.awaited = root};

	if (bare)
		thread = (Thread){.strings = &root->shapes.items[0]->strings, .state = START};
	state.threads = (Thread *) (void *) memory;
	add_thread(&(Machine){.width = 1}, &state, &thread);
	return state;
}

State
machine_move(const State *state, char *memory)
{
	State moved = *state;
	size_t bytes = state->nthreads * sizeof(Thread);

	if (state->parent != NULL)
	{
		State parent = machine_move(state->parent, memory);

		memory = parent.free;
		moved.parent = keep_state(&parent, &memory);
	}
	moved.threads = memcpy(memory, state->threads, bytes);
	moved.free = memory + bytes;
	return moved;
}

/* The state's threads are those whose shape the value has.  Their parents go on. */
static bool
close_value(const Machine *machine, State *state)
{
	State inner = *state;
	Threads outer;

	if (inner.nthreads == 0)
		return false;
	*state = *inner.parent;
	state->free = inner.free;
	state->len = inner.len;
	state->nmarks = inner.nmarks;
	state->last_mark = inner.phase == PHASE_STRING ? inner.last_mark : state->last_mark;
	state->phase = state->parent != NULL ? PHASE_AFTER_VALUE : PHASE_DONE;
	if (state->nthreads == 1)
		return true;
	outer = renew_threads(state);
	for (const Thread *thread = outer.begin; thread < outer.end; thread++)
		for (int i = 0; i < inner.nthreads; i++)
			if (thread_awaits(thread, &inner.threads[i]))
			{
				add_thread(machine, state, thread);
				break;
			}
	return true;
}

static bool
close_container(const Machine *machine, State *state)
{
	Threads old = renew_threads(state);

	for (const Thread *from = old.begin; from < old.end; from++)
		if (closing_size(from->shape, state->count, from->position, state_room(state)) == 1)
			add_thread(machine, state, &(Thread){.shape = from->shape});
	return close_value(machine, state);
}

static bool
close_number(const Machine *machine, State *state)
{
	Threads old = renew_threads(state);

	for (const Thread *from = old.begin; from < old.end; from++)
		if (numbers_hold(from->shape->numbers, &state->numeral))
			add_thread(machine, state, from);
	return close_value(machine, state);
}

static bool
extend_number(const Machine *machine, State *state, char byte)
{
	Threads old = renew_threads(state);

	if (!numeral_append(&state->numeral, byte))
		return false;
	for (const Thread *from = old.begin; from < old.end; from++)
		if (numbers_reachable(from->shape->numbers, &state->numeral))
			add_thread(machine, state, from);
	return state->nthreads > 0;
}

static bool
kind_opened_by(char byte, JsonKind *kind)
{
	*kind = JSON_NUMBER;
	if (byte >= '0' && byte <= '9')
		return true;
	for (*kind = JSON_NULL; *kind <= JSON_OBJECT; ++*kind)
		if (kind_opening(*kind)[0] == byte)
			return true;
	return false;
}

static bool
is_awaited_earlier(const Thread *first, const Thread *thread)
{
	for (; first < thread; first++)
		if (first->awaited == thread->awaited && first->distinct == thread->distinct)
			return true;
	return false;
}

static void
open_shapes(const Machine *machine, State *state, const Thread *outer)
{
	const Shapes *shapes = &outer->awaited->shapes;

	for (int i = 0; i < shapes->count; i++)
	{
		Thread thread = {shapes->items[i], .distinct = outer->distinct};

		if (thread.shape->kind == state->kind && thread.shape->depth <= state_room(state) &&
			(state->kind != JSON_STRING ||
			 begin_string(machine, state, &thread, &thread.shape->strings)))
			add_thread(machine, state, &thread);
	}
}

static bool
open_value(const Machine *machine, State *state, char byte)
{
	JsonKind kind;
	Threads outer;

	if (!kind_opened_by(byte, &kind))
		return false;
	state->phase = PHASE_VALUE;
	state->parent = keep_state(state, &state->free);
	outer = renew_threads(state);
	state->kind = kind;
	state->start = state->len;
	for (const Thread *thread = outer.begin; thread < outer.end; thread++)
		if (!is_awaited_earlier(outer.begin, thread))
			open_shapes(machine, state, thread);
	if (kind >= JSON_ARRAY)
	{
		state->phase = PHASE_OPENED;
		state->depth++;
		state->count = 0;
		state->last_mark = NO_MARK;
	}
	else if (kind == JSON_NUMBER)
	{
		state->phase = PHASE_NUMBER;
		state->numeral = (Numeral){0};
		return extend_number(machine, state, byte);
	}
	else
		state->phase = kind == JSON_STRING ? PHASE_STRING : PHASE_LITERAL;
	return state->nthreads > 0;
}

static bool
extend_literal(const Machine *machine, State *state, char byte)
{
	const char *rest = kind_opening(state->kind) + (state->len - state->start);

	return byte == rest[0] && (rest[1] != '\0' || close_value(machine, state));
}

static bool
close_string(const Machine *machine, State *state)
{
	end_string(machine, state);
	if (state->phase == PHASE_STRING)
		return close_value(machine, state);
	state->phase = PHASE_COLON;
	return state->nthreads > 0;
}

static char
closing_bracket(const State *state)
{
	return state->kind == JSON_ARRAY ? ']' : '}';
}

static bool
step_between_values(const Machine *machine, State *state, char byte)
{
	bool array = state->kind == JSON_ARRAY;

	if (state->phase == PHASE_DONE)
		return false;
	if (byte == closing_bracket(state))
		return close_container(machine, state);
	if (state->phase == PHASE_OPENED)
		return array ? offer_items(machine, state, PHASE_VALUE) && open_value(machine, state, byte)
					 : byte == '"' && offer_keys(machine, state, PHASE_KEY);
	return byte == ',' && (array ? offer_items(machine, state, PHASE_VALUE_SPACE)
								 : offer_keys(machine, state, PHASE_KEY_SPACE));
}

bool
machine_step(const Machine *machine, const State *in, char byte, State *out)
{
	*out = *in;
	machine->text[out->len++] = byte;
	switch ((Phase) in->phase)
	{
		case PHASE_KEY:
		case PHASE_STRING:
			return byte == '"' && in->partial == 0 ? close_string(machine, out)
												   : extend_string(machine, out, byte);
		case PHASE_BARE:
			return extend_string(machine, out, byte);
		case PHASE_VALUE:
			return open_value(machine, out, byte);
		case PHASE_LITERAL:
			return extend_literal(machine, out, byte);
		case PHASE_NUMBER:
			if (byte != ',' && byte != ']' && byte != '}')
				return extend_number(machine, out, byte);
			return close_number(machine, out) && step_between_values(machine, out, byte);
		case PHASE_OPENED:
		case PHASE_AFTER_VALUE:
		case PHASE_DONE:
			return step_between_values(machine, out, byte);
		default:
			out->phase++;
			out->start = out->len;
			return byte == phase_punctuation(in->phase);
	}
}

bool
machine_offer_item(const Machine *machine, const State *in, State *out)
{
	*out = *in;
	return offer_items(machine, out, PHASE_VALUE);
}

bool
machine_close_number(const Machine *machine, const State *in, State *out)
{
	*out = *in;
	return close_number(machine, out);
}

bool
machine_may_end(const Machine *machine, const State *state)
{
	State closed;

	if (state->phase == PHASE_BARE)
		return string_may_end(machine, state, state->threads);
	return state->phase == PHASE_DONE || (state->phase == PHASE_NUMBER && state->depth == 0 &&
										  machine_close_number(machine, state, &closed));
}
