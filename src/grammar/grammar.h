/*
 * grammar.h
 *		From a JSON Schema or a regular expression to the tokens that may come next.
 *
 * Whatever a matcher allows can be completed, and whatever it completes is valid.  Its answers
 * depend on the grammar and the tokens committed, and on nothing else: a Grammar is built whole
 * and never changes, and a Matcher holds from the start all the memory that it will use.
 *
 * Threads: one at a time may compile.  One at a time, which may be another, may call
 * matcher_forced() on the matchers of one compiler.  Every other call may run on any thread beside
 * those, as long as no two threads use the same Matcher at once.  Only the functions that take an
 * InferError allocate.
 */
#ifndef INFER_GRAMMAR_H
#define INFER_GRAMMAR_H

#include "text/tokenizer.h"

/* A mask has this many words.  Token t is allowed if bit t % 64 of word t / 64 is set. */
#define MASK_WORDS(vocabulary_size) DIVIDE_UP((size_t) (vocabulary_size), 64)

typedef struct GrammarCompiler GrammarCompiler;
typedef struct Grammar Grammar;
typedef struct Matcher Matcher;

typedef enum GrammarSyntax
{
	GRAMMAR_JSON_SCHEMA,
	GRAMMAR_REGEX, /* which the whole answer must match */
	/* For extraction, where an object that declares keys gets others only if it asks for them: */
	GRAMMAR_JSON_FACTS,
	GRAMMAR_JSON_ITEMS /* the answer is an array of any number of values of the schema */
} GrammarSyntax;

/*
 * Holds the token tries, a tokenizer of its own for forced text, and the grammars used last.
 * The Gguf must outlive the compiler, and the compiler its grammars and matchers.
 */
extern GrammarCompiler *grammar_compiler_create(const Gguf *gguf, InferError *err);
extern void grammar_compiler_free(GrammarCompiler *compiler);
/* A grammar is used again only in the scope that compiled it, since the time saved tells of it. */
extern void grammar_compiler_set_scope(GrammarCompiler *compiler, uint64_t scope);

/*
 * Returns a reference, which the caller must release.  A text that cannot be enforced fails with
 * INFER_ERR_INVALID_ARGUMENT, INFER_ERR_UNSUPPORTED or INFER_ERR_TOO_COMPLEX: it is wrong for
 * every row.
 */
extern Grammar *grammar_compile(GrammarCompiler *compiler, GrammarSyntax syntax, Slice text,
								InferError *err);
extern void grammar_release(Grammar *grammar);

/*
 * Follows one answer of at most max_tokens tokens, and holds a reference to the grammar.  Fails
 * with INFER_ERR_INVALID_ARGUMENT if the shortest valid answer takes more, and with
 * INFER_ERR_TOO_COMPLEX if it is too hard to find.  An answer needs no token to end generation: it
 * is whole whenever matcher_may_end() says so.
 */
extern Matcher *matcher_create(Grammar *grammar, int max_tokens, InferError *err);
extern void matcher_free(Matcher *matcher);
/*
 * For a new matcher: a space at the start of the first token is SentencePiece's, and not part of
 * the answer.  False, changing nothing, if the answer may need that space.
 */
extern bool matcher_skip_space(Matcher *matcher);

/* Never empty.  It holds the tokens that end generation if the answer may end, and no control. */
extern void matcher_mask(Matcher *matcher, uint64_t *mask);
/*
 * The mask to sample from.  It adds the tokens that end the open value as the grammar does not
 * allow, if matcher_stand_in() can end it as the grammar does.  That leaves other tokens alone.
 */
extern void matcher_choices(Matcher *matcher, uint64_t *mask);
extern Token matcher_stand_in(Matcher *matcher, Token token);
/* False, changing nothing, if the mask lacks the token or max_tokens are committed already. */
extern bool matcher_commit(Matcher *matcher, Token token);
/*
 * The same, but also false if matcher_ending() would fail afterwards.  While every token goes
 * through here, forced ones too, an ending always fits: when this says no, commit that ending.
 */
extern bool matcher_commit_closable(Matcher *matcher, Token token);

/* Whether the text so far is a valid answer. */
extern bool matcher_may_end(Matcher *matcher);
/* Whether it is, and nothing can follow it: stop here, without sampling. */
extern bool matcher_must_end(Matcher *matcher);

/*
 * These two commit nothing, and point *tokens into the matcher until either is called again.
 *
 * matcher_forced() counts the tokens, often none, that need no sampling: the text that must come
 * next as the tokenizer cuts it, less the last tokens if a longer one could take their place.
 * matcher_ending() counts those of the shortest valid ending that writes null wherever it can, or
 * is negative if that does not fit.
 */
extern int matcher_forced(Matcher *matcher, const Token **tokens);
extern int matcher_ending(Matcher *matcher, const Token **tokens);

/*
 * If the answer is an array: the next of its items that is whole and has not been handed out, as
 * JSON text that lasts as long as the matcher.  False if there is none yet.
 */
extern bool matcher_next_item(Matcher *matcher, Slice *item);

/* One saved position, at first the start.  Both calls copy a few hundred bytes. */
extern void matcher_save(Matcher *matcher);
extern void matcher_restore(Matcher *matcher);

#endif
