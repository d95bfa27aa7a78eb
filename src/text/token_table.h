/*
 * token_table.h
 *		What every kind of tokenizer knows of its tokens: their bytes, their roles, their ids.
 *
 * Only ordinary tokens can be found by their bytes, so no algorithm that builds on this table
 * can turn text into a control token.
 */
#ifndef INFER_TOKEN_TABLE_H
#define INFER_TOKEN_TABLE_H

#include "text/hash_slot.h"
#include "text/spelling.h"
#include "text/tokenizer.h"

#define MAX_PIECE_BYTES 4096
#define MAX_ENDERS 64

typedef enum TokenRole
{
	TOKEN_ORDINARY,
	TOKEN_BYTE,			/* stands in for a byte of a character that has no token */
	TOKEN_CONTROL,		/* recognized in trusted text, and never printed */
	TOKEN_USER_DEFINED, /* recognized in any text */
	TOKEN_UNUSED		/* pads the vocabulary: neither recognized nor printed */
} TokenRole;

/*
 * Turns a token as the file spells it into its bytes, which are never longer.  False if it prints
 * as it is spelled; no text gives such a token, if it is an ordinary one.  A spelling may also
 * tell that an ordinary token is a TOKEN_BYTE.
 */
typedef bool (*TokenSpelling)(Slice spelled, TokenRole *role, char *bytes, size_t *len);

typedef struct TokenTable
{
	Vocabulary vocabulary;
	SpacePrefix space_prefix;
	Token enders[MAX_ENDERS];
	uint8_t *roles;
	char *bytes;
	uint32_t *starts; /* token t is bytes[starts[t]] up to bytes[starts[t + 1]] */
	uint32_t *slots;  /* of the ordinary tokens, by hash of their bytes */
	size_t slot_mask;
	uint64_t seed; /* for hashes; differs at each load, so that a file cannot choose collisions */
} TokenTable;

/* The table starts zeroed, and must be freed even if this fails. */
extern bool token_table_load(TokenTable *table, const Gguf *gguf, TokenSpelling spelling,
							 InferError *err);
extern void token_table_free(TokenTable *table);

/* The ordinary token with these bytes, or NO_TOKEN. */
extern Token token_table_find(const TokenTable *table, Slice piece);

/* Leaves *token alone if the key is absent. */
extern bool token_table_read_id(const TokenTable *table, const Gguf *gguf, const char *key,
								Token *token, InferError *err);

/* The key's value if it is an array of strings of a size that a tokenizer may have, or NULL. */
extern const GgufValue *token_strings(const Gguf *gguf, const char *key, InferError *err);

static inline Slice
token_table_piece(const TokenTable *table, Token token)
{
	return (Slice){table->bytes + table->starts[token],
				   table->starts[token + 1] - table->starts[token]};
}

#endif
