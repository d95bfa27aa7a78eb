/*
 * formats.h
 *		The quantized types that have vector products.
 */
#include "kernels/simd/unpack.h"

#define MAX_BLOCKS 8

/* clang-format off */
#define FOR_EACH_FORMAT(X) \
	/* blocks, groups, bits, has_offsets */ \
	X(Q4_0,   q4_0,   1, 1, 4, false) \
	X(Q4_1,   q4_1,   1, 1, 4, true) \
	X(Q5_0,   q5_0,   1, 1, 5, false) \
	X(Q5_1,   q5_1,   1, 1, 5, true) \
	X(Q8_0,   q8_0,   1, 1, 8, false) \
	X(Q2_K,   q2_k,   8, 2, 2, true) \
	X(Q3_K,   q3_k,   8, 2, 3, false) \
	X(Q4_K,   q4_k,   8, 1, 4, true) \
	X(Q5_K,   q5_k,   8, 1, 5, true) \
	X(Q6_K,   q6_k,   8, 2, 6, false) \
	X(IQ4_NL, iq4_nl, 1, 1, 8, false) \
	X(IQ4_XS, iq4_xs, 8, 1, 8, false)
/* clang-format on */

INLINE void
unpack(Format format, Stored from, Lanes *out)
{
#define UNPACK(TYPE, name, ...) \
	if (format.type == TENSOR_##TYPE) \
		unpack_##name(format, from, out);
	FOR_EACH_FORMAT(UNPACK)
}
