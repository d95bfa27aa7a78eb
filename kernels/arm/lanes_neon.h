/*
 * lanes_neon.h
 *		Four weight rows in a register, and the activations that every Arm level's products read.
 *
 * Arm multiplies signed bytes by signed bytes.  Eight-bit weights are that already, and shorter
 * ones are too, as they come, with their bias still on them.
 */
#include "kernels/arm/vec_neon.h"

#define ROW_LANES 4
#define LEVEL_WORDS WORDS

#include "kernels/simd/lanes.h"

/*
 * An integer sum starts at the bits of ROUNDING_BIAS, less the weights' bias, and so ends as a
 * float from which one FMA takes ROUNDING_BIAS away again.  Both instructions overwrite what they
 * add to.  Their addends are therefore kept as whole registers, which the load units can fetch
 * afresh: a copy or a broadcast would take a turn from the multiplications.
 */
typedef struct LevelBlock
{
	ActivationBlock block;
	float unbias[ROW_LANES];			/* -ROUNDING_BIAS * scale */
	int32_t whole_starts[2][ROW_LANES]; /* for biases of 8 and 16, over the block */
	int32_t half_starts[2][ROW_LANES];	/* for 32, over each half */
} LevelBlock;

#define ROUNDING_BITS 0x4b400000 /* of ROUNDING_BIAS */

static const int32_t plain_start[ROW_LANES] = {ROUNDING_BITS, ROUNDING_BITS, ROUNDING_BITS,
											   ROUNDING_BITS};

typedef SignedWords StoredWords __attribute__((aligned(4), may_alias));

/* A load that the compiler may not replace by a copy of an earlier one. */
INLINE SignedWords
load_afresh(const void *from)
{
	return *(const volatile StoredWords *) from;
}

INLINE void
transpose(const char *first, size_t stride, Words out[4])
{
	uint32x4_t rows[4];
	uint64x2_t pairs[4];

	UNROLLED
	for (int i = 0; i < 4; i++, first += stride)
		rows[i] = (uint32x4_t) vld1q_u8((const uint8_t *) first);
	pairs[0] = (uint64x2_t) vtrn1q_u32(rows[0], rows[1]);
	pairs[1] = (uint64x2_t) vtrn2q_u32(rows[0], rows[1]);
	pairs[2] = (uint64x2_t) vtrn1q_u32(rows[2], rows[3]);
	pairs[3] = (uint64x2_t) vtrn2q_u32(rows[2], rows[3]);
	out[0] = (Words) vtrn1q_u64(pairs[0], pairs[2]);
	out[1] = (Words) vtrn1q_u64(pairs[1], pairs[3]);
	out[2] = (Words) vtrn2q_u64(pairs[0], pairs[2]);
	out[3] = (Words) vtrn2q_u64(pairs[1], pairs[3]);
}

INLINE Floats
gather_halves(const char *first, size_t stride)
{
	return vcvt_f32_f16(vcreate_f16(gather_4_halves(first, stride)));
}

INLINE Floats
widen_halves(Words halves)
{
	return vcvt_f32_f16((float16x4_t) vmovn_u32(halves));
}

INLINE Words
look_up(const int8_t table[16], Words nibbles)
{
	return (Words) vqtbl1q_s8(vld1q_s8(table), (uint8x16_t) nibbles);
}

INLINE Floats
floats_set(float x)
{
	return vdupq_n_f32(x);
}

INLINE Floats
floats_fma(Floats a, Floats b, Floats c)
{
	return vfmaq_f32(c, a, b);
}

/* Groups of 16 that have a bias share the starts of six bits. */
INLINE int
lift(Format format)
{
	return format.groups == 2 && !format.has_offsets ? 6 - format.bits : 0;
}

INLINE void
set_signed(Lanes *out, size_t word, Words bytes)
{
	out->words[word] = bytes;
}

/* By how much each unpacked weight is too great. */
INLINE int
bias_of(Format format)
{
	return format.has_offsets || format.bits == 8 ? 0 : 1 << (format.bits + lift(format) - 1);
}
