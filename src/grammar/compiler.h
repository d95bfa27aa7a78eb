/*
 * compiler.h
 *		The insides of a compiler and of a grammar, which matchers read.
 */
#ifndef INFER_GRAMMAR_COMPILER_H
#define INFER_GRAMMAR_COMPILER_H

#include "base/counted.h"
#include "base/list.h"
#include "grammar/formats.h"
#include "grammar/grammar.h"
#include "grammar/lexicon.h"
#include "grammar/shape.h"
#include "grammar/stand_in.h"

/* The most forced text that is handed out at once. */
#define MAX_FORCED 512

struct GrammarCompiler
{
	Tokenizer *tokenizer;
	ByteBuffer encoded; /* has room for the tokens of any forced text */
	Lexicon lexicon;
	Closers closers[OPEN_VALUES];
	FormatCache formats;
	Link cached; /* grammars, the one used last at the end */
	int ncached;
	size_t cached_bytes;
	uint64_t scope;
};

struct Grammar
{
	Counted counted;
	GrammarCompiler *compiler;
	const Node *root;
	int width;
	uint64_t scope;
	GrammarSyntax syntax;
	Slice text;
	Link link;
};

#endif
