/*
 * repack.c
 *		Turns rows of stored weights into the form that the CUDA kernels read.
 *
 * A file's blocks are aligned to as little as 2 bytes, and spread a group's bits over 128.  The
 * form of kernels/cuda/interface.h is at most 8% larger, and one kernel reads all types in it.
 */
#include "model/cuda/repack.h"

#define EACH_BYTE 0x01010101u
#define BLOCK_WORDS (BLOCK_SIZE / 4)
#define FLOAT_CHUNK_BYTES 256

/* Runs of "width" bytes, each filled from the low bits up, as in tensor_type.h. */
typedef struct Plane
{
	size_t at;
	int width;
} Plane;

typedef struct Source
{
	WeightFormat format;
	size_t scale_at;
	Plane low;
	Plane high;
	/* Of the 32 weights with this number within a stored block. */
	int (*factors)(const void *stored, int number);
} Source;

static int
pair_of(int first, int second)
{
	return (first & 255) | (second & 255) << 8;
}

static int
q2_k_factors(const void *stored, int number)
{
	const uint8_t *groups = ((const BlockQ2_K *) stored)->groups + 2 * number;

	return pair_of(groups[0], groups[1]);
}

static int
q3_k_factor(const BlockQ3_K *block, int group)
{
	return (block->groups_low[group % 8] >> group / 8 * 4 & 15) +
		   (block->groups_high[group % 4] >> group / 4 * 2 & 3) * 16 - 32;
}

static int
q3_k_factors(const void *stored, int number)
{
	return pair_of(q3_k_factor(stored, 2 * number), q3_k_factor(stored, 2 * number + 1));
}

static int
q4_k_factors(const void *stored, int number)
{
	const HeadQ4_K *head = stored;
	int both = pair_of(head->scales[number % 4], head->mins[number % 4]);
	int nibbles = head->nibbles[number % 4];

	return number < 4 ? both & 0x3f3f : (both >> 2 & 0x3030) | pair_of(nibbles & 15, nibbles >> 4);
}

static int
q6_k_factors(const void *stored, int number)
{
	const int8_t *groups = ((const BlockQ6_K *) stored)->groups + 2 * number;

	return pair_of(groups[0], groups[1]);
}

static int
iq4_xs_factors(const void *stored, int number)
{
	const BlockIQ4_XS *block = stored;

	return pair_of((block->groups_low[number / 2] >> number % 2 * 4 & 15) +
					   (block->groups_high >> 2 * number & 3) * 16 - 32,
				   0);
}

#define AT(type, field) offsetof(Block##type, field)

/* A format begins with its low bits, its high bits, its zero and its groups. */
static const Source sources[TENSOR_TYPE_LIMIT] = {
	[TENSOR_Q8_0] = {{4, 4, 0, 1}, 0, {AT(Q8_0, q), 32}},
	[TENSOR_Q4_0] = {{4, 0, 8, 1}, 0, {AT(Q4_0, q), 16}},
	[TENSOR_Q4_1] = {{4, 0, 0, 1, .has_offsets = 1}, 0, {AT(Q4_1, q), 16}},
	[TENSOR_Q5_0] = {{4, 1, 16, 1}, 0, {AT(Q5_0, low), 16}, {AT(Q5_0, high), 1}},
	[TENSOR_Q5_1] = {{4, 1, 0, 1, .has_offsets = 1}, 0, {AT(Q5_1, low), 16}, {AT(Q5_1, high), 1}},
	[TENSOR_IQ4_NL] = {{4, 0, 0, 1, .has_table = 1}, 0, {AT(IQ4_NL, q), 16}},
	[TENSOR_IQ4_XS] = {{4, 0, 0, 1, .has_table = 1}, 0, {AT(IQ4_XS, q), 16}, {0}, iq4_xs_factors},
	[TENSOR_Q2_K] =
		{{2, 0, 0, 2, .has_offsets = 1}, AT(Q2_K, scale), {AT(Q2_K, q), 32}, {0}, q2_k_factors},
	[TENSOR_Q3_K] =
		{{2, 1, 4, 2}, AT(Q3_K, scale), {AT(Q3_K, low), 32}, {AT(Q3_K, high), 32}, q3_k_factors},
	[TENSOR_Q4_K] = {{4, 0, 0, 1, .has_offsets = 1}, 0, {AT(Q4_K, q), 32}, {0}, q4_k_factors},
	[TENSOR_Q5_K] = {{4, 1, 0, 1, .has_offsets = 1},
					 0,
					 {AT(Q5_K, low), 32},
					 {AT(Q5_K, high), 32},
					 q4_k_factors},
	[TENSOR_Q6_K] =
		{{4, 2, 32, 2}, AT(Q6_K, scale), {AT(Q6_K, low), 64}, {AT(Q6_K, high), 32}, q6_k_factors},
};

size_t
repack_scale_place(TensorType type)
{
	return sources[type].scale_at;
}

static size_t
scale_bytes(WeightFormat format)
{
	return (format.has_offsets ? 2 : 1) * sizeof(Half);
}

DeviceMatrix
repack_describe(const Matrix *matrix)
{
	size_t columns = ROUND_UP((size_t) matrix->columns, COLUMN_UNIT);
	size_t nblocks = columns / BLOCK_SIZE;
	DeviceMatrix form = {
		.format = sources[matrix->type].format, .rows = matrix->rows, .scale = matrix->scale};
	size_t nscales;

	form.format.type = matrix->type;
	if (tensor_type_is_float(matrix->type))
	{
		form.row_bytes = tensor_row_bytes(matrix->type, columns);
		return form;
	}
	form.format.has_factors = sources[matrix->type].factors != NULL;
	nscales = form.format.has_factors ? nblocks / BLOCKS_PER_SHARED_SCALE : nblocks;
	form.high_at = nblocks * form.format.low_bits * sizeof(uint32_t);
	form.factors_at = form.high_at + nblocks * form.format.high_bits * sizeof(uint32_t);
	form.scales_at = form.factors_at + nblocks * form.format.has_factors * sizeof(uint16_t);
	form.row_bytes = ROUND_UP(form.scales_at + nscales * scale_bytes(form.format), 16);
	return form;
}

/* The fields of four weights from "first" on, in a byte each. */
static inline uint32_t
four_fields(const char *stored, Plane plane, int bits, int first)
{
	int bit = (first >> __builtin_ctz(plane.width)) * bits;
	uint32_t word;

	if (plane.width == 1)
		return ((uint8_t) stored[plane.at + first / 8] >> first % 8 & 15) * 0x00204081u & EACH_BYTE;
	memcpy(&word, stored + plane.at + bit / 8 * plane.width + (first & (plane.width - 1)), 4);
	return word >> bit % 8 & EACH_BYTE * ((1 << bits) - 1);
}

static inline void
repack_plane(const char *stored, Plane plane, int bits, int first, char *out)
{
	uint32_t words[4] = {0};

	for (int i = 0; i < BLOCK_WORDS; i++)
		words[i % bits] |= four_fields(stored, plane, bits, first + 4 * i) << i / bits * bits;
	memcpy(out, words, bits * sizeof(uint32_t));
}

/* Constant numbers of bits make this several times as fast. */
static void
repack_bits(const char *stored, Plane plane, int bits, int first, char *out)
{
	if (bits == 4)
		repack_plane(stored, plane, 4, first, out);
	else if (bits == 2)
		repack_plane(stored, plane, 2, first, out);
	else if (bits == 1)
		repack_plane(stored, plane, 1, first, out);
}

static void
repack_block(const DeviceMatrix *form, const char *stored, int number, size_t block, char *out)
{
	const Source *source = &sources[form->format.type];
	WeightFormat format = form->format;
	char *low = out + block * format.low_bits * sizeof(uint32_t);
	char *high = out + form->high_at + block * format.high_bits * sizeof(uint32_t);

	if (format.type == TENSOR_Q8_0)
	{
		memcpy(low, stored + source->low.at, 16);
		memcpy(high, stored + source->low.at + 16, 16);
		return;
	}
	repack_bits(stored, source->low, format.low_bits, number * BLOCK_SIZE, low);
	repack_bits(stored, source->high, format.high_bits, number * BLOCK_SIZE, high);
	if (format.has_factors)
		((uint16_t *) (out + form->factors_at))[block] = source->factors(stored, number);
}

static void
repack_quantized(const Matrix *matrix, const DeviceMatrix *form, const char *stored, char *out)
{
	const TensorTypeInfo *info = tensor_type_info(matrix->type);
	size_t each = info->block_weights / BLOCK_SIZE;
	size_t bytes = scale_bytes(form->format);

	for (size_t i = 0; i < (size_t) matrix->columns / info->block_weights; i++)
	{
		memcpy(out + form->scales_at + i * bytes, stored + sources[matrix->type].scale_at, bytes);
		for (size_t number = 0; number < each; number++)
			repack_block(form, stored, (int) number, i * each + number, out);
		stored += info->block_bytes;
	}
}

static inline void
repack_floats(const char *stored, size_t columns, size_t size, char *out)
{
	size_t chunk = FLOAT_CHUNK_BYTES / size;

	for (size_t column = 0; column < columns; column++)
	{
		size_t place = column % SUM_LANES * (chunk / SUM_LANES) + column % chunk / SUM_LANES;

		memcpy(out + (column - column % chunk + place) * size, stored + column * size, size);
	}
}

void
repack_row(const Matrix *matrix, const DeviceMatrix *form, int row, char *out)
{
	const char *stored = matrix->data + row * matrix->row_bytes;

	memset(out, 0, form->row_bytes);
	if (!tensor_type_is_float(matrix->type))
		repack_quantized(matrix, form, stored, out);
	else if (matrix->type == TENSOR_F32)
		repack_floats(stored, matrix->columns, sizeof(float), out);
	else
		repack_floats(stored, matrix->columns, sizeof(Half), out);
}
