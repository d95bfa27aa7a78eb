/*
 * product.h
 *		What the products share: reading blocks of weights and of tokens, and writing a result.
 *
 * Fetching is apart from unpacking, so that a kernel can have its next loads under way while it
 * computes.  A format is the same for a whole block of threads, so its branches never diverge.
 */
#ifndef INFER_CUDA_PRODUCT_H
#define INFER_CUDA_PRODUCT_H

#include "kernels/cuda/warp.h"

#define EACH_BYTE 0x01010101u
#define BLOCK_WORDS (BLOCK_SIZE / 4)

typedef struct StoredBlock
{
	Words low;
	Words high;
	uint32_t factors;
	uint32_t scales;
} StoredBlock;

/*
 * 32 signed bytes.  The terms of weights are a scale and an offset for each group; those of a
 * token are its scale, its total and its half totals.
 */
typedef struct Block
{
	uint32_t q[BLOCK_WORDS];
	Floats terms;
} Block;

DEVICE Words
fetch_plane(const char *plane, int bits, int block)
{
	Words words = {{0, 0, 0, 0}};

	if (bits == 4)
		words = LOAD(((const Words *) plane)[block]);
	else if (bits == 2)
	{
		WordPair pair = LOAD(((const WordPair *) plane)[block]);

		words.at[0] = pair.at[0];
		words.at[1] = pair.at[1];
	}
	else if (bits == 1)
		words.at[0] = LOAD(((const uint32_t *) plane)[block]);
	return words;
}

/* A row past the end stands for the last, and its results are dropped. */
DEVICE const char *
weight_row(const DeviceMatrix *matrix, int row)
{
	return matrix->data + (size_t) lesser(row, matrix->rows - 1) * matrix->row_bytes;
}

DEVICE StoredBlock
fetch_weights(const DeviceMatrix *matrix, const char *row, int block)
{
	WeightFormat format = matrix->format;
	const char *scales = row + matrix->scales_at;
	int scale = format.has_factors ? block / BLOCKS_PER_SHARED_SCALE : block;
	StoredBlock stored;

	stored.low = fetch_plane(row, format.low_bits, block);
	stored.high = fetch_plane(row + matrix->high_at, format.high_bits, block);
	stored.factors =
		format.has_factors ? LOAD(((const uint16_t *) (row + matrix->factors_at))[block]) : 0;
	stored.scales = format.has_offsets ? LOAD(((const uint32_t *) scales)[scale])
									   : LOAD(((const Half *) scales)[scale]);
	return stored;
}

DEVICE void
add_plane(uint32_t q[BLOCK_WORDS], Words plane, int bits, int shift)
{
	UNROLLED
	for (int i = 0; i < BLOCK_WORDS; i++)
		q[i] |= (plane.at[i % bits] >> (i / bits * bits) & EACH_BYTE * ((1 << bits) - 1)) << shift;
}

/* iq4_values[] of four nibbles, which have a byte each. */
DEVICE uint32_t
look_up_nibbles(uint32_t nibbles)
{
	uint32_t packed = permute_bytes(nibbles | nibbles >> 4, 0, 0x4420);
	uint32_t below_8 = permute_bytes(0xbfad9881u, 0xf6eaddcfu, packed & 0x7777);
	uint32_t from_8 = permute_bytes(0x26190d01u, 0x71594535u, packed & 0x7777);

	return permute_bytes(below_8, from_8, 0x3210 | (packed & 0x8888) >> 1);
}

DEVICE void
unpack_integers(WeightFormat format, const StoredBlock *stored, uint32_t q[BLOCK_WORDS])
{
	UNROLLED
	for (int i = 0; i < BLOCK_WORDS; i++)
		q[i] = format.high_bits < 4 ? 0 : i < 4 ? stored->low.at[i % 4] : stored->high.at[i % 4];
	if (format.high_bits == 4)
		return;
	if (format.low_bits == 4)
		add_plane(q, stored->low, 4, 0);
	else
		add_plane(q, stored->low, 2, 0);
	if (format.high_bits == 2)
		add_plane(q, stored->high, 2, 4);
	else if (format.high_bits == 1)
		add_plane(q, stored->high, 1, format.low_bits);

	if (format.has_table)
	{
		UNROLLED
		for (int i = 0; i < BLOCK_WORDS; i++)
			q[i] = look_up_nibbles(q[i]);
	}
	else if (format.zero > 0)
	{
		/* By way of a bias of 128, no byte borrows from the next. */
		UNROLLED
		for (int i = 0; i < BLOCK_WORDS; i++)
			q[i] = (q[i] + EACH_BYTE * (128 - format.zero)) ^ EACH_BYTE * 128;
	}
}

/* The factors are a scale's and a minimum's, two scales', or in nibbles two of each. */
DEVICE Floats
unpack_terms(WeightFormat format, const StoredBlock *stored)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it misses that a fetch came first */
	float scale = widen_half(stored->scales);
	float offset = widen_half(stored->scales >> 16);
	int factors = (int) stored->factors;
	Floats terms = {{scale, offset, scale, offset}};

	if (format.groups == 2 && format.has_offsets)
	{
		UNROLLED
		for (int i = 0; i < 4; i++)
			terms.at[i] *= (float) ((factors >> 4 * i & 15) * (i % 2 == 0 ? 1 : -1));
	}
	else if (format.has_factors)
	{
		terms.at[0] *= (float) (int8_t) factors;
		if (format.groups == 2)
			terms.at[2] *= (float) (int8_t) (factors >> 8);
		else
			terms.at[1] *= (float) -(factors >> 8);
	}
	return terms;
}

DEVICE Block
unpack_weights(WeightFormat format, const StoredBlock *stored)
{
	Block block;

	unpack_integers(format, stored, block.q);
	block.terms = unpack_terms(format, stored);
	return block;
}

DEVICE Block
fetch_token(const DeviceInput *input, int token, int index)
{
	int64_t at = token * (input->stride / BLOCK_SIZE) + index;
	Words first = LOAD(((const Words *) input->q)[2 * at]);
	Words second = LOAD(((const Words *) input->q)[2 * at + 1]);
	Block block;

	UNROLLED
	for (int i = 0; i < 4; i++)
	{
		block.q[i] = first.at[i];
		block.q[4 + i] = second.at[i];
	}
	block.terms = LOAD(((const Floats *) input->terms)[at]);
	return block;
}

/* The first row of this block of threads.  It may be past the end: matrices differ in height. */
DEVICE int
first_row_of(const ProductArguments *a, int rows_each)
{
	return a->first_row + BLOCK_Y * rows_each;
}

DEVICE void
write_product(const ProductArguments *a, int row, int token, float sum)
{
	const DeviceMatrix *matrix = &a->matrices[BLOCK_Z];
	float *out = row_of(a->outputs[BLOCK_Z], token) + row;

	if (row >= matrix->rows || token >= a->ntokens)
		return;
	if (matrix->bias != NULL)
		sum += LOAD(matrix->bias[row]);
	sum *= matrix->scale;
	if (a->cap > 0)
		sum = a->cap - 2 * a->cap / (1 + scalar_exp2(sum * (2 * LOG2E_FLOAT / a->cap)));
	STORE(*out, a->adds ? LOAD(*out) + sum : sum);
}

#endif
