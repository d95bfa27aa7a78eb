/*
 * steering.h
 *		Leads a string that is partly written to one of a set, past those that are taken.
 *
 * A key is taken if the object names it or holds it already; an item, if a unique array holds it.
 */
#ifndef INFER_GRAMMAR_STEERING_H
#define INFER_GRAMMAR_STEERING_H

#include "grammar/string_set.h"

/* A word of the answer, in a list of those of one array or object. */
typedef struct Mark
{
	int start;
	int len;
	int previous; /* or NO_MARK */
} Mark;

#define NO_MARK (-1)

/* A string on its way through a set that has an automaton.  The set's words are taken too. */
typedef struct Course
{
	const Strings *strings;
	bool quoted;
	int state;
	int length;
	Slice stem;	   /* the whole characters so far */
	Slice partial; /* the bytes after them */
	const char *text;
	const Mark *marks;
	int last_mark;
} Course;

extern bool course_is_marked(const Course *course, Slice word);
/* Whether the string can end here; whether it can end at all. */
extern bool course_may_end(const Course *course);
extern bool course_is_open(const Course *course);
/* Writes a short ending and counts its bytes, or is UNBOUNDED if they do not fit. */
extern int course_ending(const Course *course, char *out, int room);

/* Whether being taken can close a course that the automaton and the lengths leave open. */
static inline bool
course_can_be_cornered(const Course *course)
{
	const Strings *strings = course->strings;

	return (course->last_mark != NO_MARK || strings->words.count > 0) &&
		   (!strings->automaton->always_endless || strings->max < UNBOUNDED);
}

#endif
