/*
 * random_model.c
 *		Seeded random numbers, weights and whole small models.
 */
#include "test/unit/random_model.h"

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "import/gguf_writer.h"

#define LAYERS 2
#define TOKEN_NORMAL 1
#define TOKEN_CONTROL 3
#define TOKEN_PADDING 5

const RandomModel small_model = {TENSOR_Q8_0, TENSOR_Q8_0, 64, 96, 4, 2, 24, .biases = true};

typedef struct Builder
{
	const RandomModel *shape;
	GgufWriter writer;
	ByteBuffer data;
	uint64_t seed;
} Builder;

float
random_float(uint64_t *seed)
{
	return (float) random_below(seed, 1 << 24) * 0x1p-23f - 1;
}

typedef struct BlockLayout
{
	size_t scale_at;  /* the offset, if there is one, follows */
	float factors[2]; /* the most that each of the two is multiplied by */
	size_t bits_at;	  /* where the weights' own bits begin, */
	size_t bits_end;  /* and where they end, unless it is with the block */
} BlockLayout;

static const BlockLayout layouts[TENSOR_TYPE_LIMIT] = {
	[TENSOR_Q4_0] = {0, {8}, offsetof(BlockQ4_0, q), 0},
	[TENSOR_Q4_1] = {0, {2 * 15, 2}, offsetof(BlockQ4_1, q), 0},
	[TENSOR_Q5_0] = {0, {16}, offsetof(BlockQ5_0, high), 0},
	[TENSOR_Q5_1] = {0, {2 * 31, 2}, offsetof(BlockQ5_1, high), 0},
	[TENSOR_Q8_0] = {0, {128}, offsetof(BlockQ8_0, q), 0},
	[TENSOR_Q2_K] = {offsetof(BlockQ2_K, scale), {2 * 15 * 3, 2 * 15}, offsetof(BlockQ2_K, q), 0},
	[TENSOR_Q3_K] = {offsetof(BlockQ3_K, scale), {32 * 4}, 0, offsetof(BlockQ3_K, groups_low)},
	[TENSOR_Q4_K] = {0, {2 * 63 * 15, 2 * 63}, sizeof(HeadQ4_K), 0},
	[TENSOR_Q5_K] = {0, {2 * 63 * 31, 2 * 63}, sizeof(HeadQ4_K), 0},
	[TENSOR_Q6_K] = {offsetof(BlockQ6_K, scale), {32 * 128}, 0, offsetof(BlockQ6_K, groups)},
	[TENSOR_IQ4_NL] = {0, {127}, offsetof(BlockIQ4_NL, q), 0},
	[TENSOR_IQ4_XS] = {0, {32 * 127}, offsetof(BlockIQ4_XS, q), 0},
};

void
random_blocks(uint64_t *seed, TensorType type, size_t count, float size, int bits, char *out)
{
	const TensorTypeInfo *info = tensor_type_info(type);
	const BlockLayout *layout = &layouts[type];
	size_t nhalves = (layout->factors[0] > 0) + (layout->factors[1] > 0);
	size_t bits_end = layout->bits_end > 0 ? layout->bits_end : (size_t) info->block_bytes;

	for (size_t i = 0; i < count / info->block_weights; i++, out += info->block_bytes)
	{
		Half halves[2];

		for (size_t j = 0; j < nhalves; j++)
			halves[j] = float_to_half(random_float(seed) * size / layout->factors[j]);
		for (int at = 0; at < info->block_bytes; at++)
			out[at] = (char) random_below(seed, 256);
		if (bits != RANDOM_BITS)
			memset(out + layout->bits_at, bits, bits_end - layout->bits_at);
		memcpy(out + layout->scale_at, halves, nhalves * sizeof(Half));
	}
}

void
random_weights(uint64_t *seed, TensorType type, size_t count, float size, void *out)
{
	if (!tensor_type_is_float(type))
		random_blocks(seed, type, count, size, RANDOM_BITS, out);
	for (size_t i = 0; tensor_type_is_float(type) && i < count; i++)
	{
		float weight = random_float(seed) * size;

		if (type == TENSOR_F32)
			((float *) out)[i] = weight;
		else
			((uint16_t *) out)[i] =
				type == TENSOR_F16 ? float_to_half(weight) : float_to_bits(weight) >> 16;
	}
}

static void
blur(BlockQ8_0 *blocks, size_t count, int bits)
{
	for (BlockQ8_0 *block = blocks; block < blocks + count; block++)
		for (size_t i = 0; i < COUNT_OF(block->q); i++)
			block->q[i] = (int8_t) ((block->q[i] & ~bits) + (bits + 1) / 2);
}

static void
add_tensor(Builder *builder, const char *name, TensorType type, int columns, int rows)
{
	ByteBuffer *data = &builder->data;
	InferError err;
	size_t bytes;

	if (builder->shape->missing_tensor != NULL && strcmp(name, builder->shape->missing_tensor) == 0)
		return;
	bytes = gguf_declare_tensor(&builder->writer, name, type, columns, rows);
	assert_true(buffer_reserve(data, bytes, &err));
	random_weights(&builder->seed, type, (size_t) columns * MAX_OF(rows, 1),
				   rows > 0 ? 6 / sqrtf((float) columns) : 1, data->data + data->len);
	if (type == TENSOR_Q8_0)
		blur((BlockQ8_0 *) (void *) (data->data + data->len), bytes / sizeof(BlockQ8_0),
			 builder->shape->blur);
	data->len += bytes;
	assert_true(buffer_append(data, gguf_padding(bytes).data, gguf_padding(bytes).len, &err));
}

static void
add_layer_tensor(Builder *builder, int layer, const char *stem, int columns, int rows)
{
	char name[64];

	(void) snprintf(name, sizeof name, "blk.%d.%s.weight", layer, stem);
	add_tensor(builder, name, rows > 0 ? builder->shape->type : TENSOR_F32, columns, rows);
	(void) snprintf(name, sizeof name, "blk.%d.%s.bias", layer, stem);
	if (rows > 0 && builder->shape->biases)
		add_tensor(builder, name, TENSOR_F32, rows, 0);
}

static void
add_tensors(Builder *builder)
{
	const RandomModel *shape = builder->shape;
	int query_width = shape->nheads * shape->head_size;
	int kv_width = shape->nkv_heads * shape->head_size;
	int ntokens = RANDOM_VOCABULARY + shape->nextra_tokens;

	add_tensor(builder, "token_embd.weight", shape->type, shape->width, ntokens);
	add_tensor(builder, "output_norm.weight", TENSOR_F32, shape->width, 0);
	add_tensor(builder, "output.weight", shape->head_type, shape->width, ntokens);
	if (shape->extra_tensor != NULL)
		add_tensor(builder, shape->extra_tensor, TENSOR_F32, shape->width, 0);
	for (int layer = 0; layer < LAYERS; layer++)
	{
		add_layer_tensor(builder, layer, "attn_norm", shape->width, 0);
		add_layer_tensor(builder, layer, "attn_q", shape->width, query_width);
		add_layer_tensor(builder, layer, "attn_k", shape->width, kv_width);
		add_layer_tensor(builder, layer, "attn_v", shape->width, kv_width);
		add_layer_tensor(builder, layer, "attn_output", query_width, shape->width);
		add_layer_tensor(builder, layer, "ffn_norm", shape->width, 0);
		add_layer_tensor(builder, layer, "ffn_gate", shape->width, shape->ffn_width);
		add_layer_tensor(builder, layer, "ffn_up", shape->width, shape->ffn_width);
		add_layer_tensor(builder, layer, "ffn_down", shape->ffn_width, shape->width);
	}
}

static void
add_shape(GgufWriter *writer, const RandomModel *shape)
{
	gguf_put_string(writer, "general.architecture",
					slice_of(shape->architecture != NULL ? shape->architecture : "llama"));
	gguf_put_uint32(writer, "llama.block_count", LAYERS);
	gguf_put_uint32(writer, "llama.context_length", RANDOM_CONTEXT);
	gguf_put_uint32(writer, "llama.embedding_length", shape->width);
	gguf_put_uint32(writer, "llama.feed_forward_length", shape->ffn_width);
	gguf_put_uint32(writer, "llama.attention.head_count", shape->nheads);
	gguf_put_uint32(writer, "llama.attention.head_count_kv", shape->nkv_heads);
	gguf_put_uint32(writer, "llama.attention.key_length", shape->head_size);
	gguf_put_float(writer, "llama.attention.layer_norm_rms_epsilon", 1e-5f);
}

/* Byte-level BPE spells the bytes that do not print as the characters from U+0100 on. */
static Slice
spell_byte(int byte, int *nunprintable, char out[2])
{
	bool prints = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
	int code = prints ? byte : 256 + (*nunprintable)++;

	out[0] = (char) (code < 128 ? code : 0xc0 | code >> 6);
	out[1] = (char) (0x80 | (code & 0x3f));
	return (Slice){out, code < 128 ? 1 : 2};
}

static void
add_vocabulary(GgufWriter *writer, const RandomModel *shape)
{
	Slice tokens[RANDOM_VOCABULARY + RANDOM_MOST_EXTRA_TOKENS] = {
		[RANDOM_END_TOKEN] = slice_of("<|end|>"),
		slice_of("<|turn|>"),
		slice_of(shape->spare_token != NULL ? shape->spare_token : "<|spare|>")};
	int32_t types[COUNT_OF(tokens)];
	int count = RANDOM_VOCABULARY + shape->nextra_tokens;
	char spellings[256][2];
	int nunprintable = 0;

	for (int i = 0; i < RANDOM_VOCABULARY; i++)
		types[i] = i < 256 ? TOKEN_NORMAL : TOKEN_CONTROL;
	for (int i = RANDOM_VOCABULARY; i < count; i++)
	{
		tokens[i] = slice_of("[PAD]");
		types[i] = shape->extra_tokens_are_text ? TOKEN_NORMAL : TOKEN_PADDING;
	}
	for (int byte = 0; byte < 256; byte++)
		tokens[byte] = spell_byte(byte, &nunprintable, spellings[byte]);
	gguf_put_string(writer, "tokenizer.ggml.model", slice_of("gpt2"));
	gguf_put_string(writer, "tokenizer.ggml.pre", slice_of("gpt-2"));
	gguf_put_array(writer, "tokenizer.ggml.tokens", GGUF_STRING, tokens, count);
	gguf_put_array(writer, "tokenizer.ggml.token_type", GGUF_INT32, types, count);
	gguf_put_array(writer, "tokenizer.ggml.merges", GGUF_STRING, &(Slice){"a b", 3}, 1);
	gguf_put_uint32(writer, "tokenizer.ggml.eos_token_id", RANDOM_END_TOKEN);
	gguf_put_string(writer, "tokenizer.chat_template", slice_of(RANDOM_TEMPLATE));
}

void
open_random_model(const RandomModel *shape, Gguf *gguf)
{
	Builder builder = {.shape = shape, .seed = 1};
	int fd = memfd_create("random_model", MFD_CLOEXEC);
	ByteBuffer file = {0};
	InferError err;

	add_shape(&builder.writer, shape);
	add_vocabulary(&builder.writer, shape);
	add_tensors(&builder);
	assert_true(gguf_writer_finish(&builder.writer, &file, &err));
	assert_true(buffer_append(&file, builder.data.data, builder.data.len, &err));
	assert_int_equal(write(fd, file.data, file.len), file.len);
	assert_true(gguf_open_fd(gguf, fd, &err));
	close(fd);
	buffer_free(&file);
	buffer_free(&builder.data);
	gguf_writer_free(&builder.writer);
}
