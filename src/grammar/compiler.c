/*
 * compiler.c
 *		Compiles grammars, and keeps those that were used last.
 */
#include "grammar/compiler.h"

#include "base/alloc.h"
#include "base/json_size.h"
#include "grammar/regex.h"
#include "grammar/schema.h"
#include "grammar/writable.h"
#include "wire/request.h"

#define MAX_CACHED 64
#define MAX_CACHED_BYTES ((size_t) 64 << 20)

/* The tokenizer's buffers grow to fit its longest word and its longest text, and then stay. */
static bool
warm_tokenizer(GrammarCompiler *compiler, InferError *err)
{
	char text[MAX_FORCED + 2];

	for (size_t i = 0; i < sizeof text; i++)
		text[i] = "\xC3\xA9"[i % 2];
	return buffer_reserve(&compiler->encoded, sizeof(Token) * 4 * MAX_FORCED, err) &&
		   tokenizer_encode(compiler->tokenizer, (Slice){text, sizeof text}, NULL,
							&compiler->encoded, err);
}

GrammarCompiler *
grammar_compiler_create(const Gguf *gguf, InferError *err)
{
	GrammarCompiler *compiler = infer_alloc(1, sizeof *compiler, err);

	if (compiler == NULL)
		return NULL;
	list_init(&compiler->cached);
	if ((compiler->tokenizer = tokenizer_load(gguf, err)) != NULL &&
		lexicon_build(&compiler->lexicon, compiler->tokenizer, err) &&
		closers_build(compiler->closers, &compiler->lexicon, err) && warm_tokenizer(compiler, err))
		return compiler;
	grammar_compiler_free(compiler);
	return NULL;
}

static void
forget_oldest(GrammarCompiler *compiler)
{
	Grammar *oldest = LIST_ITEM(compiler->cached.next, Grammar, link);

	list_remove(&oldest->link);
	compiler->ncached--;
	compiler->cached_bytes -= oldest->counted.arena.reserved;
	grammar_release(oldest);
}

void
grammar_compiler_free(GrammarCompiler *compiler)
{
	if (compiler == NULL)
		return;
	while (compiler->ncached > 0)
		forget_oldest(compiler);
	arena_free(&compiler->formats.arena);
	lexicon_free(&compiler->lexicon);
	buffer_free(&compiler->encoded);
	tokenizer_free(compiler->tokenizer);
	infer_free(compiler);
}

void
grammar_release(Grammar *grammar)
{
	counted_release((Counted *) grammar);
}

static void
build_regex(Grammar *grammar, Build *build)
{
	Node *node = KEEP(build, Node, 1);
	Shape *shape = KEEP(build, Shape, 1);

	shape->strings = (Strings){regex_compile(build, grammar->text, true), .max = UNBOUNDED};
	if (shape->strings.automaton == NULL)
		build_fail(build, INFER_ERR_INVALID_ARGUMENT,
				   "no text that can be generated matches regular expression \"%.*s\"",
				   SLICE_ARGS(grammar->text));
	check_writable(build, &shape->strings);
	node->size = strings_prepare(build, &shape->strings);
	node->shapes = (Shapes){build_keep(build, &shape, 1, sizeof(Shape *)), 1, 0};
	grammar->root = node;
	grammar->width = 1;
}

static void
build_schema(Grammar *grammar, Build *build)
{
	InferError *err = build->err;

	if (json_check_size(grammar->text, "schema", err))
		build->place = build->root = json_parse(grammar->text, "schema", build->kept, err);
	if (build->root == NULL)
	{
		if (err->code != INFER_ERR_OUT_OF_MEMORY)
			err->code =
				err->code == INFER_ERR_LIMIT ? INFER_ERR_TOO_COMPLEX : INFER_ERR_INVALID_ARGUMENT;
		build_abandon(build);
	}
	merge_repeated_keys(build, (Json *) build->root);
	grammar->root =
		schema_compile(build, &grammar->compiler->formats, grammar->syntax, &grammar->width);
}

static bool
build_grammar(Grammar *grammar, Arena *scratch, InferError *err)
{
	Build build = {.kept = &grammar->counted.arena,
				   .scratch = scratch,
				   .lexicon = &grammar->compiler->lexicon,
				   .err = err};

	if (setjmp(build.escape) != 0)
		return false;
	if (grammar->syntax == GRAMMAR_REGEX)
		build_regex(grammar, &build);
	else
		build_schema(grammar, &build);
	return true;
}

static Grammar *
create_grammar(GrammarCompiler *compiler, GrammarSyntax syntax, Slice text, InferError *err)
{
	Grammar *grammar = counted_create(sizeof *grammar, err);
	Arena scratch = {0};
	bool ok;

	if (grammar == NULL)
		return NULL;
	grammar->compiler = compiler;
	grammar->scope = compiler->scope;
	grammar->syntax = syntax;
	grammar->text = (Slice){arena_copy(&grammar->counted.arena, text, err), text.len};
	list_init(&grammar->link);
	ok = grammar->text.data != NULL && build_grammar(grammar, &scratch, err);
	arena_free(&scratch);
	if (ok)
		return grammar;
	grammar_release(grammar);
	return NULL;
}

static Grammar *
find_cached(GrammarCompiler *compiler, GrammarSyntax syntax, Slice text)
{
	LIST_EACH (Grammar, grammar, &compiler->cached, link)
		if (grammar->scope == compiler->scope && grammar->syntax == syntax &&
			slice_equal(grammar->text, text))
			return grammar;
	return NULL;
}

static bool
check_length(GrammarSyntax syntax, Slice text, InferError *err)
{
	if (text.len <= WIRE_MAX_SCHEMA_BYTES)
		return true;
	infer_fail(err, INFER_ERR_TOO_COMPLEX, "%s is longer than %d bytes",
			   syntax == GRAMMAR_REGEX ? "regular expression" : "schema", WIRE_MAX_SCHEMA_BYTES);
	return infer_detail(err, "It has %zu.", text.len);
}

/* Many limits end in the same error, and the same things help. */
static void
explain_complexity(InferError *err)
{
	if (err->code != INFER_ERR_TOO_COMPLEX)
		return;
	if (err->detail[0] == '\0')
		infer_detail(err, "It nests too deeply, or takes too many states or steps to compile.");
	if (err->hint[0] == '\0')
		infer_hint(err,
				   "Use fewer alternatives and smaller counts, or split it over several calls.");
}

void
grammar_compiler_set_scope(GrammarCompiler *compiler, uint64_t scope)
{
	compiler->scope = scope;
}

Grammar *
grammar_compile(GrammarCompiler *compiler, GrammarSyntax syntax, Slice text, InferError *err)
{
	Grammar *grammar = find_cached(compiler, syntax, text);

	if (grammar == NULL)
	{
		if (!check_length(syntax, text, err) ||
			(grammar = create_grammar(compiler, syntax, text, err)) == NULL)
		{
			explain_complexity(err);
			return NULL;
		}
		compiler->ncached++;
		compiler->cached_bytes += grammar->counted.arena.reserved;
	}
	counted_hold(&grammar->counted);
	list_remove(&grammar->link);
	list_append(&compiler->cached, &grammar->link);
	while (compiler->ncached > MAX_CACHED ||
		   (compiler->ncached > 1 && compiler->cached_bytes > MAX_CACHED_BYTES))
		forget_oldest(compiler);
	return grammar;
}
