/*
 * madd.h
 *		Products with quantized weights without VNNI, for registers of either width.
 *
 * Weights of up to six bits stay unsigned bytes for vpmaddubsw.  Sums are kept in 16 bits for as
 * long as their true value fits, and may wrap on the way there.  Eight-bit weights could saturate
 * that instruction, and go through vpmaddwd as 16-bit numbers instead.
 *
 * The level provides the two instructions as multiply_bytes() and multiply_shorts().
 */
#include "kernels/simd/functions.h"

/*
 * Given "+=", GCC regroups a chain of additions and spills, or else copies the sum after each.
 * A tile's additions must also stay in order, or its eight sums would not fit the registers.
 */
#define ADD_IN_PLACE(instruction, ntokens, sum, x) \
	do \
	{ \
		if ((ntokens) > 1) \
			__asm__ volatile(instruction " %1, %0, %0" : "+v"(sum) : "v"(x)); \
		else \
			__asm__(instruction " %1, %0, %0" : "+v"(sum) : "v"(x)); \
	} while (0)

typedef uint16_t Shorts __attribute__((vector_size(sizeof(Words))));

typedef struct LevelBlock
{
	ActivationBlock block;
	/* What a lane's two 16-bit sums start at, to cancel the weights' bias: */
	int16_t whole_starts[2][2]; /* 8 and 16, over the block */
	int16_t half_starts[2][2];	/* 32, over each half */
	int16_t wide[BLOCK_SIZE];	/* each four in the order 0, 2, 1, 3, as set_signed() leaves them */
} LevelBlock;

/* Of sixteen 16-bit numbers: the sum of the even pairs, and that of the odd pairs. */
INLINE __m128i
sum_alternate_pairs(__m256i words)
{
	__m256i pairs = _mm256_madd_epi16(words, _mm256_set1_epi16(1));
	__m128i four = _mm_add_epi32(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
	__m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));

	return _mm_packs_epi32(two, two);
}

INLINE void
store_start(int16_t start[2], __m128i sums, int bias)
{
	int32_t both = _mm_cvtsi128_si32(_mm_mullo_epi16(sums, _mm_set1_epi16((short) -bias)));

	memcpy(start, &both, sizeof both);
}

static void
quantize(const float *x, int n, char *out, size_t stride)
{
	for (int at = 0; at < n; at += BLOCK_SIZE, out += stride)
	{
		LevelBlock *level = (LevelBlock *) out;
		__m128i pairs[2];
		Ints q[2];
		int sums[2];

		quantize_block(x + at, &level->block, q, sums);
		UNROLLED
		for (int half = 0; half < 2; half++)
		{
			__m256i words = ints_to_int16(q[half]);

			_mm256_storeu_si256((__m256i *) level->wide + half,
								_mm256_shufflehi_epi16(_mm256_shufflelo_epi16(words, 0xd8), 0xd8));
			pairs[half] = sum_alternate_pairs(words);
			store_start(level->half_starts[half], pairs[half], 32);
		}
		store_start(level->whole_starts[0], _mm_add_epi16(pairs[0], pairs[1]), 8);
		store_start(level->whole_starts[1], _mm_add_epi16(pairs[0], pairs[1]), 16);
	}
}

/*
 * Eight bits go in the top of sixteen, which spares extending their sign.  Groups of 16 that have
 * a bias share the starts of six bits.
 */
INLINE int
lift(Format format)
{
	if (format.bits == 8)
		return 8;
	return format.groups == 2 && !format.has_offsets ? 6 - format.bits : 0;
}

INLINE void
set_signed(Lanes *out, size_t word, Words bytes)
{
	out->words[2 * word] = (Words) ((Shorts) bytes << 8);
	out->words[2 * word + 1] = bytes & 0xff00ff00;
}

/* A tile reads each word once, from where it was unpacked: not for each token, nor from a copy. */
INLINE Words
load_weights(int ntokens, const Lanes *lanes, size_t word)
{
	const Words *weights = &lanes->words[word];

	return ntokens > 1 ? *(const volatile Words *) weights : *weights;
}

INLINE Words
broadcast(const void *word)
{
	return (Words){0} + (uint32_t) load_int32(word);
}

INLINE void
sum_wide(int ntokens, const Lanes *w[2], const LevelBlock *x, SignedWords sums[][2])
{
	UNROLLED
	for (size_t j = 0; j < BLOCK_SIZE / 2; j++)
	{
		Words weights[2] = {load_weights(ntokens, w[0], j), load_weights(ntokens, w[1], j)};

		UNROLLED
		for (int i = 0; i < 2 * ntokens; i++)
		{
			SignedWords *sum = &sums[i / 2][i % 2];
			SignedWords products =
				(SignedWords) multiply_shorts(weights[i % 2], broadcast(x[i / 2].wide + 2 * j));

			if (j == 0)
				*sum = products;
			else
				ADD_IN_PLACE("vpaddd", ntokens, *sum, products);
		}
	}
}

INLINE Shorts
start_of(Format format, int group, const LevelBlock *x)
{
	return (Shorts) broadcast(format.groups == 2 ? x->half_starts[group]
												 : x->whole_starts[format.bits - 4]);
}

INLINE SignedWords
add_pairs(Shorts sums)
{
	return (SignedWords) multiply_shorts((Words) sums, (Words){0} + 0x00010001);
}

/*
 * Five bits with an offset have no bias, and their sums would pass 16 bits.  They are summed as
 * if they had one, and get it back once they are wide.
 */
INLINE void
sum_bytes(Format format, int ntokens, int group, const Lanes *w[2], const LevelBlock *x,
		  SignedWords sums[][2])
{
	const bool biased = !format.has_offsets || format.bits == 5;
	const size_t first = group * WORDS / format.groups;
	Shorts shorts[2 * TILE_TOKENS];

	UNROLLED
	for (size_t j = first; j < first + WORDS / format.groups; j++)
	{
		Words weights[2] = {load_weights(ntokens, w[0], j), load_weights(ntokens, w[1], j)};

		UNROLLED
		for (int i = 0; i < 2 * ntokens; i++)
		{
			Shorts products =
				(Shorts) multiply_bytes(weights[i % 2], broadcast(x[i / 2].block.q + 4 * j));

			if (j == first)
				shorts[i] = products;
			else
				ADD_IN_PLACE("vpaddw", ntokens, shorts[i], products);
			if (j == first && biased)
				ADD_IN_PLACE("vpaddw", ntokens, shorts[i], start_of(format, group, &x[i / 2]));
		}
	}
	UNROLLED
	for (int i = 0; i < 2 * ntokens; i++)
	{
		sums[i / 2][i % 2] = add_pairs(shorts[i]);
		if (biased && format.has_offsets)
			sums[i / 2][i % 2] -= add_pairs(start_of(format, group, &x[i / 2]));
	}
}

INLINE void
dot_group(Format format, int ntokens, int group, const Lanes *w[2], const LevelBlock *x,
		  Floats dots[][2])
{
	SignedWords sums[TILE_TOKENS][2];

	if (format.bits == 8)
		sum_wide(ntokens, w, x, sums);
	else
		sum_bytes(format, ntokens, group, w, x, sums);
	UNROLLED
	for (int i = 0; i < 2 * ntokens; i++)
		dots[i / 2][i % 2] =
			__builtin_convertvector(sums[i / 2][i % 2], Floats) * x[i / 2].block.scale;
}

#define PEAK_PRODUCTS sizeof(Words)

INLINE Words
multiply_add(Words sums, Words factors)
{
	ADD_IN_PLACE("vpaddw", 1, sums, multiply_bytes(sums, factors));
	return sums;
}

#include "kernels/simd/block_product.h"
