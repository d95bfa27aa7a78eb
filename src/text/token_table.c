/*
 * token_table.c
 *		Reads and checks the tokens of a GGUF file, and finds those that begin and end a text.
 */
#include "text/token_table.h"

#include <xxhash.h>

#include "base/alloc.h"
#include "base/clock.h"

#define MAX_TABLE_BYTES (1 << 28)

const GgufValue *
token_strings(const Gguf *gguf, const char *key, InferError *err)
{
	const GgufValue *value = gguf_find(gguf, key);

	if (value != NULL && value->is_array && value->type == GGUF_STRING &&
		value->count <= MAX_HASHED_ENTRIES)
		return value;
	if (gguf_require(gguf, key, err))
		gguf_corrupt(err, "Key \"%s\" is not an array of at most %d strings.", key,
					 MAX_HASHED_ENTRIES);
	return NULL;
}

static bool
read_roles(TokenTable *table, const Gguf *gguf, InferError *err)
{
	/* GGUF's types count from 1: normal, unknown, control, user-defined, unused, byte. */
	static const TokenRole roles[] = {TOKEN_ORDINARY,	  TOKEN_CONTROL, TOKEN_CONTROL,
									  TOKEN_USER_DEFINED, TOKEN_UNUSED,	 TOKEN_ORDINARY};
	const char *key = "tokenizer.ggml.token_type";
	const GgufValue *types = gguf_find(gguf, key);
	size_t size = (size_t) table->vocabulary.size;

	table->roles = infer_alloc(size, 1, err);
	if (table->roles == NULL)
		return false;
	if (types == NULL)
		return true;
	if (!types->is_array || types->count != size)
		return gguf_corrupt(err, "Key \"%s\" does not have an item for each token.", key);
	for (size_t i = 0; i < size; i++)
	{
		int64_t type;

		if (!gguf_item_int(types, i, &type) || type < 1 || type > (int64_t) COUNT_OF(roles))
			return gguf_corrupt(err, "Key \"%s\" gives token %zu an unknown type.", key, i);
		table->roles[i] = (uint8_t) roles[type - 1];
	}
	return true;
}

bool
token_table_read_id(const TokenTable *table, const Gguf *gguf, const char *key, Token *token,
					InferError *err)
{
	return gguf_get_int(gguf, key, 0, table->vocabulary.size - 1, token, err);
}

static bool
add_ender(TokenTable *table, Token token, InferError *err)
{
	int *count = &table->vocabulary.nenders;

	for (int i = 0; i < *count; i++)
		if (table->enders[i] == token)
			return true;
	if (*count == MAX_ENDERS)
		return gguf_corrupt(err, "More than %d tokens end generation.", MAX_ENDERS);
	table->enders[(*count)++] = token;
	return true;
}

static bool
read_ids(TokenTable *table, const Gguf *gguf, InferError *err)
{
	static const char *const ender_keys[] = {
		"tokenizer.ggml.eos_token_id",	   "tokenizer.ggml.eot_token_id",
		"tokenizer.ggml.eom_token_id",	   "tokenizer.ggml.fim_pad_token_id",
		"tokenizer.ggml.fim_rep_token_id", "tokenizer.ggml.fim_sep_token_id",
	};

	table->vocabulary.enders = table->enders;
	table->vocabulary.bos = table->vocabulary.eos = NO_TOKEN;
	for (size_t i = 0; i < COUNT_OF(ender_keys); i++)
	{
		Token token = NO_TOKEN;

		if (!token_table_read_id(table, gguf, ender_keys[i], &token, err) ||
			(token != NO_TOKEN && !add_ender(table, token, err)))
			return false;
	}
	return token_table_read_id(table, gguf, "tokenizer.ggml.bos_token_id", &table->vocabulary.bos,
							   err) &&
		   token_table_read_id(table, gguf, ender_keys[0], &table->vocabulary.eos, err);
}

/* A file names one eos token, but many models end a turn with another. */
static bool
is_usual_ender(Slice spelled)
{
	static const char *const enders[] = {
		"<|eot_id|>",	 "<|eom_id|>", "<|end_of_text|>", "<|im_end|>",
		"<|endoftext|>", "<|end|>",	   "<end_of_turn>",	  "<|END_OF_TURN_TOKEN|>",
		"<eos>",		 "</s>",	   "<turn|>",		  "<|tool_response>",
	};

	for (size_t i = 0; i < COUNT_OF(enders); i++)
		if (slice_is(spelled, enders[i]))
			return true;
	return false;
}

static Slice
spelling_of(const GgufValue *tokens, Token token)
{
	const char *cursor = tokens->items;
	Slice spelled = slice_of("");

	for (; token >= 0; token--)
		spelled = gguf_next_string(&cursor);
	return spelled;
}

/* Unless texts begin with "<s>", "</s>" is a piece of HTML.  Gemma 3 has it as an added token. */
static bool
ends_generation(TokenRole role, Slice spelled, Slice bos)
{
	if (role == TOKEN_USER_DEFINED && slice_is(spelled, "</s>"))
		return slice_is(bos, "<s>");
	return role != TOKEN_ORDINARY && is_usual_ender(spelled);
}

/* Some converters give a marker the wrong type, which would let any text spell it. */
static bool
settle_marker(TokenTable *table, Token token, Slice spelled, Slice bos, InferError *err)
{
	bool is_marker = token == table->vocabulary.bos;

	if (spelled.len < 3 || spelled.data[0] != '<' || spelled.data[spelled.len - 1] != '>')
		return true;
	if (slice_is(spelled, "<start_of_turn>") || slice_is(spelled, "<end_of_turn>") ||
		(table->roles[token] == TOKEN_USER_DEFINED && looks_like_marker(spelled)))
		table->roles[token] = TOKEN_CONTROL;
	if (ends_generation(table->roles[token], spelled, bos) && !add_ender(table, token, err))
		return false;
	for (int i = 0; i < table->vocabulary.nenders; i++)
		is_marker |= table->enders[i] == token;
	if (is_marker)
		table->roles[token] = TOKEN_CONTROL;
	return true;
}

static bool
allocate_pieces(TokenTable *table, const GgufValue *tokens, InferError *err)
{
	const char *cursor = tokens->items;
	size_t total = 0;

	for (size_t i = 0; i < tokens->count; i++)
	{
		size_t len = gguf_next_string(&cursor).len;

		total += len;
		if (len > MAX_PIECE_BYTES)
			return gguf_corrupt(err, "Token %zu is longer than %d bytes.", i, MAX_PIECE_BYTES);
		if (total > MAX_TABLE_BYTES)
			return gguf_corrupt(err, "The tokens take more than %d bytes.", MAX_TABLE_BYTES);
	}
	table->slot_mask = hash_mask_for(tokens->count);
	table->seed = (uint64_t) (clock_seconds() * 1e9) ^ (uintptr_t) table;
	return (table->bytes = infer_alloc(total + 1, 1, err)) != NULL &&
		   (table->starts = infer_alloc(tokens->count + 1, sizeof(uint32_t), err)) != NULL &&
		   (table->slots = infer_alloc(table->slot_mask + 1, sizeof(uint32_t), err)) != NULL;
}

static uint64_t
hash_piece(const TokenTable *table, Slice piece)
{
	return XXH3_64bits_withSeed(piece.data, piece.len, table->seed);
}

/* The slot that holds this piece, or the empty one where it belongs. */
static uint32_t *
find_slot(const TokenTable *table, Slice piece, uint64_t hash)
{
	for (size_t i = hash;; i++)
	{
		uint32_t *slot = &table->slots[i & table->slot_mask];

		if (*slot == 0 || (slot_may_match(*slot, hash) &&
						   slice_equal(token_table_piece(table, slot_entry(*slot)), piece)))
			return slot;
	}
}

static void
index_token(TokenTable *table, Token token)
{
	Slice piece = token_table_piece(table, token);
	uint64_t hash = hash_piece(table, piece);

	*find_slot(table, piece, hash) = slot_for(hash, token);
}

static void
add_piece(TokenTable *table, Token token, Slice spelled, TokenSpelling spelling)
{
	char *bytes = table->bytes + table->starts[token];
	size_t len = 0;
	TokenRole role = table->roles[token];
	bool respelled = spelling(spelled, &role, bytes, &len);

	table->roles[token] = (uint8_t) role;
	if (!respelled)
	{
		len = spelled.len;
		memcpy(bytes, spelled.data, len);
	}
	table->starts[token + 1] = table->starts[token] + (uint32_t) len;
	table->vocabulary.longest_piece = MAX_OF(table->vocabulary.longest_piece, (int) len);
	if (respelled && len > 0 && role == TOKEN_ORDINARY)
		index_token(table, token);
}

bool
token_table_load(TokenTable *table, const Gguf *gguf, TokenSpelling spelling, InferError *err)
{
	const GgufValue *tokens = token_strings(gguf, "tokenizer.ggml.tokens", err);
	const char *cursor;
	Slice bos;

	if (tokens == NULL)
		return false;
	if (tokens->count == 0)
		return gguf_corrupt(err, "The vocabulary is empty.");
	table->vocabulary.size = (int) tokens->count;
	if (!read_roles(table, gguf, err) || !read_ids(table, gguf, err) ||
		!allocate_pieces(table, tokens, err))
		return false;
	bos = spelling_of(tokens, table->vocabulary.bos);
	cursor = tokens->items;
	for (Token token = 0; token < table->vocabulary.size; token++)
	{
		Slice spelled = gguf_next_string(&cursor);

		if (!settle_marker(table, token, spelled, bos, err))
			return false;
		add_piece(table, token, spelled, spelling);
	}
	return true;
}

void
token_table_free(TokenTable *table)
{
	infer_free(table->roles);
	infer_free(table->bytes);
	infer_free(table->starts);
	infer_free(table->slots);
}

Token
token_table_find(const TokenTable *table, Slice piece)
{
	if (piece.len > (size_t) table->vocabulary.longest_piece)
		return NO_TOKEN;
	return slot_entry(*find_slot(table, piece, hash_piece(table, piece)));
}
