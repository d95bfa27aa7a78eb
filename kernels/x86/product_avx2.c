/*
 * product_avx2.c
 *		Products with quantized weights, by AVX2.
 *
 * One block of sixteen rows is unpacked so that a lane is a weight row, and all the tokens then
 * pass over it.  Nothing is reduced across lanes, and no repacked copy is kept.
 *
 * Weights of up to six bits stay unsigned bytes for vpmaddubsw.  A group's true sum fits 16 bits,
 * so it may wrap on the way there and is widened only once.  Eight-bit weights could saturate
 * that instruction, and go through vpmaddwd as 16-bit numbers instead.
 */
#include "kernels/x86/vec_avx2.h"
#include "kernels/x86/x86.h"

#include "kernels/simd/functions.h"

#define PASS_ROWS 16
#define WORDS (BLOCK_SIZE / 4)
#define TILE_TOKENS 4

/* Stops the compiler from regrouping a chain of additions, which would spill registers. */
#define KEEP_IN_REGISTER(x) __asm__("" : "+x"(x))

typedef struct LevelBlock
{
	ActivationBlock block;
	int16_t wide[BLOCK_SIZE]; /* each four in the order 0, 2, 1, 3, as unpack_q8_0() leaves them */
	/* What a lane's two 16-bit sums start at, to cancel the weights' bias: */
	int16_t whole_start[2];	   /* 8, over the block */
	int16_t half_starts[2][2]; /* 32, over each half */
} LevelBlock;

/* One block of eight rows.  Bytes fill half of the words. */
typedef struct Lanes
{
	__m256i words[2 * WORDS];
	__m256 scales[2];
} Lanes;

typedef struct Weights
{
	Lanes half[2];
} Weights;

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
		__m128i sums[2];
		Ints q[2];

		quantize_block(x + at, &level->block, q);
		UNROLLED
		for (int half = 0; half < 2; half++)
		{
			__m256i words = ints_to_int16(q[half]);

			_mm256_storeu_si256((__m256i *) level->wide + half,
								_mm256_shufflehi_epi16(_mm256_shufflelo_epi16(words, 0xd8), 0xd8));
			sums[half] = sum_alternate_pairs(words);
			store_start(level->half_starts[half], sums[half], 32);
		}
		store_start(level->whole_start, _mm_add_epi16(sums[0], sums[1]), 8);
	}
}

/* Lane r of out[j] is word j of the 16 bytes at first + r * stride. */
INLINE void
transpose(const char *first, size_t stride, __m256i out[4])
{
	__m256i rows[4];
	__m256i pairs[4];

	UNROLLED
	for (int i = 0; i < 4; i++, first += stride)
		rows[i] = _mm256_set_m128i(load_128(first + 4 * stride), load_128(first));
	pairs[0] = _mm256_unpacklo_epi32(rows[0], rows[1]);
	pairs[1] = _mm256_unpackhi_epi32(rows[0], rows[1]);
	pairs[2] = _mm256_unpacklo_epi32(rows[2], rows[3]);
	pairs[3] = _mm256_unpackhi_epi32(rows[2], rows[3]);
	out[0] = _mm256_unpacklo_epi64(pairs[0], pairs[2]);
	out[1] = _mm256_unpackhi_epi64(pairs[0], pairs[2]);
	out[2] = _mm256_unpacklo_epi64(pairs[1], pairs[3]);
	out[3] = _mm256_unpackhi_epi64(pairs[1], pairs[3]);
}

INLINE void
transpose_32(const char *first, size_t stride, __m256i out[WORDS])
{
	transpose(first, stride, out);
	transpose(first + 16, stride, out + 4);
}

INLINE __m256
gather_scales(const char *first, size_t stride)
{
	return _mm256_cvtph_ps(gather_8_halves(first, stride));
}

/* The field that starts at bit "shift" of each byte. */
INLINE __m256i
byte_field(__m256i bytes, int shift, int mask)
{
	return _mm256_and_si256(_mm256_srli_epi16(bytes, shift), _mm256_set1_epi8((char) mask));
}

INLINE void
unpack_q8_0(const char *rows, size_t stride, size_t index, Lanes *out)
{
	const char *block = rows + index * sizeof(BlockQ8_0);
	__m256i bytes[WORDS];

	transpose_32(block + offsetof(BlockQ8_0, q), stride, bytes);
	UNROLLED
	for (size_t j = 0; j < WORDS; j++)
	{
		out->words[2 * j] = _mm256_srai_epi16(_mm256_slli_epi16(bytes[j], 8), 8);
		out->words[2 * j + 1] = _mm256_srai_epi16(bytes[j], 8);
	}
	out->scales[0] = gather_scales(block, stride);
}

INLINE void
unpack_q4_0(const char *rows, size_t stride, size_t index, Lanes *out)
{
	const char *block = rows + index * sizeof(BlockQ4_0);
	__m256i nibbles[4];

	transpose(block + offsetof(BlockQ4_0, q), stride, nibbles);
	UNROLLED
	for (int j = 0; j < 4; j++)
	{
		out->words[j] = byte_field(nibbles[j], 0, 15);
		out->words[j + 4] = byte_field(nibbles[j], 4, 15);
	}
	out->scales[0] = gather_scales(block, stride);
}

INLINE void
unpack_q6_k(const char *rows, size_t stride, size_t index, Lanes *out)
{
	const char *block = rows + index / 8 * sizeof(BlockQ6_K);
	Q6Place place = q6_k_place((int) (index % 8));
	__m256 scale = gather_scales(block + offsetof(BlockQ6_K, scale), stride);
	__m256i group_scales = _mm256_cvtepi16_epi32(
		gather_8_halves(block + offsetof(BlockQ6_K, group_scales) + index % 8 * 2, stride));
	__m256i high[WORDS];

	transpose_32(block + offsetof(BlockQ6_K, low) + place.low_at, stride, out->words);
	transpose_32(block + offsetof(BlockQ6_K, high) + place.high_at, stride, high);
	UNROLLED
	for (int j = 0; j < WORDS; j++)
		out->words[j] =
			_mm256_or_si256(byte_field(out->words[j], place.low_shift, 15),
							_mm256_slli_epi16(byte_field(high[j], place.high_shift, 3), 4));
	out->scales[0] = _mm256_mul_ps(
		scale, _mm256_cvtepi32_ps(_mm256_srai_epi32(_mm256_slli_epi32(group_scales, 24), 24)));
	out->scales[1] = _mm256_mul_ps(scale, _mm256_cvtepi32_ps(_mm256_srai_epi32(group_scales, 8)));
}

INLINE void
sum_wide(int ntokens, const Weights *w, const LevelBlock *x, __m256i sums[][2])
{
	UNROLLED
	for (size_t j = 0; j < BLOCK_SIZE / 2; j++)
	{
		UNROLLED
		for (int t = 0; t < ntokens; t++)
		{
			__m256i inputs = _mm256_set1_epi32(load_int32(x[t].wide + 2 * j));

			UNROLLED
			for (int half = 0; half < 2; half++)
			{
				__m256i products = _mm256_madd_epi16(w->half[half].words[j], inputs);

				sums[t][half] = j == 0 ? products : _mm256_add_epi32(sums[t][half], products);
				KEEP_IN_REGISTER(sums[t][half]);
			}
		}
	}
}

INLINE void
sum_bytes(int ntokens, int group, int ngroups, const Weights *w, const LevelBlock *x,
		  __m256i sums[][2])
{
	UNROLLED
	for (int t = 0; t < ntokens; t++)
		sums[t][0] = sums[t][1] = _mm256_set1_epi32(
			load_int32(ngroups == 1 ? x[t].whole_start : x[t].half_starts[group]));
	UNROLLED
	for (size_t j = group * WORDS / ngroups; j < (size_t) (group + 1) * WORDS / ngroups; j++)
	{
		UNROLLED
		for (int t = 0; t < ntokens; t++)
		{
			__m256i inputs = _mm256_set1_epi32(load_int32(x[t].block.q + 4 * j));

			UNROLLED
			for (int half = 0; half < 2; half++)
			{
				sums[t][half] = _mm256_add_epi16(
					sums[t][half], _mm256_maddubs_epi16(w->half[half].words[j], inputs));
				KEEP_IN_REGISTER(sums[t][half]);
			}
		}
	}
	UNROLLED
	for (int i = 0; i < 2 * ntokens; i++)
		sums[i / 2][i % 2] = _mm256_madd_epi16(sums[i / 2][i % 2], _mm256_set1_epi16(1));
}

INLINE void
multiply_group(TensorType type, int ntokens, int group, const Weights *w, const LevelBlock *x,
			   float *out)
{
	Vec weight_scales = {w->half[0].scales[group], w->half[1].scales[group]};
	__m256i sums[TILE_TOKENS][2];

	if (type == TENSOR_Q8_0)
		sum_wide(ntokens, w, x, sums);
	else
		sum_bytes(ntokens, group, groups_in_block(type), w, x, sums);
	UNROLLED
	for (int t = 0; t < ntokens; t++, out += PANEL_ROWS)
	{
		Vec scaled =
			vec_mul(vec_from_ints((Ints){sums[t][0], sums[t][1]}), vec_set(x[t].block.scale));

		vec_store(out, vec_fma(scaled, weight_scales, vec_load(out)));
	}
}

#include "kernels/simd/block_product.h"

void
avx2_install_products(Kernels *kernels)
{
	install_block_products(kernels);
}
