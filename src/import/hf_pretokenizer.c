/*
 * hf_pretokenizer.c
 *		Recognizes how a tokenizer.json cuts text into words.
 *
 * GGUF holds only the name of a rule.  The steps in tokenizer.json are spelled out as one line of
 * text, which is compared with those of the known rules and quoted if it matches none.
 */
#include "import/hf_pretokenizer.h"

#include "import/folder.h"

/* The patterns as tokenizer.json has them. */
#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define BEFORE_WORD "[^\\r\\n\\p{L}\\p{N}]?"
#define SPACES "|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define GPT4_SPLIT(digits) \
	"Split(" CONTRACTION "|" BEFORE_WORD "\\p{L}+|" digits \
	"| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*" SPACES ") ByteLevel"
#define QWEN35_SPLIT \
	"Split(" CONTRACTION "|" BEFORE_WORD \
	"[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*" SPACES ") ByteLevel"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define CASED_SPLIT(ending, digits) \
	"Split(" BEFORE_WORD UPPER "*" LOWER "+" ending "|" BEFORE_WORD UPPER "+" LOWER "*" ending \
	"|" digits "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*" SPACES ") ByteLevel"
#define REPLACE_SPACES "Replace( , " SPACE_SIGN ")"

typedef struct Rule
{
	HfAlgorithm algorithm;
	const char *steps;
} Rule;

#define BYTE_LEVEL(name) \
	{ \
		HF_BYTE_LEVEL, .rule = (name) \
	}
#define SENTENCEPIECE(prefix) \
	{ \
		HF_SENTENCEPIECE, "default", .space_prefix = (prefix) \
	}

static const Rule rules[] = {
	{BYTE_LEVEL("gpt-2"), "ByteLevel(use_regex)"},
	{BYTE_LEVEL("smollm"), "Digits(individual_digits) ByteLevel(use_regex)"},
	{BYTE_LEVEL("llama-bpe"), GPT4_SPLIT("\\p{N}{1,3}") " ignore_merges"},
	{BYTE_LEVEL("dbrx"), GPT4_SPLIT("\\p{N}{1,3}")},
	{BYTE_LEVEL("qwen2"), GPT4_SPLIT("\\p{N}")},
	{BYTE_LEVEL("qwen2"), "NFC " GPT4_SPLIT("\\p{N}")},
	{BYTE_LEVEL("qwen35"), "NFC " QWEN35_SPLIT},
	{BYTE_LEVEL("tekken"), CASED_SPLIT("", "\\p{N}") " ignore_merges"},
	{BYTE_LEVEL("gpt-4o"), CASED_SPLIT(CONTRACTION "?", "\\p{N}{1,3}")},
	{SENTENCEPIECE(PREFIX_ALWAYS), "Prepend(" SPACE_SIGN ") " REPLACE_SPACES " byte_fallback"},
	{SENTENCEPIECE(PREFIX_UNSPACED), "Metaspace(" SPACE_SIGN ", always) byte_fallback"},
	{SENTENCEPIECE(PREFIX_FIRST), "Metaspace(" SPACE_SIGN ", first) byte_fallback"},
	{SENTENCEPIECE(PREFIX_NEVER), "Metaspace(" SPACE_SIGN ", never) byte_fallback"},
	{SENTENCEPIECE(PREFIX_NEVER), REPLACE_SPACES " byte_fallback"},
	/* Gemma's split finds no space left to split at. */
	{SENTENCEPIECE(PREFIX_NEVER), REPLACE_SPACES " Split( )MergedWithPrevious byte_fallback"},
};

typedef struct Steps
{
	char text[440]; /* longer than any rule, so a line that is cut matches none */
} Steps;

static void
add_text(Steps *steps, const char *text)
{
	size_t len = strlen(steps->text);

	infer_set_text(steps->text + len, sizeof steps->text - len, "%s",
				   len == 0 && text[0] == ' ' ? text + 1 : text);
}

static const char *
text_of(const Json *value)
{
	return json_is(value, JSON_STRING) ? value->text.data : "?";
}

static bool
is_set(const Json *object, const char *key)
{
	return json_is(json_get(object, key), JSON_TRUE);
}

/* Adds those of a step's settings that it has, in parentheses. */
static void
describe_settings(Steps *steps, const Json *step)
{
	const Json *pattern = json_get(step, "pattern");
	const Json *settings[] = {
		json_get(pattern, "Regex"), json_get(pattern, "String"),   json_get(step, "content"),
		json_get(step, "prepend"),	json_get(step, "replacement"), json_get(step, "prepend_scheme"),
	};
	bool any = false;

	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (settings[i] != NULL)
		{
			add_text(steps, any ? ", " : "(");
			add_text(steps, text_of(settings[i]));
			any = true;
		}
	add_text(steps, any ? ")" : "");
}

/* If a pattern matches all text, keeping only its matches is the same as isolating them. */
static void
describe_split(Steps *steps, const Json *split)
{
	const Json *behavior = json_get(split, "behavior");

	if (json_is_string(behavior, "Isolated") ||
		(json_is_string(behavior, "Removed") && is_set(split, "invert")))
		return;
	add_text(steps, text_of(behavior));
}

/* "list" is the key under which a Sequence keeps its steps. */
static void
describe(Steps *steps, const Json *step, const char *list)
{
	const Json *type = json_get(step, "type");
	const Json *inner = json_get(step, list);

	if (json_is_string(type, "Sequence") && json_is(inner, JSON_ARRAY))
	{
		for (size_t i = 0; i < inner->count; i++)
			describe(steps, &inner->items[i], list);
		return;
	}
	if (step == NULL)
		return;
	add_text(steps, " ");
	add_text(steps, text_of(type));
	describe_settings(steps, step);
	if (json_is_string(type, "Metaspace") && !json_is(json_get(step, "split"), JSON_FALSE))
		add_text(steps, "(split)");
	if (json_is_string(type, "Split"))
		describe_split(steps, step);
	if (json_is_string(type, "ByteLevel") && !json_is(json_get(step, "use_regex"), JSON_FALSE))
		add_text(steps, "(use_regex)");
	if (is_set(step, "individual_digits"))
		add_text(steps, "(individual_digits)");
	if (is_set(step, "add_prefix_space"))
		add_text(steps, "(add_prefix_space)");
}

static bool
refuse_steps(const Steps *steps, const char *examples, InferError *err)
{
	infer_fail(err, INFER_ERR_UNSUPPORTED, "the model's pre-tokenizer is not supported");
	infer_detail(err, "The steps in " TOKENIZER_FILE " are: %s.",
				 steps->text[0] != '\0' ? steps->text : "none");
	return infer_hint(err, "Use a model that splits text as %s does.", examples);
}

static bool
refuse_model(const char *name, InferError *err)
{
	infer_fail(err, INFER_ERR_UNSUPPORTED, "tokenizer \"%.100s\" is not supported", name);
	return infer_hint(err, "Use a model with a BPE or WordPiece tokenizer.");
}

static bool
read_bpe(HfAlgorithm *algorithm, const Json *model, Steps *steps, InferError *err)
{
	if (is_set(model, "ignore_merges"))
		add_text(steps, " ignore_merges");
	if (is_set(model, "byte_fallback"))
		add_text(steps, " byte_fallback");
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (strcmp(steps->text, rules[i].steps) == 0)
		{
			*algorithm = rules[i].algorithm;
			return true;
		}
	return refuse_steps(steps, "GPT-2, SmolLM, Llama, Qwen, Mistral, Gemma or Phi", err);
}

static bool
read_wordpiece(HfAlgorithm *algorithm, const Json *tokenizer, Steps *steps, InferError *err)
{
	const Json *model = json_get(tokenizer, "model");
	const Json *normalizer = json_get(tokenizer, "normalizer");
	const Json *strip_accents = folder_setting(normalizer, "strip_accents");
	int64_t longest_word = WORDPIECE_LONGEST_WORD;

	json_to_int(json_get(model, "max_input_chars_per_word"), &longest_word);
	if (!is_set(normalizer, "clean_text"))
		add_text(steps, " without clean_text");
	if (!is_set(normalizer, "handle_chinese_chars"))
		add_text(steps, " without handle_chinese_chars");
	if (!json_is_string(json_get(model, "continuing_subword_prefix"), WORDPIECE_PREFIX))
		add_text(steps, " with its own continuing_subword_prefix");
	if (longest_word != WORDPIECE_LONGEST_WORD)
		add_text(steps, " with its own max_input_chars_per_word");
	if (strcmp(steps->text, "BertNormalizer BertPreTokenizer") != 0)
		return refuse_steps(steps, "BERT", err);
	*algorithm = (HfAlgorithm){HF_WORDPIECE, .rule = "default",
							   .lowercase = is_set(normalizer, "lowercase")};
	algorithm->strip_accents =
		strip_accents != NULL ? json_is(strip_accents, JSON_TRUE) : algorithm->lowercase;
	return true;
}

static bool
has_text(const Json *object, const char *key)
{
	const Json *value = folder_setting(object, key);

	return value != NULL && value->text.len > 0;
}

bool
hf_algorithm_read(HfAlgorithm *algorithm, const Json *tokenizer, InferError *err)
{
	const Json *model = json_get(tokenizer, "model");
	const Json *type = folder_setting(model, "type"); /* the oldest files name none */
	Steps steps = {""};

	describe(&steps, folder_setting(tokenizer, "normalizer"), "normalizers");
	describe(&steps, folder_setting(tokenizer, "pre_tokenizer"), "pretokenizers");
	if (type != NULL ? json_is_string(type, "WordPiece")
					 : json_get(model, "max_input_chars_per_word") != NULL)
		return read_wordpiece(algorithm, tokenizer, &steps, err);
	if (type != NULL && !json_is_string(type, "BPE"))
		return refuse_model(text_of(type), err);
	if (has_text(model, "continuing_subword_prefix") || has_text(model, "end_of_word_suffix"))
		return refuse_model("BPE with word affixes", err);
	return read_bpe(algorithm, model, &steps, err);
}
