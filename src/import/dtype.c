/*
 * dtype.c
 *		The types of the numbers in a safetensors file.
 */
#include "import/dtype.h"

#include <math.h>

#include "import/quantize.h"

static void
widen_f32(const void *from, float *to, size_t count)
{
	widen_weights(TENSOR_F32, from, to, count);
}

static void
widen_f16(const void *from, float *to, size_t count)
{
	widen_weights(TENSOR_F16, from, to, count);
}

static void
widen_bf16(const void *from, float *to, size_t count)
{
	widen_weights(TENSOR_BF16, from, to, count);
}

/* Shifted, its bits are those of a half that is 256 times smaller.  It has no infinity. */
static void
widen_e4m3(const void *from, float *to, size_t count)
{
	const uint8_t *bytes = from;

	for (size_t i = 0; i < count; i++)
	{
		int magnitude = bytes[i] & 0x7f;
		Half half = (Half) ((bytes[i] & 0x80) << 8 | magnitude << 7);

		to[i] = magnitude == 0x7f ? NAN : 256 * half_to_float(half);
	}
}

const Dtype *
dtype_named(Slice name)
{
	static const Dtype dtypes[] = {
		{"F32", .bytes = 4, .widen = widen_f32},
		{"F16", .bytes = 2, .widen = widen_f16},
		{"BF16", .bytes = 2, .widen = widen_bf16},
		{"F8_E4M3", .bytes = 1, .widen = widen_e4m3, .is_scaled = true},
		/* Checkpoints keep masks and lists of positions in these. */
		{"BOOL", .bytes = 1},
		{"U8", .bytes = 1},
		{"I64", .bytes = 8},
	};

	for (size_t i = 0; i < COUNT_OF(dtypes); i++)
		if (slice_is(name, dtypes[i].name))
			return &dtypes[i];
	return NULL;
}
