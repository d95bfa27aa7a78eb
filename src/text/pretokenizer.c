/*
 * pretokenizer.c
 *		The rules that split text into words, and their execution by PCRE2.
 *
 * The patterns run on the text's outline, which has one byte for each character: itself if it is
 * ASCII, and otherwise its class.  Ids therefore never depend on the Unicode version of whichever
 * PCRE2 is installed, and the patterns need no Unicode lookups.
 */
#include "text/pretokenizer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/alloc.h"
#include "text/algorithm.h"
#include "text/character_class.h"
#include "text/utf8.h"

/* The insides of bracket expressions; the bytes are those of CharacterClass. */
#define UPPER "A-Z\\x87"
#define LOWER "a-z\\x82\\x88"
#define CASELESS "\\x81"
#define LETTER UPPER LOWER CASELESS
#define MARK "\\x83"
#define NUMBER "0-9\\x84"
#define DIGIT NUMBER "\\x85"
#define SPACE "\\t-\\r \\x86"

#define EACH_DIGIT "[" DIGIT "]"
/* A run of spaces leaves its last one to the word that follows. */
#define SPACES "[" SPACE "]+(?![^" SPACE "])|[" SPACE "]+"
#define GPT2_WORDS \
	"'(?:[stmd]|re|ve|ll)| ?[" LETTER "]+| ?[" NUMBER "]+| ?[^" SPACE LETTER NUMBER "]+|" SPACES
#define CONTRACTION "'(?i:[stmd\\x82]|re|ve|ll)"
#define GPT4_WORDS(letter, most_digits) \
	CONTRACTION "|[^\\r\\n" LETTER NUMBER "]?[" letter "]+" \
				"|[" NUMBER "]{1," #most_digits "}| ?[^" SPACE letter NUMBER "]+[\\r\\n]*" \
				"|[" SPACE "]*[\\r\\n]|" SPACES
/* A word breaks where lower case turns to upper case. */
#define CASED_WORD(uppers, lowers, ending) \
	"[^\\r\\n" LETTER NUMBER "]?[" UPPER CASELESS MARK "]" uppers "[" LOWER CASELESS MARK \
	"]" lowers ending
#define CASED_WORDS(ending, most_digits) \
	CASED_WORD("*", "+", ending) \
	"|" CASED_WORD("+", "*", ending) "|[" NUMBER "]{1," #most_digits "}| ?[^" SPACE LETTER NUMBER \
									 "]+[\\r\\n/]*" \
									 "|[" SPACE "]*[\\r\\n]|" SPACES

static const PretokenizerRule rules[] = {
	{"gpt-2", .passes = {GPT2_WORDS}},
	{"phi-2", .passes = {GPT2_WORDS}},
	{"mpt", .passes = {GPT2_WORDS}},
	{"smollm", .passes = {EACH_DIGIT, GPT2_WORDS}},
	{"refact", .passes = {EACH_DIGIT, GPT2_WORDS}},
	{"starcoder", .passes = {EACH_DIGIT, GPT2_WORDS}},
	{"command-r", .passes = {EACH_DIGIT, GPT2_WORDS}},
	{"llama-bpe", .passes = {GPT4_WORDS(LETTER, 3)}, .ignore_merges = true, .wants_bos = true},
	{"llama3", .passes = {GPT4_WORDS(LETTER, 3)}, .ignore_merges = true, .wants_bos = true},
	{"lfm2", .passes = {GPT4_WORDS(LETTER, 3)}, .ignore_merges = true, .wants_bos = true},
	{"dbrx", .passes = {GPT4_WORDS(LETTER, 3)}},
	{"smaug-bpe", .passes = {GPT4_WORDS(LETTER, 3)}},
	{"qwen2", .passes = {GPT4_WORDS(LETTER, 1)}},
	{"deepseek-r1-qwen", .passes = {GPT4_WORDS(LETTER, 1)}},
	{"qwen35", .passes = {GPT4_WORDS(LETTER MARK, 1)}},
	{"tekken", .passes = {CASED_WORDS("", 1)}, .ignore_merges = true, .wants_bos = true},
	{"gpt-4o", .passes = {CASED_WORDS("(?:" CONTRACTION ")?", 3)}},
};

typedef struct Pass
{
	pcre2_code *code;
	bool compiled_to_machine_code;
} Pass;

struct Pretokenizer
{
	Pass passes[MAX_PASSES];
	int npasses;
	pcre2_match_context *limits;
	pcre2_match_data *match;
	ByteBuffer outline;
};

/* A piece of the outline that a pass is working through. */
typedef struct Cursor
{
	size_t at;
	size_t end;
	size_t match_end; /* of a match that starts at "at" and was found already, if past it */
} Cursor;

const PretokenizerRule *
pretokenizer_rule(const Gguf *gguf, InferError *err)
{
	const char *key = "tokenizer.ggml.pre";
	Slice name = {0};

	if (!gguf_get_string(gguf, key, &name, err))
		return NULL;
	if (name.data == NULL)
	{
		infer_fail(err, INFER_ERR_UNSUPPORTED, "model file does not name its pre-tokenizer");
		infer_detail(err, "Key \"%s\" is missing, and a guess could give wrong tokens.", key);
		infer_hint(err, "Convert the model again, or add it from its Hugging Face folder.");
		return NULL;
	}
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (slice_is(name, rules[i].name))
			return &rules[i];
	infer_fail(err, INFER_ERR_UNSUPPORTED, "pre-tokenizer \"%.*s\" is not supported",
			   SLICE_ARGS(name));
	infer_hint(err, "Use a model with one of these: %s", rules[0].name);
	for (size_t i = 1; i < COUNT_OF(rules); i++)
	{
		size_t len = strlen(err->hint);

		infer_set_text(err->hint + len, sizeof err->hint - len, ", %s%s", rules[i].name,
					   i + 1 == COUNT_OF(rules) ? "." : "");
	}
	return NULL;
}

static void *
allocate_for_pcre2(size_t bytes, void *unused)
{
	InferError ignored;

	return infer_alloc(bytes, 1, &ignored);
}

static void
free_for_pcre2(void *block, void *unused)
{
	infer_free(block);
}

/* The patterns are our own, so only memory can be lacking. */
static bool
compile_passes(Pretokenizer *pretokenizer, const PretokenizerRule *rule,
			   pcre2_compile_context *context)
{
	for (int i = 0; i < MAX_PASSES && rule->passes[i] != NULL; i++)
	{
		Pass *pass = &pretokenizer->passes[pretokenizer->npasses++];
		int code;
		PCRE2_SIZE offset;

		pass->code = pcre2_compile((PCRE2_SPTR) rule->passes[i], PCRE2_ZERO_TERMINATED, 0, &code,
								   &offset, context);
		if (pass->code == NULL)
			return false;
		/* Where the system forbids executable memory, PCRE2's interpreter gives the same words. */
		pass->compiled_to_machine_code = pcre2_jit_compile(pass->code, PCRE2_JIT_COMPLETE) == 0;
	}
	return true;
}

Pretokenizer *
pretokenizer_create(const PretokenizerRule *rule, InferError *err)
{
	Pretokenizer *pretokenizer = infer_alloc(1, sizeof *pretokenizer, err);
	pcre2_general_context *heap;
	pcre2_compile_context *context = NULL;
	bool ok;

	if (pretokenizer == NULL)
		return NULL;
	ok = (heap = pcre2_general_context_create(allocate_for_pcre2, free_for_pcre2, NULL)) != NULL &&
		 (context = pcre2_compile_context_create(heap)) != NULL &&
		 (pretokenizer->limits = pcre2_match_context_create(heap)) != NULL &&
		 (pretokenizer->match = pcre2_match_data_create(1, heap)) != NULL &&
		 compile_passes(pretokenizer, rule, context);
	pcre2_compile_context_free(context);
	pcre2_general_context_free(heap);
	if (!ok)
	{
		pretokenizer_free(pretokenizer);
		infer_fail(err, INFER_ERR_OUT_OF_MEMORY, "out of memory");
		infer_detail(err, "Could not compile pre-tokenizer \"%s\".", rule->name);
		return NULL;
	}
	/* A long run of spaces backtracks once over its length, which the default limit forbids. */
	pcre2_set_match_limit(pretokenizer->limits, UINT32_MAX);
	return pretokenizer;
}

void
pretokenizer_free(Pretokenizer *pretokenizer)
{
	if (pretokenizer == NULL)
		return;
	for (int i = 0; i < pretokenizer->npasses; i++)
		pcre2_code_free(pretokenizer->passes[i].code);
	pcre2_match_context_free(pretokenizer->limits);
	pcre2_match_data_free(pretokenizer->match);
	buffer_free(&pretokenizer->outline);
	infer_free(pretokenizer);
}

static bool
draw_outline(ByteBuffer *outline, Slice text, InferError *err)
{
	size_t len = 0;

	outline->len = 0;
	if (!buffer_reserve(outline, text.len, err))
		return false;
	for (size_t at = 0; at < text.len;)
	{
		int32_t character = utf8_next(text, &at);

		outline->data[len++] =
			(char) (character < 0x80 ? character : (int32_t) character_class(character));
	}
	outline->len = len;
	return true;
}

/* Moves the cursor past its next piece: a match, or what lies before one. */
static bool
advance(Pretokenizer *pretokenizer, const Pass *pass, Cursor *cursor, InferError *err)
{
	const PCRE2_SIZE *found = pcre2_get_ovector_pointer(pretokenizer->match);
	int result;

	if (cursor->match_end > cursor->at)
	{
		cursor->at = cursor->match_end;
		return true;
	}
	result = (pass->compiled_to_machine_code ? pcre2_jit_match : pcre2_match)(
		pass->code, (PCRE2_SPTR) pretokenizer->outline.data, cursor->end, cursor->at, 0,
		pretokenizer->match, pretokenizer->limits);
	if (result == PCRE2_ERROR_NOMATCH)
		cursor->at = cursor->end;
	else if (result < 0)
		return infer_fail(
			err, result == PCRE2_ERROR_NOMEMORY ? INFER_ERR_OUT_OF_MEMORY : INFER_ERR_INTERNAL,
			"could not split text into words: PCRE2 error %d", result);
	else
	{
		cursor->at = found[0] > cursor->at ? found[0] : found[1];
		cursor->match_end = found[1];
	}
	return true;
}

/* Removes this many characters from the front of the text, and returns them. */
static Slice
take_characters(Slice *text, size_t count)
{
	Slice taken = {text->data, 0};

	for (; count > 0; count--)
		do
			taken.len++;
		while (taken.len < text->len && utf8_is_continuation(text->data[taken.len]));
	*text = (Slice){text->data + taken.len, text->len - taken.len};
	return taken;
}

bool
pretokenizer_split(Pretokenizer *pretokenizer, Slice text, WordEncoder encode, void *state,
				   ByteBuffer *tokens, InferError *err)
{
	bool ok = draw_outline(&pretokenizer->outline, text, err);
	Cursor cursors[MAX_PASSES] = {{.end = pretokenizer->outline.len}};

	for (int pass = 0; ok && pass >= 0;)
	{
		Cursor *cursor = &cursors[pass];
		size_t start = cursor->at;

		if (start == cursor->end)
			pass--;
		else if (!advance(pretokenizer, &pretokenizer->passes[pass], cursor, err))
			ok = false;
		else if (pass + 1 < pretokenizer->npasses)
			cursors[++pass] = (Cursor){.at = start, .end = cursor->at};
		else
			ok = encode(state, take_characters(&text, cursor->at - start), tokens, err);
	}
	scratch_trim(&pretokenizer->outline);
	return ok;
}
