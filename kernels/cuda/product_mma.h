/*
 * product_mma.h
 *		Quantized weights times many tokens, on the tensor cores.
 *
 * A block of threads takes a square of rows and tokens, 256 columns at a time.  Each thread unpacks
 * some blocks in registers and puts them in shared memory, where weights and tokens have one form.
 * One instruction then gives a group's integer sums for 16 rows and 8 tokens.
 */
#ifndef INFER_CUDA_PRODUCT_MMA_H
#define INFER_CUDA_PRODUCT_MMA_H

#include "kernels/cuda/product.h"

#define MMA_WARPS (MMA_THREADS / WARP)
#define MMA_LINES (MMA_THREADS / MMA_BLOCKS) /* rows or tokens that the threads fetch at once */
#define MMA_MAX_FETCHES (MMA_LARGE / MMA_LINES)
#define MMA_MAX_TILES 4 /* of 16 by 8, in a warp */
#define MMA_PREFETCH_BLOCKS (4 * MMA_BLOCKS)

typedef enum Operand
{
	OPERAND_WEIGHTS,
	OPERAND_TOKENS
} Operand;

/* The spare 16 bytes after each block's lines spread the writers over the banks. */
DEVICE Words *
operand_words(int size, Operand operand, int block, int line)
{
	return (Words *) SHARED + ((int) operand * MMA_BLOCKS + block) * (2 * size + 1) + 2 * line;
}

DEVICE Floats *
operand_terms(int size, Operand operand, int block, int line)
{
	return (Floats *) SHARED + 2 * MMA_BLOCKS * (2 * size + 1) +
		   ((int) operand * MMA_BLOCKS + block) * (size + 1) + line;
}

/* A lane's fragment is words i and i + 4, so those are stored side by side. */
DEVICE void
put_operand(int size, Operand operand, int line, const Block *block)
{
	const uint32_t *q = block->q;
	Words *words = operand_words(size, operand, THREAD % MMA_BLOCKS, line);
	Words first = {{q[0], q[4], q[1], q[5]}};
	Words second = {{q[2], q[6], q[3], q[7]}};

	STORE(words[0], first);
	STORE(words[1], second);
	STORE(*operand_terms(size, operand, THREAD % MMA_BLOCKS, line), block->terms);
}

DEVICE WordPair
get_fragment(int size, Operand operand, int block, int line)
{
	return LOAD(((const WordPair *) operand_words(size, operand, block, line))[LANE % 4]);
}

/* Within the square.  Warps take tiles of tokens in turn, so that a few keep them all busy. */
DEVICE int
warp_row(int size)
{
	return WARP_NUMBER % (size / 16) * 16;
}

DEVICE int
warp_token(int size, int tile)
{
	return (tile * (MMA_WARPS / (size / 16)) + WARP_NUMBER / (size / 16)) * 8;
}

DEVICE int
tiles_in_warp(int size)
{
	return size / 16 * (size / 8) / MMA_WARPS;
}

/*
 * The integer sums start from the bits of ROUNDING_BIAS, so they are floats already.  The bias
 * times an activation's scale is exact, so one FMA removes it and applies the scale.
 */
DEVICE void
add_group(float sums[4], const int biased[4], const Floats weights[2], const Floats tokens[2],
		  int group, int total, bool has_offsets)
{
	UNROLLED
	for (int i = 0; i < 4; i++)
	{
		const float *w = weights[i / 2].at;
		const float *x = tokens[i % 2].at;
		float dot = fmaf(float_from_bits((uint32_t) biased[i]), x[0], -ROUNDING_BIAS * x[0]);

		sums[i] = fmaf(dot, w[2 * group], sums[i]);
		if (has_offsets)
			sums[i] = fmaf(x[total], w[2 * group + 1], sums[i]);
	}
}

DEVICE void
multiply_block(float sums[][4], int size, int block, int ntokens, int groups, bool has_offsets)
{
	int row = warp_row(size) + LANE / 4;
	int bias = (int) float_to_bits(ROUNDING_BIAS);
	WordPair upper = get_fragment(size, OPERAND_WEIGHTS, block, row);
	WordPair lower = get_fragment(size, OPERAND_WEIGHTS, block, row + 8);
	Floats weights[2] = {LOAD(*operand_terms(size, OPERAND_WEIGHTS, block, row)),
						 LOAD(*operand_terms(size, OPERAND_WEIGHTS, block, row + 8))};

	UNROLLED
	for (int tile = 0; tile < tiles_in_warp(size); tile++)
		if (warp_token(size, tile) < ntokens)
		{
			int token = warp_token(size, tile);
			WordPair x = get_fragment(size, OPERAND_TOKENS, block, token + LANE / 4);
			const Floats *terms = operand_terms(size, OPERAND_TOKENS, block, token + LANE % 4 * 2);
			Floats tokens[2] = {LOAD(terms[0]), LOAD(terms[1])};
			int biased[4];

			UNROLLED
			for (int group = 0; group < groups; group++)
			{
				if (groups == 1)
					mma_32(biased, upper.at[0], lower.at[0], upper.at[1], lower.at[1], x.at[0],
						   x.at[1], bias);
				else
					mma_16(biased, upper.at[group], lower.at[group], x.at[group], bias);
				add_group(sums[tile], biased, weights, tokens, group, groups + group, has_offsets);
			}
		}
}

DEVICE void
multiply_blocks(float sums[][4], int size, int nblocks, int ntokens, int groups, bool has_offsets)
{
	UNROLLED_BY(1)
	for (int block = 0; block < nblocks; block += 2)
	{
		multiply_block(sums, size, block, ntokens, groups, has_offsets);
		multiply_block(sums, size, block + 1, ntokens, groups, has_offsets);
	}
}

/* One thread's share of the next 256 columns. */
typedef struct Fetched
{
	StoredBlock weights[MMA_MAX_FETCHES];
	Block tokens[MMA_MAX_FETCHES];
} Fetched;

/* The last tile of tokens is filled up with copies of the last token. */
DEVICE bool
line_has_token(int line, int ntokens)
{
	return line / 8 * 8 < ntokens;
}

DEVICE void
fetch_operands(const ProductArguments *a, int size, int block, int nblocks, Fetched *fetched)
{
	const DeviceMatrix *matrix = &a->matrices[BLOCK_Z];

	UNROLLED
	for (int i = 0; i < size / MMA_LINES; i++)
	{
		int line = i * MMA_LINES + THREAD / MMA_BLOCKS;
		const char *row = weight_row(matrix, first_row_of(a, size) + line);

		fetched->weights[i] = fetch_weights(matrix, row, block);
		if (block + MMA_PREFETCH_BLOCKS < nblocks)
			prefetch(row + (block + MMA_PREFETCH_BLOCKS) * 4 * matrix->format.low_bits);
		if (line_has_token(BLOCK_X * size + line, a->ntokens))
			fetched->tokens[i] =
				fetch_token(&a->input, lesser(BLOCK_X * size + line, a->ntokens - 1), block);
	}
}

DEVICE void
put_operands(WeightFormat format, int size, int ntokens, const Fetched *fetched)
{
	UNROLLED
	for (int i = 0; i < size / MMA_LINES; i++)
	{
		int line = i * MMA_LINES + THREAD / MMA_BLOCKS;
		Block weights = unpack_weights(format, &fetched->weights[i]);

		put_operand(size, OPERAND_WEIGHTS, line, &weights);
		if (line_has_token(line, ntokens))
			put_operand(size, OPERAND_TOKENS, line, &fetched->tokens[i]);
	}
}

DEVICE void
multiply_round(float sums[][4], WeightFormat format, int size, int nblocks, int ntokens)
{
	if (format.groups == 1 && format.has_offsets)
		multiply_blocks(sums, size, nblocks, ntokens, 1, true);
	else if (format.groups == 1)
		multiply_blocks(sums, size, nblocks, ntokens, 1, false);
	else if (format.has_offsets)
		multiply_blocks(sums, size, nblocks, ntokens, 2, true);
	else
		multiply_blocks(sums, size, nblocks, ntokens, 2, false);
}

DEVICE void
product_mma(const ProductArguments *a, int size)
{
	WeightFormat format = a->matrices[BLOCK_Z].format;
	int nblocks = (int) (a->input.stride / BLOCK_SIZE);
	int ntokens = a->ntokens - BLOCK_X * size;
	float sums[MMA_MAX_TILES][4] = {{0}};
	Fetched fetched;

	if (first_row_of(a, size) >= a->matrices[BLOCK_Z].rows)
		return;
	/* Each round fetches for the next, so there is one before the first. */
	for (int first = -MMA_BLOCKS; first < nblocks; first += MMA_BLOCKS)
	{
		int block = first + THREAD % MMA_BLOCKS;

		if (first > 0)
			sync_block();
		if (first >= 0 && block < nblocks)
			put_operands(format, size, ntokens, &fetched);
		if (block + MMA_BLOCKS < nblocks)
			fetch_operands(a, size, block + MMA_BLOCKS, nblocks, &fetched);
		if (first < 0)
			continue;
		sync_block();
		multiply_round(sums, format, size, lesser(nblocks - first, MMA_BLOCKS), ntokens);
	}
	UNROLLED
	for (int i = 0; i < 4 * tiles_in_warp(size); i++)
		write_product(a, first_row_of(a, size) + warp_row(size) + LANE / 4 + i % 4 / 2 * 8,
					  BLOCK_X * size + warp_token(size, i / 4) + LANE % 4 * 2 + i % 2,
					  sums[i / 4][i % 4]);
}

DEVICE void
product_mma_small(const ProductArguments *a)
{
	product_mma(a, MMA_SMALL);
}

DEVICE void
product_mma_large(const ProductArguments *a)
{
	product_mma(a, MMA_LARGE);
}

#endif
