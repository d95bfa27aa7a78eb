/*
 * writable.h
 *		Refuses strings that the vocabulary cannot write.
 */
#ifndef INFER_GRAMMAR_WRITABLE_H
#define INFER_GRAMMAR_WRITABLE_H

#include "grammar/string_set.h"

extern void check_writable(Build *build, const Strings *strings);

#endif
