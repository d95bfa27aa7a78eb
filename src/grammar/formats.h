/*
 * formats.h
 *		The formats of JSON Schema, as automata that are built once and shared by all grammars.
 */
#ifndef INFER_GRAMMAR_FORMATS_H
#define INFER_GRAMMAR_FORMATS_H

#include "grammar/automaton.h"

#define FORMAT_COUNT 19

typedef struct Format
{
	const char *name;
	const char *narrow; /* matches only strings of the format */
	const char *wide;	/* matches all of them; NULL if "narrow" does */
	int max_length;
} Format;

/* A zeroed FormatCache is empty. */
typedef struct FormatCache
{
	Arena arena;
	const Automaton *built[FORMAT_COUNT][2];
} FormatCache;

/* NULL if the standard defines no format of this name. */
extern const Format *format_find(Slice name);
extern const Automaton *format_automaton(Build *build, FormatCache *cache, const Format *format,
										 bool wide);

#endif
