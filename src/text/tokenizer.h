/*
 * tokenizer.h
 *		Text to token ids and back, by the vocabulary in a GGUF file.
 *
 * One thread at a time may encode.  The functions that take a const Tokenizer allocate nothing
 * and may run beside it.
 */
#ifndef INFER_TOKENIZER_H
#define INFER_TOKENIZER_H

#include "base/buffer.h"
#include "model/gguf.h"

typedef int32_t Token;

#define NO_TOKEN (-1)

typedef struct Tokenizer Tokenizer;

typedef struct Vocabulary
{
	int size;
	int longest_piece; /* in bytes */
	Token bos;		   /* or NO_TOKEN */
	Token eos;		   /* or NO_TOKEN */
	bool wants_bos;	   /* text that no template has shaped starts with bos */
	bool wants_eos;	   /* text to embed ends with eos.  BERT's [CLS] and [SEP] are bos and eos. */
	bool adds_space;   /* a text's first piece starts with a space that is not in the text */
	bool drops_text;   /* pieces do not add up to the text: few tokens can stand for any length */
	int nenders;
	const Token *enders; /* each token that ends generation */
} Vocabulary;

/* The Gguf must outlive the tokenizer. */
extern Tokenizer *tokenizer_load(const Gguf *gguf, InferError *err);
extern void tokenizer_free(Tokenizer *tokenizer);

extern const Vocabulary *tokenizer_vocabulary(const Tokenizer *tokenizer);

/*
 * Append the text's Tokens to "tokens", adding none of our own.  "trusted" has a byte for each
 * byte of the text, and a control token is recognized only where all of its bytes are nonzero
 * there.  NULL trusts nothing.
 */
extern bool tokenizer_encode(Tokenizer *tokenizer, Slice text, const char *trusted,
							 ByteBuffer *tokens, InferError *err);
/* The same for text that goes on from earlier tokens: SentencePiece puts no space before it. */
extern bool tokenizer_continue(Tokenizer *tokenizer, Slice text, const char *trusted,
							   ByteBuffer *tokens, InferError *err);

/* The bytes that a token stands for, which may begin or end inside a character. */
extern Slice tokenizer_piece(const Tokenizer *tokenizer, Token token);
/* Control tokens are left out of generated text. */
extern bool tokenizer_is_control(const Tokenizer *tokenizer, Token token);
extern bool tokenizer_is_ender(const Tokenizer *tokenizer, Token token);

#endif
