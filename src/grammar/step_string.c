/*
 * step_string.c
 *		The machine's steps inside a string or a key.
 */
#include "grammar/step.h"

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

bool
begin_string(const Machine *machine, const State *state, Thread *thread, const Strings *strings)
{
	thread->strings = strings;
	thread->first = strings->automaton != NULL ? START : 0;
	thread->end = strings->automaton != NULL ? 0 : strings->words.count;
	return strings->automaton != NULL ? is_open(machine, state, thread)
									  : skip_to_allowed(machine, state, thread);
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

bool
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

bool
string_may_end(const Machine *machine, const State *state, const Thread *thread)
{
	Course course = thread_course(machine, state, thread);

	return thread->strings->automaton != NULL
			   ? course_may_end(&course)
			   : thread->strings->words.items[thread->first].len == course.stem.len;
}

void
end_string(const Machine *machine, State *state)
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
}
