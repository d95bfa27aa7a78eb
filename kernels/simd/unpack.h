/*
 * unpack.h
 *		One stored block of ROW_LANES rows to Lanes, for each type that tensor_type.h lays out.
 *
 * A block of 256 weights is unpacked whole, so that each of its bytes is transposed only once.
 */

/* The same block of each row. */
typedef struct Stored
{
	const char *block;
	size_t stride;
	const char **ahead; /* what to prefetch next, or NULL to leave that to the caller */
} Stored;

/*
 * The words of each row from byte "at" on, for a multiple of four words.  Half as many bytes
 * are prefetched as are read.  Memory reaches its full speed only for prefetches that come in order
 * and evenly, so the barrier stops the compiler from gathering them into a burst.
 */
INLINE void
load_words(Stored from, size_t at, int count, Words *out)
{
	UNROLLED
	for (int j = 0; j < count; j += 4)
	{
		if (from.ahead != NULL)
		{
			COMPILER_BARRIER();
			prefetch_on(from.ahead, 2 * sizeof(Words));
		}
		transpose(from.block + at + 4 * j, from.stride, out + j);
	}
}

INLINE Floats
load_halves(Stored from, size_t at)
{
	return gather_halves(from.block + at, from.stride);
}

/* In each byte, the "bits" bits at bit "from", moved to bit "to". */
INLINE Words
field(Words bytes, int from, int bits, int to)
{
	return (from > to ? bytes >> (from - to) : bytes << (to - from)) &
		   EACH_BYTE(((1u << bits) - 1) << to);
}

INLINE Floats
unsigned_bits(Words words, int from, int bits)
{
	return __builtin_convertvector((SignedWords) (words >> from & ((1u << bits) - 1)), Floats);
}

INLINE Floats
signed_bits(Words words, int from, int bits)
{
	return __builtin_convertvector((SignedWords) (words << (32 - from - bits)) >> (32 - bits),
								   Floats);
}

/* Division by a power of two is exact. */
INLINE Floats
lowered(Format format, Floats scale)
{
	return scale * (1.0f / (float) (1 << lift(format)));
}

/* Sixteen bytes that hold weights i and i + 16. */
INLINE void
unpack_nibbles(Stored from, size_t at, int to, Words out[WORDS])
{
	Words nibbles[4];

	load_words(from, at, 4, nibbles);
	UNROLLED
	for (int j = 0; j < WORDS; j++)
		out[j] = field(nibbles[j % 4], j / 4 * 4, 4, to);
}

/* A multiplication spreads four bits, one to each byte. */
INLINE void
add_fifth_bits(Format format, Words high, Lanes *out)
{
	int to = lift(format) + 4;

	UNROLLED
	for (int j = 0; j < WORDS; j++)
		out->words[j] |= (high >> 4 * j & 15) * (0x00204081u << to) & EACH_BYTE(1u << to);
}

INLINE void
unpack_iq4_nibbles(Stored from, size_t at, Lanes *out)
{
	Words nibbles[WORDS];

	unpack_nibbles(from, at, 0, nibbles);
	UNROLLED
	for (int j = 0; j < WORDS; j++)
		set_signed(out, j, look_up(iq4_values, nibbles[j]));
}

/* Where "bits" bits of each of 256 weights lie: in planes of "width" bytes, from byte "at" on. */
typedef struct Planes
{
	size_t at;
	int bits;
	int width;
} Planes;

/* High planes are always 32 bytes wide. */
#define HIGH_PLANES(Block, bits) ((Planes){offsetof(Block, high), bits, BLOCK_SIZE})
#define NO_PLANES ((Planes){0})

/*
 * A run of 32 bytes has a layer of bits for each of several blocks, which are neighbours unless
 * the plane has runs abreast.  Four words of a run are transposed, and handed out to them all.
 */
INLINE void
unpack_planes(Format format, Stored from, Planes low, Planes high, Lanes out[8])
{
	const int abreast = low.width / BLOCK_SIZE;
	const int layers = 8 / low.bits;

	UNROLLED
	for (int j = 0; j < WORDS; j += 4)
	{
		Words highs[4] = {0};

		UNROLLED
		for (int run = 0; run < 8 / layers; run++)
		{
			const int first = run / abreast * abreast * layers + run % abreast;
			Words lows[4];

			if (high.bits > 0 && first * high.bits % 8 == 0)
				load_words(from, high.at + first * high.bits / 8 * high.width + 4 * j, 4, highs);
			load_words(from, low.at + run * BLOCK_SIZE + 4 * j, 4, lows);
			UNROLLED
			for (int i = 0; i < 4 * layers; i++)
			{
				const int word = i / layers;
				const int layer = i % layers;
				const int block = first + layer * abreast;

				out[block].words[j + word] =
					field(lows[word], layer * low.bits, low.bits, lift(format)) |
					field(highs[word], block * high.bits % 8, high.bits, lift(format) + low.bits);
			}
		}
	}
}

INLINE void
unpack_q8_0(Format format, Stored from, Lanes *out)
{
	Words bytes[WORDS];

	load_words(from, offsetof(BlockQ8_0, q), WORDS, bytes);
	UNROLLED
	for (int j = 0; j < WORDS; j++)
		set_signed(out, j, bytes[j]);
	out->scales[0] = lowered(format, load_halves(from, offsetof(BlockQ8_0, scale)));
}

INLINE void
unpack_q4_0(Format format, Stored from, Lanes *out)
{
	unpack_nibbles(from, offsetof(BlockQ4_0, q), lift(format), out->words);
	out->scales[0] = lowered(format, load_halves(from, offsetof(BlockQ4_0, scale)));
}

INLINE void
unpack_q4_1(Format format, Stored from, Lanes *out)
{
	Words head[4];

	load_words(from, 0, 4, head);
	unpack_nibbles(from, offsetof(BlockQ4_1, q), lift(format), out->words);
	out->scales[0] = lowered(format, widen_halves(head[0] & 0xffff));
	out->offsets[0] = widen_halves(head[0] >> 16);
}

INLINE void
unpack_q5_0(Format format, Stored from, Lanes *out)
{
	Words head[4];

	load_words(from, 0, 4, head);
	unpack_nibbles(from, offsetof(BlockQ5_0, low), lift(format), out->words);
	add_fifth_bits(format, head[0] >> 16 | head[1] << 16, out);
	out->scales[0] = lowered(format, widen_halves(head[0] & 0xffff));
}

INLINE void
unpack_q5_1(Format format, Stored from, Lanes *out)
{
	Words head[4];

	load_words(from, 0, 4, head);
	unpack_nibbles(from, offsetof(BlockQ5_1, low), lift(format), out->words);
	add_fifth_bits(format, head[1], out);
	out->scales[0] = lowered(format, widen_halves(head[0] & 0xffff));
	out->offsets[0] = widen_halves(head[0] >> 16);
}

INLINE void
unpack_iq4_nl(Format format, Stored from, Lanes *out)
{
	unpack_iq4_nibbles(from, offsetof(BlockIQ4_NL, q), out);
	out->scales[0] = lowered(format, load_halves(from, offsetof(BlockIQ4_NL, scale)));
}

INLINE void
unpack_q2_k(Format format, Stored from, Lanes out[8])
{
	Floats scale = lowered(format, load_halves(from, offsetof(BlockQ2_K, scale)));
	Floats min_scale = -load_halves(from, offsetof(BlockQ2_K, min_scale));
	Words groups[4];

	load_words(from, offsetof(BlockQ2_K, groups), 4, groups);
	UNROLLED
	for (int g = 0; g < 16; g++)
	{
		out[g / 2].scales[g % 2] = scale * unsigned_bits(groups[g / 4], g % 4 * 8, 4);
		out[g / 2].offsets[g % 2] = min_scale * unsigned_bits(groups[g / 4], g % 4 * 8 + 4, 4);
	}
	unpack_planes(format, from, (Planes){offsetof(BlockQ2_K, q), 2, 32}, NO_PLANES, out);
}

/* Flipping the top one of six bits makes s - 32 a signed field. */
INLINE void
unpack_q3_k(Format format, Stored from, Lanes out[8])
{
	Floats scale = lowered(format, load_halves(from, offsetof(BlockQ3_K, scale)));
	Words tail[4]; /* begins a word early, so as to end inside the block */

	load_words(from, offsetof(BlockQ3_K, groups_low) - 4, 4, tail);
	UNROLLED
	for (int g = 0; g < 16; g++)
	{
		Words four = field(tail[1 + g / 4 % 2], g / 8 * 4, 4, 0) | field(tail[3], g / 4 * 2, 2, 4);

		out[g / 2].scales[g % 2] = scale * signed_bits(four ^ EACH_BYTE(32), g % 4 * 8, 6);
	}
	unpack_planes(format, from, (Planes){offsetof(BlockQ3_K, low), 2, 32},
				  HIGH_PLANES(BlockQ3_K, 1), out);
}

INLINE void
unpack_q4_k_head(Format format, Stored from, Lanes out[8])
{
	Words head[4];
	Floats scale, min_scale;

	load_words(from, 0, 4, head);
	scale = lowered(format, widen_halves(head[0] & 0xffff));
	min_scale = -widen_halves(head[0] >> 16);
	UNROLLED
	for (int g = 0; g < 8; g++)
	{
		Words scales = g < 4 ? head[1] : field(head[3], 0, 4, 0) | field(head[1], 6, 2, 4);
		Words mins = g < 4 ? head[2] : field(head[3], 4, 4, 0) | field(head[2], 6, 2, 4);

		out[g].scales[0] = scale * unsigned_bits(scales, g % 4 * 8, 6);
		out[g].offsets[0] = min_scale * unsigned_bits(mins, g % 4 * 8, 6);
	}
}

INLINE void
unpack_q4_k(Format format, Stored from, Lanes out[8])
{
	unpack_q4_k_head(format, from, out);
	unpack_planes(format, from, (Planes){offsetof(BlockQ4_K, q), 4, 32}, NO_PLANES, out);
}

INLINE void
unpack_q5_k(Format format, Stored from, Lanes out[8])
{
	unpack_q4_k_head(format, from, out);
	unpack_planes(format, from, (Planes){offsetof(BlockQ5_K, low), 4, 32},
				  HIGH_PLANES(BlockQ5_K, 1), out);
}

INLINE void
unpack_q6_k(Format format, Stored from, Lanes out[8])
{
	Floats scale = lowered(format, load_halves(from, offsetof(BlockQ6_K, scale)));
	Words groups[4];

	load_words(from, offsetof(BlockQ6_K, groups), 4, groups);
	UNROLLED
	for (int g = 0; g < 16; g++)
		out[g / 2].scales[g % 2] = scale * signed_bits(groups[g / 4], g % 4 * 8, 8);
	unpack_planes(format, from, (Planes){offsetof(BlockQ6_K, low), 4, 64},
				  HIGH_PLANES(BlockQ6_K, 2), out);
}

INLINE void
unpack_iq4_xs(Format format, Stored from, Lanes out[8])
{
	Words head[4];
	Floats scale;

	load_words(from, 0, 4, head);
	scale = lowered(format, widen_halves(head[0] & 0xffff));
	UNROLLED
	for (int g = 0; g < 8; g++)
	{
		Words biased = (head[1] >> 4 * g & 15) | (head[0] >> (12 + 2 * g) & 48);

		out[g].scales[0] = scale * (unsigned_bits(biased, 0, 6) - 32);
		unpack_iq4_nibbles(from, offsetof(BlockIQ4_XS, q) + 16 * g, &out[g]);
	}
}
