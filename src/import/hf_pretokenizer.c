/*
 * hf_pretokenizer.c
 *		Recognizes how a tokenizer.json cuts text into words.
 *
 * GGUF holds only the name of a rule.  The steps in tokenizer.json are spelled out as one line of
 * text, which is compared with those of the known rules and quoted if it matches none.
 */
#include "import/hf_pretokenizer.h"

#include "import/folder.h"
#include "text/spelling.h"

/* The patterns as tokenizer.json has them. */
#define GPT4_SPLIT(digits) \
	"Split((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|" digits \
	"| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+) ByteLevel"

static const struct
{
	const char *name;
	const char *steps;
} rules[] = {
	{"gpt-2", "ByteLevel(use_regex)"},
	{"smollm", "Digits(individual_digits) ByteLevel(use_regex)"},
	{"llama-bpe", GPT4_SPLIT("\\p{N}{1,3}") " ignore_merges"},
	{"dbrx", GPT4_SPLIT("\\p{N}{1,3}")},
	{"qwen2", GPT4_SPLIT("\\p{N}")},
	{"qwen2", "NFC " GPT4_SPLIT("\\p{N}")},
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

/* If a pattern matches all text, keeping only its matches is the same as isolating them. */
static void
describe_split(Steps *steps, const Json *split)
{
	const Json *behavior = json_get(split, "behavior");

	add_text(steps, "(");
	add_text(steps, text_of(json_get(json_get(split, "pattern"), "Regex")));
	add_text(steps, ")");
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
	return infer_hint(err, "Use a model with a byte-level BPE or WordPiece tokenizer.");
}

static bool
read_byte_level(HfAlgorithm *algorithm, const Json *model, Steps *steps, InferError *err)
{
	if (is_set(model, "ignore_merges"))
		add_text(steps, " ignore_merges");
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if (strcmp(steps->text, rules[i].steps) == 0)
		{
			*algorithm = (HfAlgorithm){HF_BYTE_LEVEL, .rule = rules[i].name};
			return true;
		}
	return refuse_steps(steps, "GPT-2, SmolLM, Llama 3 or Qwen2", err);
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
	if (is_set(model, "byte_fallback"))
		return refuse_model("SentencePiece", err);
	if (has_text(model, "continuing_subword_prefix") || has_text(model, "end_of_word_suffix"))
		return refuse_model("BPE with word affixes", err);
	return read_byte_level(algorithm, model, &steps, err);
}
