/*
 * machine.c
 *		Reads an answer a byte at a time, and refuses a byte after which it could not be completed.
 *
 * Each function here takes a state that is already a copy, with the byte in its text, and changes
 * it.  Threads are never changed: new ones are written at "free".
 */
#include "grammar/machine.h"

typedef struct Threads
{
	const Thread *begin;
	const Thread *end;
} Threads;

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
	renew_threads(&state);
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

static bool
can_close(const State *state, const Shape *shape, int position)
{
	return closing_size(shape, state->count, position, state_room(state)) < UNBOUNDED;
}

static bool
fits(const State *state, const Node *node)
{
	return size_within(node, state_room(state)) < UNBOUNDED;
}

Course
thread_course(const Machine *machine, const State *state, const Thread *thread)
{
	int whole = state->len - state->partial;

	return (Course){
		.strings = thread->strings,
		.quoted = state->phase != PHASE_BARE,
		.state = thread->state,
		.length = thread->length,
		.stem = {machine->text + state->start, whole - state->start},
		.partial = {machine->text + whole, state->partial},
		.text = machine->text,
		.marks = machine->marks,
		.last_mark = thread->distinct ? state->last_mark : NO_MARK,
	};
}

static bool
is_name(const Thread *thread)
{
	return thread->shape->kind == JSON_OBJECT && thread->strings == &thread->shape->objects.names;
}

bool
thread_allows_word(const Machine *machine, const State *state, const Thread *thread, int word)
{
	const Objects *objects = &thread->shape->objects;
	int member;

	if (thread->distinct)
	{
		Course course = thread_course(machine, state, thread);

		return !course_is_marked(&course, thread->strings->words.items[word]);
	}
	if (!is_name(thread))
		return true;
	member = objects->named[word];
	return member >= thread->position &&
		   member <= objects->members[thread->position].next_required &&
		   fits(state, objects->members[member].value) &&
		   can_close(state, thread->shape, member + 1);
}

static bool
skip_to_allowed(const Machine *machine, const State *state, Thread *thread)
{
	while (thread->first < thread->end &&
		   !thread_allows_word(machine, state, thread, thread->first))
		thread->first++;
	return thread->first < thread->end;
}

static inline bool
is_open(const Machine *machine, const State *state, const Thread *thread)
{
	const Strings *strings = thread->strings;
	Course course;

	if (state->partial == 0 && !thread->distinct && strings->words.count == 0)
		return strings_distance(strings, thread->state, thread->length) < UNBOUNDED;
	course = thread_course(machine, state, thread);
	return course_is_open(&course);
}

/* Points a thread at the start of a set of strings.  False if all of them are taken. */
static bool
begin_string(const Machine *machine, const State *state, Thread *thread, const Strings *strings)
{
	thread->strings = strings;
	thread->first = strings->automaton != NULL ? START : 0;
	thread->end = strings->automaton != NULL ? 0 : strings->words.count;
	return strings->automaton != NULL ? is_open(machine, state, thread)
									  : skip_to_allowed(machine, state, thread);
}

static void
offer_extras(const Machine *machine, State *state, const Thread *from)
{
	const Objects *objects = &from->shape->objects;
	Thread thread = {from->shape, .position = MAX_OF(from->position, objects->nmembers) + 1,
					 .distinct = true};

	if (objects->nextras == 0 ||
		objects->members[MIN_OF(from->position, objects->nmembers)].nrequired > 0 ||
		!can_close(state, from->shape, thread.position))
		return;
	for (const Extra *extra = objects->extras; extra < objects->extras + objects->nextras; extra++)
	{
		thread.awaited = extra->value;
		if (extra->key_size < UNBOUNDED && fits(state, extra->value) &&
			begin_string(machine, state, &thread, &extra->keys))
			add_thread(machine, state, &thread);
	}
}

static bool
offer_keys(const Machine *machine, State *state, Phase phase)
{
	Threads old = renew_threads(state);

	state->count++;
	state->start = state->len;
	state->phase = phase;
	for (const Thread *from = old.begin; from < old.end; from++)
	{
		Thread thread = {from->shape, .position = from->position};

		if (from->position < from->shape->objects.nmembers &&
			begin_string(machine, state, &thread, &from->shape->objects.names))
			add_thread(machine, state, &thread);
		offer_extras(machine, state, from);
	}
	return state->nthreads > 0;
}

static bool
has_unused_string(const Machine *machine, const State *state, const Node *node)
{
	for (int i = 0; i < node->shapes.count; i++)
	{
		Thread thread = {node->shapes.items[i], .distinct = true};

		if (thread.shape->size < UNBOUNDED &&
			begin_string(machine, state, &thread, &thread.shape->strings))
			return true;
	}
	return false;
}

static void
offer_item(const Machine *machine, State *state, const Shape *shape, const Node *item, int hits)
{
	Thread thread = {shape, item, .position = hits, .distinct = shape->arrays.unique != NULL};

	if (fits(state, item) && can_close(state, shape, hits) &&
		(!thread.distinct || has_unused_string(machine, state, item)))
		add_thread(machine, state, &thread);
}

static bool
is_followed(const State *state, const Shape *shape, const Node *item, int hits)
{
	for (const Thread *thread = state->threads; thread < state->threads + state->nthreads; thread++)
		if (thread->shape == shape && thread->awaited == item && thread->position == hits)
			return true;
	return false;
}

static bool
offer_items(const Machine *machine, State *state, Phase phase)
{
	Threads old = renew_threads(state);
	int index = state->count++;

	state->start = state->len;
	state->phase = phase;
	for (const Thread *from = old.begin; from < old.end; from++)
	{
		const Arrays *arrays = &from->shape->arrays;
		const Node *item = index < arrays->nprefix ? arrays->prefix[index] : arrays->rest;
		int hits = from->position + 1;

		if (arrays->hit == NULL || !is_followed(state, from->shape, item, from->position))
			offer_item(machine, state, from->shape, item, from->position);
		/* Hits past those that are needed make no difference, unless there is a most. */
		if (arrays->max_hits == UNBOUNDED)
			hits = MIN_OF(hits, arrays->min_hits);
		if (index >= arrays->nprefix && arrays->hit != NULL &&
			!is_followed(state, from->shape, arrays->hit, hits))
			offer_item(machine, state, from->shape, arrays->hit, hits);
	}
	return state->nthreads > 0;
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

/* The first word in a range whose byte at an offset is at least this.  The shorter ones lead. */
static int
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

static bool
extend_words(const Machine *machine, const State *state, Thread *thread, uint8_t byte)
{
	const Slice *words = thread->strings->words.items;
	size_t offset = state->len - 1 - state->start;
	int allowed = thread->first;

	thread->first = first_word_from(words, thread->first, thread->end, offset, byte);
	thread->end = first_word_from(words, thread->first, thread->end, offset, byte + 1);
	return thread->first < thread->end &&
		   (thread->first == allowed || skip_to_allowed(machine, state, thread));
}

static bool
extend_string(const Machine *machine, State *state, char byte)
{
	Threads old = renew_threads(state);
	CharRange range = {(uint8_t) byte, (uint8_t) byte};

	if (state->partial > 0 || range.first >= 128 || !is_plain(range.first))
	{
		Slice bytes = {machine->text + state->len - state->partial - 1, state->partial + 1};
		Reading reading = read_character(bytes, state->phase != PHASE_BARE, &range);

		if (reading == READ_INVALID)
			return false;
		state->partial = reading == READ_PARTIAL ? bytes.len : 0;
	}
	for (const Thread *from = old.begin; from < old.end; from++)
	{
		const Automaton *automaton = from->strings->automaton;
		Thread thread = *from;

		if (automaton != NULL && state->partial == 0)
		{
			thread.state = automaton_step(automaton, thread.state, range.first);
			thread.length++;
		}
		if (automaton != NULL ? thread.state != DEAD && is_open(machine, state, &thread)
							  : extend_words(machine, state, &thread, byte))
			add_thread(machine, state, &thread);
	}
	return state->nthreads > 0;
}

/* The state's text stops short of any closing quote. */
static bool
string_may_end(const Machine *machine, const State *state, const Thread *thread)
{
	Course course = thread_course(machine, state, thread);

	return thread->strings->automaton != NULL
			   ? course_may_end(&course)
			   : thread->strings->words.items[thread->first].len == course.stem.len;
}

static bool
close_string(const Machine *machine, State *state)
{
	Threads old = renew_threads(state);
	bool distinct = false;

	state->len--;
	for (const Thread *from = old.begin; from < old.end; from++)
	{
		Thread thread = *from;

		if (!string_may_end(machine, state, from))
			continue;
		if (is_name(from))
		{
			thread.position = from->shape->objects.named[from->first] + 1;
			thread.awaited = from->shape->objects.members[thread.position - 1].value;
		}
		distinct |= from->distinct;
		thread.distinct &= state->phase == PHASE_STRING;
		add_thread(machine, state, &thread);
	}
	if (distinct)
	{
		machine->marks[state->nmarks] =
			(Mark){state->start, state->len - state->start, state->last_mark};
		state->last_mark = state->nmarks++;
	}
	state->len++;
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

static void
add_bytes(ByteSet *set, const char *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		set->words[(uint8_t) bytes[i] / 64] |= 1ULL << ((uint8_t) bytes[i] % 64);
}

#define ADD_BYTES(set, literal) add_bytes(set, literal, sizeof(literal) - 1)

static ByteSet
next_in_string(const State *state)
{
	size_t offset = state->len - state->start;
	ByteSet set = {0};

	for (const Thread *thread = state->threads; thread < state->threads + state->nthreads; thread++)
	{
		const Slice *words = thread->strings->words.items;

		if (thread->strings->automaton != NULL)
			return (ByteSet){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
		for (int i = thread->first; i < thread->end;)
			if (words[i].len == offset)
			{
				ADD_BYTES(&set, "\"");
				i++;
			}
			else
			{
				add_bytes(&set, words[i].data + offset, 1);
				i = first_word_from(words, i + 1, thread->end, offset,
									(uint8_t) words[i].data[offset] + 1);
			}
	}
	return set;
}

ByteSet
machine_next_bytes(const State *state)
{
	char punctuation = phase_punctuation(state->phase);
	ByteSet set = {0};

	if (state_in_string(state))
		return next_in_string(state);
	if (punctuation != '\0')
		add_bytes(&set, &punctuation, 1);
	else if (state->phase == PHASE_LITERAL)
		add_bytes(&set, kind_opening(state->kind) + (state->len - state->start) + 1, 1);
	else if (state->phase == PHASE_NUMBER)
		ADD_BYTES(&set, "0123456789.eE+-,]}");
	else if (state->phase == PHASE_AFTER_VALUE)
		ADD_BYTES(&set, ",]}");
	else if (state->phase == PHASE_OPENED && state->kind == JSON_OBJECT)
		ADD_BYTES(&set, "\"}");
	else if (state->phase != PHASE_DONE)
		ADD_BYTES(&set, "nft-0123456789\"[{]");
	return set;
}
