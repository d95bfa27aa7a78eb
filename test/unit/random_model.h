/*
 * random_model.h
 *		Seeded random numbers, weights and whole small models.
 */
#ifndef INFER_RANDOM_MODEL_H
#define INFER_RANDOM_MODEL_H

#include "model/model.h"
#include "test/unit/support.h"

#define RANDOM_VOCABULARY 259 /* the bytes, in order, and three control tokens */
#define RANDOM_MOST_EXTRA_TOKENS 4000
#define RANDOM_END_TOKEN 256
#define RANDOM_CONTEXT 400
#define RANDOM_TEMPLATE \
	"{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}<|turn|>"
#define RANDOM_BITS (-1)

typedef struct RandomModel
{
	TensorType type;
	TensorType head_type;
	int width;
	int ffn_width;
	int nheads;
	int nkv_heads;
	int head_size;
	int blur;				 /* bits to clear in each weight of a Q8_0 matrix */
	const char *spare_token; /* in place of the last one */
	int nextra_tokens;		 /* after that one; padding, unless: */
	bool extra_tokens_are_text;
	bool biases;
	/* These make faulty files. */
	const char *architecture; /* in place of llama */
	const char *extra_tensor;
	const char *missing_tensor;
} RandomModel;

/* Small and quick, with every size awkward that its type allows. */
extern const RandomModel small_model;

/* Uniform from -1 to 1. */
extern float random_float(uint64_t *seed);
/* Every integer of a quantized type occurs.  The weights' magnitudes go up to about "size". */
extern void random_weights(uint64_t *seed, TensorType type, size_t count, float size, void *out);
/* The same for a quantized type, but with random scales over a byte of "bits" again and again. */
extern void random_blocks(uint64_t *seed, TensorType type, size_t count, float size, int bits,
						  char *out);

/* Builds the file in memory, with two layers and a chat template. */
extern void open_random_model(const RandomModel *shape, Gguf *gguf);

#endif
