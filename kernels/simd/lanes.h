/*
 * lanes.h
 *		Quantized weights, unpacked so that each lane of a register is one weight row.
 *
 * Nothing is then reduced across lanes, and unpacking reads like scalar code on 32-bit words.
 * Before it includes this, the level defines ROW_LANES, the lanes in a register, and LEVEL_WORDS.
 */

#define WORDS (BLOCK_SIZE / 4) /* a word is four weights of a row */
#define EACH_BYTE(byte) (0x01010101u * (byte))

typedef uint32_t Words __attribute__((vector_size(4 * ROW_LANES)));
typedef int32_t SignedWords __attribute__((vector_size(4 * ROW_LANES)));
typedef float Floats __attribute__((vector_size(4 * ROW_LANES)));

/* What a product must know of a type.  It is always a constant. */
typedef struct Format
{
	TensorType type;
	size_t bytes;	  /* of a stored block */
	size_t blocks;	  /* of 32 weights, in a stored block */
	int groups;		  /* scales for 32 weights */
	int bits;		  /* 8 are signed.  Fewer are unsigned, and biased by half their range... */
	bool has_offsets; /* ...unless each group has an offset */
} Format;

/* 32 weights of each row. */
typedef struct Lanes
{
	Words words[LEVEL_WORDS];
	Floats scales[2];
	Floats offsets[2];
} Lanes;

/* The level defines these. */

/* Lane r of out[j] is word j of the 16 bytes at first + r * stride. */
INLINE void transpose(const char *first, size_t stride, Words out[4]);
/* Lane r is the Half at first + r * stride. */
INLINE Floats gather_halves(const char *first, size_t stride);
/* Each lane holds a Half, and zeros above it. */
INLINE Floats widen_halves(Words halves);
/* Each byte, which is below 16, is replaced by its entry. */
INLINE Words look_up(const int8_t table[16], Words nibbles);
INLINE Floats floats_set(float x);
INLINE Floats floats_fma(Floats a, Floats b, Floats c);
/* By how many bits the level has the weights shifted left.  Scales shrink to match. */
INLINE int lift(Format format);
/* Stores a word of signed weights in the level's own form. */
INLINE void set_signed(Lanes *out, size_t word, Words bytes);
