/*
 * hf_tokenizer.c
 *		A model's tokenizer files, as the tokenizer.* keys of a GGUF file.
 *
 * Several files can each name a special token.  They are asked in the order in which transformers
 * lets them prevail.
 */
#include "import/hf_tokenizer.h"

#include "import/hf_config.h"
#include "import/hf_pretokenizer.h"
#include "text/spelling.h"

#define SETTINGS_FILE "tokenizer_config.json"
#define GENERATION_FILE "generation_config.json"
#define NO_ID (-1)

/* Numbered as in tokenizer.ggml.token_type. */
enum
{
	TYPE_NORMAL = 1,
	TYPE_CONTROL = 3,
	TYPE_USER_DEFINED = 4,
	TYPE_UNUSED = 5
};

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
	const Json *tokenizer;
	const Json *settings; /* this and the next two may be NULL */
	const Json *special_tokens;
	const Json *generation;
	const Json *config;
	HfAlgorithm algorithm;
	int size;
	Slice *tokens;
	int32_t *types;
	size_t nenders;
	int enders[COUNT_OF(ender_keys)];
} Converter;

static bool
set_token(Converter *converter, int id, Slice text, int32_t type)
{
	if (id < 0)
		return folder_invalid(converter->err, TOKENIZER_FILE, "Token \"%.*s\" has no valid id.",
							  SLICE_ARGS(text));
	if (id >= converter->size)
		return folder_invalid(converter->err, TOKENIZER_FILE,
							  "Token \"%.*s\" has id %d, but the model has only %d tokens.",
							  SLICE_ARGS(text), id, converter->size);
	if (type == TYPE_NORMAL && converter->types[id] == TYPE_NORMAL)
		return folder_invalid(converter->err, TOKENIZER_FILE, "Two tokens have id %d.", id);
	converter->tokens[id] = text;
	converter->types[id] = type;
	return true;
}

/* An id may be written as 2.0. */
static int
id_in(const Json *number)
{
	double id;

	if (!json_to_double(number, &id) || id < 0 || id > INT32_MAX || id != (int) id)
		return NO_ID;
	return (int) id;
}

static bool
read_vocabulary(Converter *converter)
{
	const Json *vocabulary = json_get(json_get(converter->tokenizer, "model"), "vocab");

	if (!json_is(vocabulary, JSON_OBJECT))
		return folder_invalid(converter->err, TOKENIZER_FILE, "It has no vocabulary.");
	for (size_t i = 0; i < vocabulary->count; i++)
		if (!set_token(converter, id_in(&vocabulary->items[i]), vocabulary->items[i].key,
					   TYPE_NORMAL))
			return false;
	return true;
}

/* Some models forget to flag their markers, which a row's text could then spell. */
static bool
looks_like_marker(Slice text)
{
	return text.len >= 4 && memcmp(text.data, "<|", 2) == 0 &&
		   memcmp(text.data + text.len - 2, "|>", 2) == 0;
}

/* tokenizer.json has an array of them, and tokenizer_config.json an object keyed by id. */
static bool
read_added_tokens(Converter *converter, const Json *list, const char *file)
{
	for (size_t i = 0; list != NULL && i < list->count; i++)
	{
		const Json *token = &list->items[i];
		const Json *text = json_get(token, "content");
		const Json key = {.kind = JSON_NUMBER, .text = token->key};
		bool special = json_is(json_get(token, "special"), JSON_TRUE);

		if (!json_is(text, JSON_STRING))
			return folder_invalid(converter->err, file, "An added token has no content.");
		if (!set_token(converter, id_in(list->kind == JSON_OBJECT ? &key : json_get(token, "id")),
					   text->text,
					   special || looks_like_marker(text->text) ? TYPE_CONTROL : TYPE_USER_DEFINED))
			return false;
	}
	return true;
}

/* An embedding often has more rows than there are tokens. */
static bool
fill_gaps(Converter *converter)
{
	for (int id = 0; id < converter->size; id++)
	{
		char name[24];
		const char *copy;

		if (converter->types[id] != 0)
			continue;
		infer_set_text(name, sizeof name, "[PAD%d]", id);
		if ((copy = arena_copy(&converter->folder->arena, slice_of(name), converter->err)) == NULL)
			return false;
		converter->tokens[id] = slice_of(copy);
		converter->types[id] = TYPE_UNUSED;
	}
	return true;
}

static bool
join(Converter *converter, Slice left, const char *glue, Slice right, Slice *joined)
{
	size_t len = left.len + strlen(glue) + right.len;
	char *bytes = arena_alloc(&converter->folder->arena, len, 1, converter->err);

	if (bytes == NULL)
		return false;
	*joined = (Slice){bytes, len};
	bytes = mempcpy(bytes, left.data, left.len);
	bytes = mempcpy(bytes, glue, strlen(glue));
	memcpy(bytes, right.data, right.len);
	return true;
}

/* GGUF marks the pieces that begin a word, where Hugging Face marks those that go on with one. */
static bool
mark_word_starts(Converter *converter)
{
	Slice prefix = slice_of(WORDPIECE_PREFIX);

	for (int id = 0; id < converter->size; id++)
	{
		Slice *token = &converter->tokens[id];

		if (converter->types[id] != TYPE_NORMAL)
			continue;
		if (slice_starts_with(*token, prefix))
			*token = (Slice){token->data + prefix.len, token->len - prefix.len};
		else if (!join(converter, slice_of(""), SPACE_SIGN, *token, token))
			return false;
	}
	return true;
}

static bool
put_tokens(Converter *converter)
{
	Arena *arena = &converter->folder->arena;
	int size = converter->size;

	if ((converter->tokens = arena_alloc(arena, size, sizeof(Slice), converter->err)) == NULL ||
		(converter->types = arena_alloc(arena, size, sizeof(int32_t), converter->err)) == NULL ||
		!read_vocabulary(converter) ||
		!read_added_tokens(converter, json_get(converter->tokenizer, "added_tokens"),
						   TOKENIZER_FILE) ||
		!read_added_tokens(converter, json_get(converter->settings, "added_tokens_decoder"),
						   SETTINGS_FILE) ||
		!fill_gaps(converter) ||
		(converter->algorithm.kind == HF_WORDPIECE && !mark_word_starts(converter)))
		return false;
	gguf_put_array(converter->writer, "tokenizer.ggml.tokens", GGUF_STRING, converter->tokens,
				   size);
	gguf_put_array(converter->writer, "tokenizer.ggml.token_type", GGUF_INT32, converter->types,
				   size);
	return true;
}

/* A merge is "a b" in older files and ["a", "b"] in newer ones. */
static bool
read_merge(Converter *converter, const Json *merge, Slice *line)
{
	const Json *pair = merge->items;

	*line = merge->text;
	if (json_is(merge, JSON_STRING))
		return true;
	if (!json_is(merge, JSON_ARRAY) || merge->count != 2 || !json_is(&pair[0], JSON_STRING) ||
		!json_is(&pair[1], JSON_STRING))
		return folder_invalid(converter->err, TOKENIZER_FILE, "A merge is not a pair of tokens.");
	return join(converter, pair[0].text, " ", pair[1].text, line);
}

static bool
put_merges(Converter *converter)
{
	const Json *merges = json_get(json_get(converter->tokenizer, "model"), "merges");
	Slice *lines;

	if (!json_is(merges, JSON_ARRAY))
		return folder_invalid(converter->err, TOKENIZER_FILE, "It has no merges.");
	lines = arena_alloc(&converter->folder->arena, merges->count, sizeof(Slice), converter->err);
	if (lines == NULL)
		return false;
	for (size_t i = 0; i < merges->count; i++)
		if (!read_merge(converter, &merges->items[i], &lines[i]))
			return false;
	gguf_put_array(converter->writer, "tokenizer.ggml.merges", GGUF_STRING, lines, merges->count);
	return true;
}

/* A token is given as its text, or as an object that holds it.  Added tokens come last. */
static int
find_token(const Converter *converter, const Json *token)
{
	if (json_is(token, JSON_OBJECT))
		token = json_get(token, "content");
	for (int id = converter->size - 1; json_is(token, JSON_STRING) && id >= 0; id--)
		if (slice_equal(converter->tokens[id], token->text))
			return id;
	return NO_ID;
}

/* Configurations use -1, or a leftover default past the vocabulary, for no token. */
static int
valid_id(const Converter *converter, const Json *number)
{
	int id = id_in(number);

	return id < converter->size ? id : NO_ID;
}

/* The token with a role such as "bos", or NO_ID. */
static int
special_id(const Converter *converter, const char *role)
{
	char key[32];
	int id;

	infer_set_text(key, sizeof key, "%s_token", role);
	if ((id = find_token(converter, json_get(converter->settings, key))) != NO_ID ||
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

	if (json_is(pieces, JSON_ARRAY) && pieces->count > 0)
		return json_get(json_get(&pieces->items[after ? pieces->count - 1 : 0], "SpecialToken"),
						"id");
	if (json_is(pair, JSON_ARRAY) && pair->count > 0)
		return &pair->items[0];
	for (size_t i = 0; steps != NULL && token == NULL && i < steps->count; i++)
		token = framing_token(&steps->items[i], after);
	return token;
}

/* Says whether a text gets a "bos" before it or an "eos" after it, and returns that token. */
static int
put_wish(Converter *converter, const char *role, bool after)
{
	const Json *processor = json_get(converter->tokenizer, "post_processor");
	int added = find_token(converter, framing_token(processor, after));
	int id = added != NO_ID ? added : special_id(converter, role);
	const Json *wish;
	bool wanted;
	char key[48];

	infer_set_text(key, sizeof key, "add_%s_token", role);
	wish = folder_setting(converter->settings, key);
	infer_set_text(key, sizeof key, "tokenizer.ggml.add_%s_token", role);
	wanted = wish != NULL ? json_is(wish, JSON_TRUE) && id != NO_ID : added != NO_ID;
	if (wanted || !after)
		gguf_put_bool(converter->writer, key, wanted);
	return id;
}

static int
unknown_id(const Converter *converter)
{
	int id = find_token(converter, json_get(json_get(converter->tokenizer, "model"), "unk_token"));

	return id != NO_ID ? id : special_id(converter, "unk");
}

static bool
put_special_tokens(Converter *converter)
{
	int eos = put_wish(converter, "eos", true);

	put_id(converter, "tokenizer.ggml.bos_token_id", put_wish(converter, "bos", false));
	if (converter->algorithm.kind == HF_WORDPIECE)
		put_id(converter, "tokenizer.ggml.seperator_token_id", eos);
	put_ender(converter, eos);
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
	Slice mark = slice_of("\xef\xbb\xbf");
	char *plain = arena_alloc(arena, text->len, 1, err);
	size_t len = 0;

	if (plain == NULL)
		return false;
	for (size_t i = slice_starts_with(*text, mark) ? mark.len : 0; i < text->len; i++)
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
		source = template_in_settings(converter->settings);
	else if (!normalize_text(&source, &converter->folder->arena, converter->err))
		return false;
	if (source.len > 0)
		gguf_put_string(converter->writer, "tokenizer.chat_template", source);
	return true;
}

static bool
put_algorithm(Converter *converter)
{
	HfAlgorithm *algorithm = &converter->algorithm;
	GgufWriter *writer = converter->writer;

	if (converter->tokenizer == NULL)
	{
		folder_lacks(converter->folder, TOKENIZER_FILE, converter->err);
		return infer_hint(converter->err, "Save the tokenizer with a recent transformers. "
										  "tokenizer.model and vocab.json are not read.");
	}
	if (!hf_algorithm_read(algorithm, converter->tokenizer, converter->err))
		return false;
	gguf_put_string(writer, "tokenizer.ggml.model",
					slice_of(algorithm->kind == HF_WORDPIECE ? "bert" : "gpt2"));
	gguf_put_string(writer, "tokenizer.ggml.pre", slice_of(algorithm->rule));
	if (algorithm->kind == HF_WORDPIECE)
	{
		gguf_put_bool(writer, "tokenizer.ggml.normalizer.lowercase", algorithm->lowercase);
		gguf_put_bool(writer, "tokenizer.ggml.normalizer.strip_accents", algorithm->strip_accents);
	}
	return true;
}

bool
hf_tokenizer_convert(Folder *folder, const Json *config, int size, GgufWriter *writer,
					 InferError *err)
{
	Converter converter = {folder, writer, err, .config = config, .size = size};

	if (!folder_read_json(folder, TOKENIZER_FILE, &converter.tokenizer, err) ||
		!put_algorithm(&converter) ||
		!folder_read_json(folder, SETTINGS_FILE, &converter.settings, err) ||
		!folder_read_json(folder, "special_tokens_map.json", &converter.special_tokens, err) ||
		!folder_read_json(folder, GENERATION_FILE, &converter.generation, err) ||
		!put_tokens(&converter) ||
		(converter.algorithm.kind == HF_BYTE_LEVEL && !put_merges(&converter)))
		return false;
	return put_special_tokens(&converter) && put_chat_template(&converter);
}
