/*
 * weights.c
 *		What the bytes of each tensor type mean.
 */
#include "kernels/ref/weights.h"

static void
unpack_q8_0(const char *row, int index, WeightBlock *out)
{
	const BlockQ8_0 *block = (const BlockQ8_0 *) row + index;

	memcpy(out->q, block->q, BLOCK_SIZE);
	out->ngroups = 1;
	out->scales[0] = half_to_float(block->scale);
}

static void
unpack_q4_0(const char *row, int index, WeightBlock *out)
{
	const BlockQ4_0 *block = (const BlockQ4_0 *) row + index;

	for (int i = 0; i < 16; i++)
	{
		out->q[i] = (int8_t) ((block->q[i] & 15) - 8);
		out->q[i + 16] = (int8_t) ((block->q[i] >> 4) - 8);
	}
	out->ngroups = 1;
	out->scales[0] = half_to_float(block->scale);
}

static void
unpack_q6_k(const char *row, int index, WeightBlock *out)
{
	const BlockQ6_K *block = (const BlockQ6_K *) row + index / 8;
	Q6Place place = q6_k_place(index % 8);

	for (int i = 0; i < BLOCK_SIZE; i++)
	{
		int low = block->low[place.low_at + i] >> place.low_shift & 15;
		int high = block->high[place.high_at + i] >> place.high_shift & 3;

		out->q[i] = (int8_t) ((low | high << 4) - 32);
	}
	out->ngroups = 2;
	for (int group = 0; group < 2; group++)
		out->scales[group] =
			half_to_float(block->scale) * (float) block->group_scales[index % 8 * 2 + group];
}

static void (*const unpackers[TENSOR_TYPE_LIMIT])(const char *, int, WeightBlock *) = {
	[TENSOR_Q8_0] = unpack_q8_0,
	[TENSOR_Q4_0] = unpack_q4_0,
	[TENSOR_Q6_K] = unpack_q6_k,
};

void
ref_unpack(TensorType type, const char *row, int index, WeightBlock *out)
{
	unpackers[type](row, index, out);
}

bool
kernels_support(TensorType type)
{
	return tensor_type_is_float(type) || unpackers[type] != NULL;
}

static void
dequantize_blocks(TensorType type, const char *row, int columns, float *out)
{
	WeightBlock block;

	for (int index = 0; index < columns / BLOCK_SIZE; index++)
	{
		ref_unpack(type, row, index, &block);
		for (int i = 0; i < BLOCK_SIZE; i++)
			*out++ = block.scales[i * block.ngroups / BLOCK_SIZE] * (float) block.q[i];
	}
}

void
kernels_dequantize(TensorType type, const char *row, int columns, float *out)
{
	const uint16_t *halves = (const uint16_t *) row;

	if (!tensor_type_is_float(type))
		dequantize_blocks(type, row, columns, out);
	else if (type == TENSOR_F32)
		memcpy(out, row, columns * sizeof(float));
	else
		for (int i = 0; i < columns; i++)
			out[i] = type == TENSOR_F16 ? half_to_float(halves[i]) : bfloat_to_float(halves[i]);
}
