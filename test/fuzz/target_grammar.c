/*
 * target_grammar.c
 *		Compiles a JSON Schema or a regular expression, and writes a random answer through its
 *masks.
 *
 * Besides the promises that a walk checks, the answer must be well formed, and the grammar of the
 * input's opposite must refuse it.
 */
#include "grammar/lexicon.h"
#include "grammar/walk.h"
#include "test/fuzz/described_gguf.h"
#include "test/unit/random_model.h"
#include "text/utf8.h"

/* A mask's short cuts are for tokens like these.  Ġ is a space, and Ã© is é. */
#define LONG_TOKENS \
	"\"\\\":\", \"\\\",\", \"\\\"}\", \"\\\"]\", \"{\\\"\", \"Ġ\\\"\", \"\\\":Ġ\\\"\", " \
	"\"\\\",Ġ\\\"\"," \
	"\"},\", \"],\", \"[]\", \"}}\", \"\\\\n\", \"\\\\\\\"\", \"\\\\u00\", \"a\\\"\", \"ab\", " \
	"\"abc\", \"Ġa\"," \
	"\"aaaaaaaaaaaa\", \"00\", \"12\", \"1.\", \"e-\", \"0,\", \"null\", \"true\", \"Ã©\", " \
	"\"aÃ\", \"©a\"," \
	"\"ðŁ\", \"ĊĊ\", \"<|end|>\""
#define NTOKENS (256 + 33)

typedef struct Trial
{
	GrammarSyntax syntax;
	Slice text;
	ByteBuffer opposite; /* empty if there is none */
} Trial;

static GrammarCompiler *compiler;

/* The random model's tokens for the bytes, in order, and then our own. */
static void
describe_vocabulary(ByteBuffer *description)
{
	const char *cursor;
	Gguf gguf;

	open_random_model(&small_model, &gguf);
	cursor = gguf_find(&gguf, "tokenizer.ggml.tokens")->items;
	append_repeated(description, "{\"keys\": {\"tokenizer.ggml.tokens\": [", 1);
	for (int byte = 0; byte < 256; byte++)
	{
		append_json(description, &(Json){.kind = JSON_STRING, .text = gguf_next_string(&cursor)});
		append_repeated(description, ",", 1);
	}
	append_repeated(description,
					LONG_TOKENS
					"], \"tokenizer.ggml.eos_token_id\": 288,"
					"\"tokenizer.ggml.model\": \"gpt2\", \"tokenizer.ggml.pre\": \"gpt-2\","
					"\"tokenizer.ggml.merges\": [\"a b\", \"ab c\", \"\\\" :\"]}}",
					1);
	gguf_close(&gguf);
}

static void
create_compiler(void)
{
	static Gguf gguf;
	ByteBuffer description = {0};
	ByteBuffer header = {0};
	Arena arena = {0};
	InferError err;
	int fd;

	describe_vocabulary(&description);
	append_gguf_header(&header, fuzz_description(buffer_slice(&description), JSON_OBJECT, &arena));
	fd = gguf_file_of(buffer_slice(&header), 0);
	if (!gguf_open_fd(&gguf, fd, &err) || (compiler = grammar_compiler_create(&gguf, &err)) == NULL)
		fail_msg("%s. %s", err.message, err.detail);
	assert_int_equal(gguf_find(&gguf, "tokenizer.ggml.tokens")->count, NTOKENS);
	close(fd);
	arena_free(&arena);
	buffer_free(&header);
	buffer_free(&description);
}

static bool
check_refused(const Trial *trial, Slice answer, InferError *err)
{
	Grammar *grammar =
		grammar_compile(compiler, trial->syntax, buffer_slice(&trial->opposite), err);
	Matcher *matcher = grammar != NULL ? matcher_create(grammar, (int) answer.len + 1, err) : NULL;
	size_t taken = 0;

	grammar_release(grammar);
	if (matcher == NULL)
		return false;
	while (taken < answer.len && matcher_commit(matcher, (uint8_t) answer.data[taken]))
		taken++;
	if (taken == answer.len && matcher_may_end(matcher))
		fail_msg("the opposite allows it too: %.*s", (int) answer.len, answer.data);
	matcher_free(matcher);
	return true;
}

static bool
check_answer(const Trial *trial, Slice answer, InferError *err)
{
	Arena arena = {0};
	bool parsed =
		trial->syntax == GRAMMAR_REGEX || json_parse(answer, "answer", &arena, err) != NULL;

	arena_free(&arena);
	assert_true(parsed || err->code == INFER_ERR_OUT_OF_MEMORY);
	assert_int_equal(utf8_valid_length(answer), answer.len);
	assert_null(memchr(answer.data, '\0', answer.len));
	return trial->opposite.len == 0 || check_refused(trial, answer, err);
}

/* A walk takes time for each byte of the shortest answer, so a long one is only refused. */
static bool
walk(void *state, InferError *err)
{
	const Trial *trial = state;
	Grammar *grammar = grammar_compile(compiler, trial->syntax, trial->text, err);
	Matcher *brief = grammar != NULL ? matcher_create(grammar, 200, err) : NULL;
	uint64_t mask[MASK_WORDS(NTOKENS)];
	ByteBuffer answer = {0};
	bool ok = brief != NULL && grammar_walk(grammar, fuzz_hash(trial->text), mask, &answer, err) &&
			  check_answer(trial, buffer_slice(&answer), err);

	buffer_free(&answer);
	matcher_free(brief);
	grammar_release(grammar);
	return ok;
}

static void
try_grammar(Trial trial, const char *before, const char *after)
{
	if (compiler == NULL)
		create_compiler();
	if (before != NULL)
	{
		append_repeated(&trial.opposite, before, 1);
		append_slice(&trial.opposite, trial.text);
		append_repeated(&trial.opposite, after, 1);
	}
	fuzz_attempt(trial.text, 8, walk, &trial);
	buffer_free(&trial.opposite);
}

/* Under "not", a reference or a draft's name would mean something else. */
static void
run_schema(Slice input)
{
	static const GrammarSyntax syntaxes[] = {GRAMMAR_JSON_SCHEMA, GRAMMAR_JSON_SCHEMA,
											 GRAMMAR_JSON_FACTS, GRAMMAR_JSON_ITEMS};
	GrammarSyntax syntax = syntaxes[input.len % COUNT_OF(syntaxes)];
	bool has_opposite =
		syntax == GRAMMAR_JSON_SCHEMA && memmem(input.data, input.len, "\"$", 2) == NULL;

	try_grammar((Trial){.syntax = syntax, .text = input}, has_opposite ? "{\"not\": " : NULL, "}");
}

static void
run_regex(Slice input)
{
	try_grammar((Trial){.syntax = GRAMMAR_REGEX, .text = input}, "(?!(?:", ")$)[^]*");
}

static void
make_schema_seeds(SeedTaker take)
{
	Arena arena = {0};
	const Json *lists = read_json_file("test/fixtures/schemas.json", &arena);

	for (const Json *list = lists->items; list < lists->items + lists->count; list++)
		for (size_t i = 0; i < list->count; i++)
			take(json_get(&list->items[i], "schema")->text);
	arena_free(&arena);
	take(slice_of(
		"{\"$schema\": \"draft-07\", \"$id\": \"http://a/b/c\", \"$dynamicAnchor\": \"d\","
		" \"$defs\": {\"~/\": {\"$id\": \"../e\", \"$anchor\": \"f\", \"type\": \"null\"}},"
		" \"items\": [{\"$ref\": \"/e#f\"}, {\"$ref\": \"#/$defs/~0~1\"}, {\"$dynamicRef\": "
		"\"#d\"}]}"));
}

static void
make_regex_seeds(SeedTaker take)
{
	static const char *const seeds[] = {
		"(yes|no)+?, [A-Z][a-z]{0,5}\\.",
		"^\\d{4}-(?:0[1-9]|1[0-2])$",
		"(?=.*\\d)(?!ab)\\w{3,}",
		"(?<name>[^\\s\"\\\\]|\\x22)*\\t\\cJ\\0?",
		"\\p{Lu}\\P{L}[\\W\\d-é]\\u00e9\\ud83d\\ude00\\u{1F600}",
		"(a|b)*a(a|b){4}|[]|[^]$^|{x}",
	};

	for (size_t i = 0; i < COUNT_OF(seeds); i++)
		take(slice_of(seeds[i]));
}

const FuzzTarget schema_target = {"schema", run_schema, make_schema_seeds, mutate_json};
const FuzzTarget regex_target = {"regex", run_regex, make_regex_seeds, NULL};
