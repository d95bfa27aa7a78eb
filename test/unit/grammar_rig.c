/*
 * grammar_rig.c
 *		A grammar compiler on the test model's vocabulary, for a group of tests.
 */
#include "test/unit/grammar_rig.h"

#include <stdlib.h>

#include "grammar/lexicon.h"

int
grammar_rig_open(void **state)
{
	static GrammarRig rig;
	char path[4096];
	InferError err;

	infer_set_text(path, sizeof path, "%s/135m-q8_0.gguf", getenv("INFER_TEST_MODELS"));
	if (!gguf_open(&rig.gguf, path, &err) ||
		(rig.tokenizer = tokenizer_load(&rig.gguf, &err)) == NULL)
		return 1;
	rig.compiler = grammar_compiler_create(&rig.gguf, &err);
	rig.ntokens = tokenizer_vocabulary(rig.tokenizer)->size;
	rig.mask = arena_alloc(&rig.arena, MASK_WORDS(rig.ntokens), sizeof(uint64_t), &err);
	*state = &rig;
	return rig.compiler == NULL || rig.mask == NULL;
}

int
grammar_rig_close(void **state)
{
	GrammarRig *rig = *state;

	grammar_compiler_free(rig->compiler);
	tokenizer_free(rig->tokenizer);
	gguf_close(&rig->gguf);
	arena_free(&rig->arena);
	return 0;
}

Grammar *
must_compile(GrammarRig *rig, GrammarSyntax syntax, const char *text)
{
	InferError err;
	Grammar *grammar = grammar_compile(rig->compiler, syntax, slice_of(text), &err);

	if (grammar == NULL)
		fail_msg("%s: %s", text, err.message);
	return grammar;
}

Matcher *
must_match(GrammarRig *rig, GrammarSyntax syntax, const char *text, int max_tokens)
{
	InferError err;
	Grammar *grammar = must_compile(rig, syntax, text);
	Matcher *matcher = matcher_create(grammar, max_tokens, &err);

	assert_non_null(matcher);
	grammar_release(grammar);
	return matcher;
}

bool
feed_text(GrammarRig *rig, Matcher *matcher, Slice text)
{
	ByteBuffer encoded = {0};
	InferError err;
	bool allowed = true;

	assert_true(tokenizer_encode(rig->tokenizer, text, NULL, &encoded, &err));
	for (size_t i = 0; allowed && i < encoded.len / sizeof(Token); i++)
	{
		Token token = ((const Token *) (const void *) encoded.data)[i];

		matcher_mask(matcher, rig->mask);
		allowed = mask_allows(rig->mask, token);
		assert_int_equal(matcher_commit(matcher, token), allowed);
	}
	buffer_free(&encoded);
	return allowed;
}

bool
grammar_accepts(GrammarRig *rig, Grammar *grammar, Slice text)
{
	InferError err;
	Matcher *matcher = matcher_create(grammar, 1000, &err);
	bool accepted;

	assert_non_null(matcher);
	accepted = feed_text(rig, matcher, text) && matcher_may_end(matcher);
	matcher_free(matcher);
	return accepted;
}
