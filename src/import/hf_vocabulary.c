/*
 * hf_vocabulary.c
 *		Gathers a model's tokens from its tokenizer files.
 */
#include "import/hf_vocabulary.h"

#include <stdlib.h>

#include "import/sentencepiece_model.h"

#define SETTINGS_FILE "tokenizer_config.json"
#define ADDED_FILE "added_tokens.json"

/* For a token that no merge makes. */
#define LOWEST_SCORE (-1e9F)

/* Numbered as in tokenizer.ggml.token_type, and in SentencePiece. */
enum
{
	TYPE_NORMAL = 1,
	TYPE_CONTROL = 3,
	TYPE_USER_DEFINED = 4,
	TYPE_UNUSED = 5,
	TYPE_BYTE = 6
};

static bool
set_token(HfVocabulary *self, const char *file, int id, Slice text, int32_t type)
{
	if (id < 0)
		return folder_invalid(self->err, file, "Token \"%.*s\" has no valid id.", SLICE_ARGS(text));
	if (id >= self->size)
		return folder_invalid(self->err, file,
							  "Token \"%.*s\" has id %d, but the model has only %d tokens.",
							  SLICE_ARGS(text), id, self->size);
	if (type == TYPE_NORMAL && self->types[id] == TYPE_NORMAL)
		return folder_invalid(self->err, file, "Two tokens have id %d.", id);
	if (type == TYPE_NORMAL && self->algorithm.kind == HF_SENTENCEPIECE && spelled_byte(text) >= 0)
		type = TYPE_BYTE;
	self->tokens[id] = text;
	self->types[id] = type;
	return true;
}

/* An id may be written as 2.0. */
int
hf_token_id(const Json *number)
{
	double id;

	if (!json_to_double(number, &id) || id < 0 || id > INT32_MAX || id != (int) id)
		return NO_ID;
	return (int) id;
}

static bool
read_tokenizer_json(HfVocabulary *self)
{
	const Json *vocabulary = json_get(json_get(self->tokenizer, "model"), "vocab");

	if (!hf_algorithm_read(&self->algorithm, self->tokenizer, self->err))
		return false;
	if (!json_is(vocabulary, JSON_OBJECT))
		return folder_invalid(self->err, TOKENIZER_FILE, "It has no vocabulary.");
	for (size_t i = 0; i < vocabulary->count; i++)
		if (!set_token(self, TOKENIZER_FILE, hf_token_id(&vocabulary->items[i]),
					   vocabulary->items[i].key, TYPE_NORMAL))
			return false;
	return true;
}

/* "token" has its flags, and may be NULL. */
static bool
add_token(HfVocabulary *self, const char *file, int id, Slice text, const Json *token)
{
	bool special = json_is(json_get(token, "special"), JSON_TRUE) || looks_like_marker(text);

	/* Gemma's text models lack the row of their tokenizer's image marker. */
	if (special && id >= self->size && self->algorithm.kind == HF_SENTENCEPIECE)
		return true;
	if (!set_token(self, file, id, text, special ? TYPE_CONTROL : TYPE_USER_DEFINED))
		return false;
	self->strips[false][id] = json_is(json_get(token, "lstrip"), JSON_TRUE);
	self->strips[true][id] = json_is(json_get(token, "rstrip"), JSON_TRUE);
	return true;
}

/* The oldest list of added tokens is an object from text to id. */
static bool
read_added_file(HfVocabulary *self)
{
	const Json *list;

	if (!folder_read_json(self->folder, ADDED_FILE, &list, self->err))
		return false;
	for (size_t i = 0; list != NULL && i < list->count; i++)
		if (!add_token(self, ADDED_FILE, hf_token_id(&list->items[i]), list->items[i].key, NULL))
			return false;
	return true;
}

static bool
take_piece(void *state, int id, const SentencePiece *piece)
{
	HfVocabulary *self = state;

	if (!set_token(self, SENTENCEPIECE_FILE, id, piece->text, piece->type))
		return false;
	self->scores[id] = piece->score;
	return true;
}

static bool
read_tokenizer_model(HfVocabulary *self)
{
	bool adds_space;
	Slice model;

	if (!folder_read_text(self->folder, SENTENCEPIECE_FILE, &model, self->err))
		return false;
	if (model.data == NULL)
	{
		folder_lacks(self->folder, TOKENIZER_FILE, self->err);
		return infer_hint(self->err,
						  "Save the tokenizer with a recent transformers. " SENTENCEPIECE_FILE
						  " can stand in for it, but vocab.json and vocab.txt cannot.");
	}
	self->algorithm = (HfAlgorithm){HF_SENTENCEPIECE, .rule = "default"};
	if (!sentencepiece_model_read(model, take_piece, self, &adds_space, self->err))
		return false;
	if (adds_space && !json_is(json_get(self->settings, "add_prefix_space"), JSON_FALSE))
		self->algorithm.space_prefix =
			json_is(json_get(self->settings, "legacy"), JSON_FALSE) ? PREFIX_FIRST : PREFIX_ALWAYS;
	return read_added_file(self);
}

/* tokenizer.json has an array of them, and tokenizer_config.json an object keyed by id. */
static bool
read_added_tokens(HfVocabulary *self, const Json *list, const char *file)
{
	for (size_t i = 0; list != NULL && i < list->count; i++)
	{
		const Json *token = &list->items[i];
		const Json *text = json_get(token, "content");
		const Json key = {.kind = JSON_NUMBER, .text = token->key};

		if (!json_is(text, JSON_STRING))
			return folder_invalid(self->err, file, "An added token has no content.");
		if (!add_token(self, file,
					   hf_token_id(list->kind == JSON_OBJECT ? &key : json_get(token, "id")),
					   text->text, token))
			return false;
	}
	return true;
}

/* An embedding often has more rows than there are tokens. */
static bool
fill_gaps(HfVocabulary *self)
{
	for (int id = 0; id < self->size; id++)
	{
		char name[24];
		const char *copy;

		if (self->types[id] != 0)
			continue;
		infer_set_text(name, sizeof name, "[PAD%d]", id);
		if ((copy = arena_copy(&self->folder->arena, slice_of(name), self->err)) == NULL)
			return false;
		self->tokens[id] = slice_of(copy);
		self->types[id] = TYPE_UNUSED;
	}
	return true;
}

static bool
join(HfVocabulary *self, Slice left, const char *glue, Slice right, Slice *joined)
{
	size_t len = left.len + strlen(glue) + right.len;
	char *bytes = arena_alloc(&self->folder->arena, len, 1, self->err);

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
mark_word_starts(HfVocabulary *self)
{
	Slice prefix = slice_of(WORDPIECE_PREFIX);

	for (int id = 0; id < self->size; id++)
	{
		Slice *token = &self->tokens[id];

		if (self->types[id] != TYPE_NORMAL)
			continue;
		if (slice_starts_with(*token, prefix))
			*token = (Slice){token->data + prefix.len, token->len - prefix.len};
		else if (!join(self, slice_of(""), SPACE_SIGN, *token, token))
			return false;
	}
	return true;
}

static bool
allocate(HfVocabulary *self)
{
	Arena *arena = &self->folder->arena;
	int size = self->size;

	if ((self->tokens = arena_alloc(arena, size, sizeof(Slice), self->err)) == NULL ||
		(self->types = arena_alloc(arena, size, sizeof(int32_t), self->err)) == NULL ||
		(self->scores = arena_alloc(arena, size, sizeof(float), self->err)) == NULL ||
		(self->strips[false] = arena_alloc(arena, 2 * (size_t) size, sizeof(bool), self->err)) ==
			NULL)
		return false;
	self->strips[true] = self->strips[false] + size;
	for (int id = 0; id < size; id++)
		self->scores[id] = LOWEST_SCORE;
	return true;
}

bool
hf_vocabulary_read(HfVocabulary *self)
{
	return folder_read_json(self->folder, TOKENIZER_FILE, &self->tokenizer, self->err) &&
		   folder_read_json(self->folder, SETTINGS_FILE, &self->settings, self->err) &&
		   allocate(self) &&
		   (self->tokenizer != NULL ? read_tokenizer_json(self) : read_tokenizer_model(self)) &&
		   read_added_tokens(self, json_get(self->tokenizer, "added_tokens"), TOKENIZER_FILE) &&
		   read_added_tokens(self, json_get(self->settings, "added_tokens_decoder"),
							 SETTINGS_FILE) &&
		   fill_gaps(self) && (self->algorithm.kind != HF_WORDPIECE || mark_word_starts(self));
}

/* A merge is "a b" in older files and ["a", "b"] in newer ones. */
static bool
read_merge(HfVocabulary *self, const Json *merge, Slice *line)
{
	const Json *pair = merge->items;

	*line = merge->text;
	if (json_is(merge, JSON_STRING))
		return true;
	if (!json_is(merge, JSON_ARRAY) || merge->count != 2 || !json_is(&pair[0], JSON_STRING) ||
		!json_is(&pair[1], JSON_STRING))
		return folder_invalid(self->err, TOKENIZER_FILE, "A merge is not a pair of tokens.");
	return join(self, pair[0].text, " ", pair[1].text, line);
}

static int
compare_tokens(const void *left, const void *right)
{
	return slice_compare(**(const Slice *const *) left, **(const Slice *const *) right);
}

/* Other engines read only SentencePiece's scores.  A token scores by its first merge. */
static bool
score_by_merges(HfVocabulary *self, const Slice *lines, size_t count)
{
	const Slice **sorted =
		arena_alloc(&self->folder->arena, self->size, sizeof(Slice *), self->err);

	if (sorted == NULL)
		return false;
	for (int id = 0; id < self->size; id++)
		sorted[id] = &self->tokens[id];
	qsort(sorted, self->size, sizeof(Slice *), compare_tokens);
	for (size_t rank = count; rank-- > 0;)
	{
		char bytes[256];
		Slice joined = {bytes, 0};
		const Slice **found;

		for (size_t i = 0; i < lines[rank].len && joined.len < sizeof bytes; i++)
			if (lines[rank].data[i] != ' ')
				bytes[joined.len++] = lines[rank].data[i];
		found =
			bsearch(&(const Slice *){&joined}, sorted, self->size, sizeof(Slice *), compare_tokens);
		if (found != NULL)
			self->scores[*found - self->tokens] = -(float) rank;
	}
	return true;
}

static bool
put_merges(HfVocabulary *self, GgufWriter *writer)
{
	const Json *merges = json_get(json_get(self->tokenizer, "model"), "merges");
	Slice *lines;

	if (!json_is(merges, JSON_ARRAY))
		return folder_invalid(self->err, TOKENIZER_FILE, "It has no merges.");
	lines = arena_alloc(&self->folder->arena, merges->count, sizeof(Slice), self->err);
	if (lines == NULL)
		return false;
	for (size_t i = 0; i < merges->count; i++)
		if (!read_merge(self, &merges->items[i], &lines[i]))
			return false;
	gguf_put_array(writer, "tokenizer.ggml.merges", GGUF_STRING, lines, merges->count);
	return self->algorithm.kind != HF_SENTENCEPIECE || score_by_merges(self, lines, merges->count);
}

/* With no list of them, a SentencePiece model's tokens might be taken to strip as Phi-3's do. */
static bool
put_strips(HfVocabulary *self, bool after, GgufWriter *writer)
{
	int32_t *ids = arena_alloc(&self->folder->arena, self->size, sizeof(int32_t), self->err);
	size_t count = 0;

	if (ids == NULL)
		return false;
	for (int id = 0; id < self->size; id++)
		if (self->strips[after][id])
			ids[count++] = id;
	if (count > 0 || (after && self->algorithm.kind == HF_SENTENCEPIECE))
		gguf_put_array(writer, after ? STRIP_AFTER_KEY : STRIP_BEFORE_KEY, GGUF_INT32, ids, count);
	return true;
}

bool
hf_vocabulary_write(HfVocabulary *self, GgufWriter *writer)
{
	gguf_put_array(writer, "tokenizer.ggml.tokens", GGUF_STRING, self->tokens, self->size);
	gguf_put_array(writer, "tokenizer.ggml.token_type", GGUF_INT32, self->types, self->size);
	if (self->tokenizer != NULL && self->algorithm.kind != HF_WORDPIECE &&
		!put_merges(self, writer))
		return false;
	if (self->algorithm.kind == HF_SENTENCEPIECE)
		gguf_put_array(writer, "tokenizer.ggml.scores", GGUF_FLOAT32, self->scores, self->size);
	return put_strips(self, false, writer) && put_strips(self, true, writer);
}
