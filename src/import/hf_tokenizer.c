/*
 * hf_tokenizer.c
 *		A model's tokenizer files, as the tokenizer.* keys of a GGUF file.
 *
 * Several files can each name a special token.  They are asked in the order in which transformers
 * lets them prevail.
 */
#include "import/hf_tokenizer.h"

#include "import/hf_config.h"
#include "import/hf_vocabulary.h"

#define GENERATION_FILE "generation_config.json"

/* The keys under which GGUF can name tokens that end generation. */
static const char *const ender_keys[] = {
	"tokenizer.ggml.eos_token_id",
	"tokenizer.ggml.eot_token_id",
	"tokenizer.ggml.eom_token_id",
};

typedef struct Converter
{
	Folder *folder;
	GgufWriter *writer;
	InferError *err;
	HfVocabulary *vocabulary;
	const Json *special_tokens; /* this and the next may be NULL */
	const Json *generation;
	const Json *config;
	size_t nenders;
	int enders[COUNT_OF(ender_keys)];
} Converter;

/* A token is given as its text, or as an object that holds it.  Added tokens come last. */
static int
find_token(const Converter *converter, const Json *token)
{
	if (json_is(token, JSON_OBJECT))
		token = json_get(token, "content");
	for (int id = converter->vocabulary->size - 1; json_is(token, JSON_STRING) && id >= 0; id--)
		if (slice_equal(converter->vocabulary->tokens[id], token->text))
			return id;
	return NO_ID;
}

/* Configurations use -1, or a leftover default past the vocabulary, for no token. */
static int
valid_id(const Converter *converter, const Json *number)
{
	int id = hf_token_id(number);

	return id < converter->vocabulary->size ? id : NO_ID;
}

/* The token with a role such as "bos", or NO_ID. */
static int
special_id(const Converter *converter, const char *role)
{
	char key[32];
	int id;

	infer_set_text(key, sizeof key, "%s_token", role);
	if ((id = find_token(converter, json_get(converter->vocabulary->settings, key))) != NO_ID ||
		(id = find_token(converter, json_get(converter->special_tokens, key))) != NO_ID)
		return id;
	infer_set_text(key, sizeof key, "%s_token_id", role);
	return valid_id(converter, json_get(converter->config, key));
}

static void
put_id(Converter *converter, const char *key, int id)
{
	if (id != NO_ID)
		gguf_put_uint32(converter->writer, key, id);
}

static void
put_ender(Converter *converter, int id)
{
	for (size_t i = 0; i < converter->nenders; i++)
		if (converter->enders[i] == id)
			return;
	if (id == NO_ID || converter->nenders == COUNT_OF(ender_keys))
		return;
	put_id(converter, ender_keys[converter->nenders], id);
	converter->enders[converter->nenders++] = id;
}

/* One id, or a list.  To overlook one would leave a model that does not stop. */
static bool
put_enders(Converter *converter, const Json *settings, const char *file)
{
	const Json *ids = folder_setting(settings, "eos_token_id");
	bool is_list = json_is(ids, JSON_ARRAY);

	for (size_t i = 0; ids != NULL && i < (is_list ? ids->count : 1); i++)
	{
		const Json *id = is_list ? &ids->items[i] : ids;

		if (id->kind != JSON_NUMBER)
			return folder_invalid(converter->err, file,
								  "Its \"eos_token_id\" is not a number or a list of numbers.");
		put_ender(converter, valid_id(converter, id));
	}
	return true;
}

/* The token that a post-processor puts before every text, or after it; or NULL. */
static const Json *
framing_token(const Json *processor, bool after)
{
	const Json *steps = json_get(processor, "processors");
	const Json *pieces = json_get(processor, "single");
	const Json *pair = json_get(processor, after ? "sep" : "cls");
	const Json *token = NULL;

	if (json_is(pieces, JSON_ARRAY) && pieces->count > (after ? 1 : 0))
		return json_get(json_get(&pieces->items[after ? pieces->count - 1 : 0], "SpecialToken"),
						"id");
	if (json_is(pair, JSON_ARRAY) && pair->count > 0)
		return &pair->items[0];
	for (size_t i = 0; steps != NULL && token == NULL && i < steps->count; i++)
		token = framing_token(&steps->items[i], after);
	return token;
}

/* Names and returns the "bos" or the "eos", and says whether each text gets it. */
static int
put_wish(Converter *converter, const char *role, bool after)
{
	const Json *processor = json_get(converter->vocabulary->tokenizer, "post_processor");
	int added = find_token(converter, framing_token(processor, after));
	int id = added != NO_ID ? added : special_id(converter, role);
	/* With no tokenizer.json, the classes of Llama and Gemma put a bos first. */
	bool customary = added != NO_ID || (converter->vocabulary->tokenizer == NULL && !after);
	const Json *wish;
	bool wanted;
	char key[48];

	if (after)
		put_ender(converter, id);
	else
		put_id(converter, "tokenizer.ggml.bos_token_id", id);
	infer_set_text(key, sizeof key, "add_%s_token", role);
	wish = folder_setting(converter->vocabulary->settings, key);
	infer_set_text(key, sizeof key, "tokenizer.ggml.add_%s_token", role);
	wanted = id != NO_ID && (wish != NULL ? json_is(wish, JSON_TRUE) : customary);
	if (wanted || !after)
		gguf_put_bool(converter->writer, key, wanted);
	return id;
}

static int
unknown_id(const Converter *converter)
{
	int id = find_token(converter,
						json_get(json_get(converter->vocabulary->tokenizer, "model"), "unk_token"));

	return id != NO_ID ? id : special_id(converter, "unk");
}

static bool
put_special_tokens(Converter *converter)
{
	int eos;

	put_wish(converter, "bos", false);
	eos = put_wish(converter, "eos", true);
	if (converter->vocabulary->algorithm.kind == HF_WORDPIECE)
		put_id(converter, "tokenizer.ggml.seperator_token_id", eos);
	put_ender(converter, special_id(converter, "eos"));
	if (!put_enders(converter, converter->generation, GENERATION_FILE) ||
		!put_enders(converter, converter->config, CONFIG_FILE))
		return false;
	put_id(converter, "tokenizer.ggml.unknown_token_id", unknown_id(converter));
	put_id(converter, "tokenizer.ggml.padding_token_id", special_id(converter, "pad"));
	return true;
}

/* Undo what Windows does to a text file, so that a checkout there gives the same model file. */
static bool
normalize_text(Slice *text, Arena *arena, InferError *err)
{
	char *plain = arena_alloc(arena, text->len, 1, err);
	size_t len = 0;

	if (plain == NULL)
		return false;
	*text = slice_without_bom(*text);
	for (size_t i = 0; i < text->len; i++)
		if (text->data[i] != '\r' || i + 1 == text->len || text->data[i + 1] != '\n')
			plain[len++] = text->data[i];
	*text = (Slice){plain, len};
	return true;
}

/* tokenizer_config.json holds one template, or a list of named ones. */
static Slice
template_in_settings(const Json *settings)
{
	const Json *templates = json_get(settings, "chat_template");
	const Json *chosen = templates;

	for (size_t i = 0; json_is(templates, JSON_ARRAY) && i < templates->count; i++)
		if (json_is_string(json_get(&templates->items[i], "name"), "default"))
			chosen = json_get(&templates->items[i], "template");
	return json_is(chosen, JSON_STRING) ? chosen->text : (Slice){0};
}

static bool
put_chat_template(Converter *converter)
{
	Slice source;

	if (!folder_read_text(converter->folder, "chat_template.jinja", &source, converter->err))
		return false;
	if (source.data == NULL)
		source = template_in_settings(converter->vocabulary->settings);
	else if (!normalize_text(&source, &converter->folder->arena, converter->err))
		return false;
	if (source.len > 0)
		gguf_put_string(converter->writer, "tokenizer.chat_template", source);
	return true;
}

static void
put_algorithm(const HfAlgorithm *algorithm, GgufWriter *writer)
{
	static const char *const names[] = {
		[HF_BYTE_LEVEL] = "gpt2", [HF_SENTENCEPIECE] = "llama", [HF_WORDPIECE] = "bert"};

	gguf_put_string(writer, "tokenizer.ggml.model", slice_of(names[algorithm->kind]));
	gguf_put_string(writer, "tokenizer.ggml.pre", slice_of(algorithm->rule));
	if (algorithm->kind == HF_SENTENCEPIECE)
		gguf_put_bool(writer, "tokenizer.ggml.add_space_prefix",
					  algorithm->space_prefix != PREFIX_NEVER);
	if (algorithm->space_prefix > PREFIX_ALWAYS)
		gguf_put_uint32(writer, SPACE_PREFIX_KEY, algorithm->space_prefix);
	if (algorithm->kind == HF_WORDPIECE)
	{
		gguf_put_bool(writer, "tokenizer.ggml.normalizer.lowercase", algorithm->lowercase);
		gguf_put_bool(writer, "tokenizer.ggml.normalizer.strip_accents", algorithm->strip_accents);
	}
}

bool
hf_tokenizer_convert(Folder *folder, const Json *config, int size, GgufWriter *writer,
					 InferError *err)
{
	HfVocabulary vocabulary = {folder, err, .size = size};
	Converter converter = {folder, writer, err, &vocabulary, .config = config};

	if (!hf_vocabulary_read(&vocabulary) ||
		!folder_read_json(folder, "special_tokens_map.json", &converter.special_tokens, err) ||
		!folder_read_json(folder, GENERATION_FILE, &converter.generation, err))
		return false;
	put_algorithm(&vocabulary.algorithm, writer);
	return hf_vocabulary_write(&vocabulary, writer) && put_special_tokens(&converter) &&
		   put_chat_template(&converter);
}
