/*
 * steering.c
 *		Leads a string that is partly written to one of a set, past those that are taken.
 *
 * Once a string is the prefix of no taken word, the automaton's tables answer for it.  So a search
 * only has to follow the taken words until it finds a way to leave them.
 */
#include "grammar/steering.h"

/* A place from which no taken word is in the way: the stem, and then one character, or the end. */
typedef struct Departure
{
	Slice stem;
	int32_t character; /* or 0 */
	int state;
	int length;
} Departure;

static Slice
marked_word(const Course *course, int mark)
{
	return (Slice){course->text + course->marks[mark].start, course->marks[mark].len};
}

bool
course_is_marked(const Course *course, Slice word)
{
	for (int mark = course->last_mark; mark != NO_MARK; mark = course->marks[mark].previous)
		if (slice_equal(marked_word(course, mark), word))
			return true;
	return false;
}

static bool
is_taken(const Course *course, Slice word)
{
	return course_is_marked(course, word) || words_hold(course->strings->words, word);
}

bool
course_may_end(const Course *course)
{
	return course->partial.len == 0 &&
		   strings_distance(course->strings, course->state, course->length) == 0 &&
		   !is_taken(course, course->stem);
}

static bool
continues_with(Slice word, Slice stem, Slice more)
{
	return slice_starts_with(word, stem) &&
		   slice_starts_with((Slice){word.data + stem.len, word.len - stem.len}, more);
}

/* The stem and more, as the start of some taken word; or NULL. */
static const char *
taken_prefix(const Course *course, Slice more)
{
	Words words = course->strings->words;

	for (int mark = course->last_mark; mark != NO_MARK; mark = course->marks[mark].previous)
		if (continues_with(marked_word(course, mark), course->stem, more))
			return marked_word(course, mark).data;
	for (int i = words_lower_bound(words, course->stem);
		 i < words.count && slice_starts_with(words.items[i], course->stem); i++)
		if (continues_with(words.items[i], course->stem, more))
			return words.items[i].data;
	return NULL;
}

static bool depart(const Course *course, Departure *departure);

/* Tries the characters of a range, all of which lead to one state. */
static bool
depart_by(const Course *course, CharRange range, int state, bool follow, Departure *departure)
{
	for (int32_t character = range.first; character <= range.last; character++)
	{
		char bytes[MAX_SPELLING];
		Slice spelling = {bytes, spell_character(character, course->quoted, bytes)};
		Course onward = *course;

		if (!slice_starts_with(spelling, course->partial))
			continue;
		onward.stem = (Slice){taken_prefix(course, spelling), course->stem.len + spelling.len};
		onward.partial.len = 0;
		onward.state = state;
		onward.length++;
		*departure = (Departure){course->stem, character, state, onward.length};
		if (onward.stem.data == NULL || (follow && depart(&onward, departure)))
			return true;
	}
	return false;
}

static bool
depart_within(const Course *course, CharRange range, bool follow, Departure *departure)
{
	const Automaton *automaton = course->strings->automaton;
	const Alphabet *alphabet = &automaton->alphabet;

	for (int span = alphabet_span(alphabet, range.first); alphabet->starts[span] <= range.last;
		 span++)
	{
		int state = automaton_row(automaton, course->state)[alphabet->classes[span]];
		CharRange part = {MAX_OF(range.first, alphabet->starts[span]),
						  MIN_OF(range.last, alphabet->starts[span + 1] - 1)};

		if (strings_distance(course->strings, state, course->length + 1) < UNBOUNDED &&
			depart_by(course, part, state, follow, departure))
			return true;
	}
	return false;
}

/* Leaves at once if it can, by a letter if it can; only then does it follow the taken words. */
static bool
depart(const Course *course, Departure *departure)
{
	CharRange range = {1, MAX_CHARACTER};

	*departure = (Departure){course->stem, 0, course->state, course->length};
	if (course_may_end(course))
		return true;
	if (course->partial.len > 0)
		read_character(course->partial, course->quoted, &range);
	else if (depart_within(course, (CharRange){'a', 'z'}, false, departure))
		return true;
	return depart_within(course, range, false, departure) ||
		   depart_within(course, range, true, departure);
}

bool
course_is_open(const Course *course)
{
	Departure departure;

	if (course->partial.len == 0 && !course_can_be_cornered(course))
		return strings_distance(course->strings, course->state, course->length) < UNBOUNDED;
	return depart(course, &departure);
}

/* The class that starts a shortest ending, with the most presentable sample. */
static int
nearest_class(const Strings *strings, int state, int length)
{
	const Alphabet *alphabet = &strings->automaton->alphabet;
	const uint16_t *next = automaton_row(strings->automaton, state);
	int distance = strings_distance(strings, state, length) - 1;
	int best = 0;

	for (int i = 1; i < alphabet->nclasses; i++)
		if (strings_distance(strings, next[i], length + 1) == distance &&
			(best == 0 || !is_plain(alphabet->samples[best]) ||
			 (alphabet->samples[best] < '0' && is_plain(alphabet->samples[i]) &&
			  alphabet->samples[i] < 128)))
			best = i;
	return best;
}

/* Appends a shortest ending to the "len" bytes in "out". */
static int
write_shortest(const Course *course, int state, int length, char *out, int len, int room)
{
	const Automaton *automaton = course->strings->automaton;

	for (; strings_distance(course->strings, state, length) > 0; length++)
	{
		int nearest = nearest_class(course->strings, state, length);

		if (len + MAX_SPELLING > room)
			return UNBOUNDED;
		len += spell_character(automaton->alphabet.samples[nearest], course->quoted, out + len);
		state = automaton_row(automaton, state)[nearest];
	}
	return len;
}

int
course_ending(const Course *course, char *out, int room)
{
	Departure departure;
	int len;

	if (course->partial.len == 0)
	{
		len = write_shortest(course, course->state, course->length, out, 0, room);
		if (len == UNBOUNDED || taken_prefix(course, (Slice){out, len}) == NULL)
			return len;
	}
	if (!depart(course, &departure))
		return UNBOUNDED;
	len = (int) (departure.stem.len - course->stem.len);
	if (len + MAX_SPELLING > room)
		return UNBOUNDED;
	memmove(out, departure.stem.data + course->stem.len, len);
	if (departure.character != 0)
		len += spell_character(departure.character, course->quoted, out + len);
	len -= (int) course->partial.len;
	memmove(out, out + course->partial.len, len);
	return write_shortest(course, departure.state, departure.length, out, len, room);
}
