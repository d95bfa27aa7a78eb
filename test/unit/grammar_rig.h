/*
 * grammar_rig.h
 *		A grammar compiler on the test model's vocabulary, for a group of tests.
 */
#ifndef INFER_TEST_GRAMMAR_RIG_H
#define INFER_TEST_GRAMMAR_RIG_H

#include "grammar/grammar.h"
#include "test/unit/support.h"

typedef struct GrammarRig
{
	Gguf gguf;
	Tokenizer *tokenizer;
	GrammarCompiler *compiler;
	int ntokens;
	uint64_t *mask;
	Arena arena;
} GrammarRig;

extern int grammar_rig_open(void **state);
extern int grammar_rig_close(void **state);

/* These two fail the test if the text is refused. */
extern Grammar *must_compile(GrammarRig *rig, GrammarSyntax syntax, const char *text);
extern Matcher *must_match(GrammarRig *rig, GrammarSyntax syntax, const char *text, int max_tokens);

/* Whether the masks allow each token of a text.  The matcher moves past those that they do. */
extern bool feed_text(GrammarRig *rig, Matcher *matcher, Slice text);
extern bool grammar_accepts(GrammarRig *rig, Grammar *grammar, Slice text);

#endif
