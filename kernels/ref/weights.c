/*
 * weights.c
 *		What the bytes of each tensor type mean.
 */
#include "kernels/ref/weights.h"

/* Field i of "bits" bits, where each run of "width" bytes is filled from the low bits up. */
static inline int
plane_field(const void *planes, int width, int bits, int i)
{
	int fields = width * 8 / bits;
	const uint8_t *plane = (const uint8_t *) planes + i / fields * width;

	return plane[i % width] >> (i % fields / width * bits) & ((1 << bits) - 1);
}

static inline int
nibble(const uint8_t q[16], int i)
{
	return plane_field(q, 16, 4, i);
}

static inline int
five_bits(const uint8_t low[16], const uint8_t high[4], int i)
{
	return nibble(low, i) | plane_field(high, 1, 1, i) << 4;
}

static void
add_group(WeightBlock *out, Half scale, int factor)
{
	out->scales[out->ngroups++] = half_to_float(scale) * (float) factor;
}

/* To the group just added. */
static void
add_offset(WeightBlock *out, Half offset, int factor)
{
	out->has_offsets = true;
	out->offsets[out->ngroups - 1] = half_to_float(offset) * (float) factor;
}

/* Each of these unpacks the 32 weights of a stored block that begin at weight "first". */

static void
unpack_q8_0(const void *stored, int first, WeightBlock *out)
{
	const BlockQ8_0 *block = stored;

	memcpy(out->q, block->q, BLOCK_SIZE);
	add_group(out, block->scale, 1);
}

static void
unpack_q4_0(const void *stored, int first, WeightBlock *out)
{
	const BlockQ4_0 *block = stored;

	for (int i = 0; i < 16; i++)
	{
		out->q[i] = (int8_t) ((block->q[i] & 15) - 8);
		out->q[i + 16] = (int8_t) ((block->q[i] >> 4) - 8);
	}
	add_group(out, block->scale, 1);
}

static void
unpack_q4_1(const void *stored, int first, WeightBlock *out)
{
	const BlockQ4_1 *block = stored;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = (int8_t) nibble(block->q, i);
	add_group(out, block->scale, 1);
	add_offset(out, block->offset, 1);
}

static void
unpack_q5_0(const void *stored, int first, WeightBlock *out)
{
	const BlockQ5_0 *block = stored;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = (int8_t) (five_bits(block->low, block->high, i) - 16);
	add_group(out, block->scale, 1);
}

static void
unpack_q5_1(const void *stored, int first, WeightBlock *out)
{
	const BlockQ5_1 *block = stored;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = (int8_t) five_bits(block->low, block->high, i);
	add_group(out, block->scale, 1);
	add_offset(out, block->offset, 1);
}

static void
unpack_iq4_nl(const void *stored, int first, WeightBlock *out)
{
	const BlockIQ4_NL *block = stored;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = iq4_values[nibble(block->q, i)];
	add_group(out, block->scale, 1);
}

static void
unpack_q2_k(const void *stored, int first, WeightBlock *out)
{
	const BlockQ2_K *block = stored;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = (int8_t) plane_field(block->q, 32, 2, first + i);
	for (int group = first / 16; group < first / 16 + 2; group++)
	{
		add_group(out, block->scale, block->groups[group] & 15);
		add_offset(out, block->min_scale, -(block->groups[group] >> 4));
	}
}

static void
unpack_q3_k(const void *stored, int first, WeightBlock *out)
{
	const BlockQ3_K *block = stored;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = (int8_t) (plane_field(block->low, 32, 2, first + i) +
							  4 * plane_field(block->high, 32, 1, first + i) - 4);
	for (int group = first / 16; group < first / 16 + 2; group++)
		add_group(out, block->scale,
				  plane_field(block->groups_low, 8, 4, group) +
					  16 * plane_field(block->groups_high, 4, 2, group) - 32);
}

static void
add_q4_k_group(WeightBlock *out, const HeadQ4_K *head, int group)
{
	int scale = head->scales[group % 4];
	int min = head->mins[group % 4];
	int nibbles = head->nibbles[group % 4];

	add_group(out, head->scale, group < 4 ? scale & 63 : (scale >> 6) * 16 + (nibbles & 15));
	add_offset(out, head->min_scale, -(group < 4 ? min & 63 : (min >> 6) * 16 + (nibbles >> 4)));
}

static void
unpack_q4_k(const void *stored, int first, WeightBlock *out)
{
	const BlockQ4_K *block = stored;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = (int8_t) plane_field(block->q, 32, 4, first + i);
	add_q4_k_group(out, &block->head, first / 32);
}

static void
unpack_q5_k(const void *stored, int first, WeightBlock *out)
{
	const BlockQ5_K *block = stored;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = (int8_t) (plane_field(block->low, 32, 4, first + i) +
							  16 * plane_field(block->high, 32, 1, first + i));
	add_q4_k_group(out, &block->head, first / 32);
}

static void
unpack_q6_k(const void *stored, int first, WeightBlock *out)
{
	const BlockQ6_K *block = stored;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = (int8_t) (plane_field(block->low, 64, 4, first + i) +
							  16 * plane_field(block->high, 32, 2, first + i) - 32);
	for (int group = first / 16; group < first / 16 + 2; group++)
		add_group(out, block->scale, block->groups[group]);
}

static void
unpack_iq4_xs(const void *stored, int first, WeightBlock *out)
{
	const BlockIQ4_XS *block = stored;
	int group = first / 32;

	for (int i = 0; i < BLOCK_SIZE; i++)
		out->q[i] = iq4_values[nibble(block->q[group], i)];
	add_group(out, block->scale,
			  plane_field(block->groups_low, 1, 4, group) +
				  16 * (block->groups_high >> 2 * group & 3) - 32);
}

static void (*const unpackers[TENSOR_TYPE_LIMIT])(const void *, int, WeightBlock *) = {
	[TENSOR_Q4_0] = unpack_q4_0, [TENSOR_Q4_1] = unpack_q4_1,	  [TENSOR_Q5_0] = unpack_q5_0,
	[TENSOR_Q5_1] = unpack_q5_1, [TENSOR_Q8_0] = unpack_q8_0,	  [TENSOR_Q2_K] = unpack_q2_k,
	[TENSOR_Q3_K] = unpack_q3_k, [TENSOR_Q4_K] = unpack_q4_k,	  [TENSOR_Q5_K] = unpack_q5_k,
	[TENSOR_Q6_K] = unpack_q6_k, [TENSOR_IQ4_NL] = unpack_iq4_nl, [TENSOR_IQ4_XS] = unpack_iq4_xs,
};

void
ref_unpack(TensorType type, const char *row, int index, WeightBlock *out)
{
	const TensorTypeInfo *info = tensor_type_info(type);
	int first = index * BLOCK_SIZE;

	*out = (WeightBlock){0};
	unpackers[type](row + first / info->block_weights * info->block_bytes,
					first % info->block_weights, out);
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
		{
			int group = i * block.ngroups / BLOCK_SIZE;
			float scaled = block.scales[group] * (float) block.q[i];

			*out++ = block.has_offsets ? scaled + block.offsets[group] : scaled;
		}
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
