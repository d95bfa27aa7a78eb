/*
 * algorithm.h
 *		What differs between kinds of tokenizer.  Each kind is a file that fills in one of these.
 */
#ifndef INFER_ALGORITHM_H
#define INFER_ALGORITHM_H

#include "text/token_table.h"

typedef struct TokenAlgorithm
{
	const char *name; /* the value of tokenizer.ggml.model */
	TokenSpelling spelling;
	/* Returns the algorithm's state, and sets its customs in the table's vocabulary. */
	void *(*load)(const Gguf *gguf, TokenTable *table, InferError *err);
	void (*release)(void *state);
	/*
	 * Appends the Tokens of valid UTF-8 text that lies between control or user-defined tokens.
	 * "after_space" asks for the space that the table's space_prefix puts before it.
	 */
	bool (*encode)(void *state, Slice text, bool after_space, ByteBuffer *tokens, InferError *err);
} TokenAlgorithm;

extern const TokenAlgorithm byte_level_bpe;
extern const TokenAlgorithm sentencepiece;
extern const TokenAlgorithm gemma4_sentencepiece;
extern const TokenAlgorithm wordpiece;

/* Scratch memory is kept from one text to the next, unless a long text made it large. */
static inline void
scratch_trim(ByteBuffer *scratch)
{
	if (scratch->capacity > (1 << 20))
		buffer_free(scratch);
}

#endif
