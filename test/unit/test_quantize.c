/*
 * test_quantize.c
 *		The quantizers against the gguf package's bytes.
 */
#include <fcntl.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "import/folder.h"
#include "import/quantize.h"

#define MAX_WEIGHTS 128

static const TensorType types[] = {TENSOR_F32, TENSOR_F16, TENSOR_Q8_0, TENSOR_Q4_0};

static size_t
read_bytes(const Json *sample, TensorType type, void *out)
{
	Slice hex = json_get(sample, tensor_type_info(type)->name)->text;

	assert_in_range(hex.len / 2, 1, MAX_WEIGHTS * sizeof(float));
	for (size_t i = 0; i < hex.len / 2; i++)
		((uint8_t *) out)[i] = strtoul((char[]){hex.data[2 * i], hex.data[2 * i + 1], 0}, NULL, 16);
	return hex.len / 2;
}

static void
equals_the_gguf_package(void **state)
{
	Folder root = {.name = ".", .fd = AT_FDCWD};
	const Json *fixture;
	const Json *cases;
	InferError err;

	assert_true(folder_read_json(&root, "test/fixtures/quantize.json", &fixture, &err));
	assert_non_null(cases = json_get(fixture, "cases"));
	assert_true(cases->count > 0);
	for (const Json *sample = cases->items; sample < cases->items + cases->count; sample++)
	{
		float weights[MAX_WEIGHTS];
		size_t count = read_bytes(sample, TENSOR_F32, weights) / sizeof(float);

		for (size_t i = 0; i < COUNT_OF(types); i++)
		{
			_Alignas(float) char expected[sizeof weights];
			_Alignas(float) char got[sizeof weights];

			assert_true(quantize_weights(types[i], weights, got, count));
			if (memcmp(got, expected, read_bytes(sample, types[i], expected)) != 0)
				fail_msg("%s differs for %s", tensor_type_info(types[i])->name,
						 json_get(sample, "name")->text.data);
		}
	}
	arena_free(&root.arena);
}

static bool
accepts(TensorType type, float weight)
{
	float weights[64] = {1, [17] = weight, [18] = 2};
	float out[64];

	return quantize_weights(type, weights, out, COUNT_OF(weights));
}

static void
refuses_what_does_not_fit(void **state)
{
	for (size_t i = 0; i < COUNT_OF(types); i++)
	{
		assert_true(accepts(types[i], HALF_MAX));
		assert_false(accepts(types[i], NAN));
		assert_false(accepts(types[i], -INFINITY));
		assert_int_equal(accepts(types[i], 1e7f), types[i] == TENSOR_F32);
	}
}

/* Here the inverse of the scale would be infinite. */
static void
flushes_tiny_blocks(void **state)
{
	const float weights[32] = {1e-40f, -1e-41f};
	BlockQ8_0 eight;
	BlockQ4_0 four;

	assert_true(quantize_weights(TENSOR_Q8_0, weights, &eight, 32));
	assert_memory_equal(&eight, &(BlockQ8_0){0}, sizeof eight);
	assert_true(quantize_weights(TENSOR_Q4_0, weights, &four, 32));
	assert_int_equal(four.q[0], 0x88);
}

static void
widens_unaligned_weights(void **state)
{
	static const char bytes[] = "?\x80\x3f\x01\x80";
	float out[2];

	widen_weights(TENSOR_BF16, bytes + 1, out, 2);
	assert_true(out[0] == 1 && out[1] == -0x1p-133f);
	widen_weights(TENSOR_F16, bytes + 1, out, 2);
	assert_true(out[0] == 1.875f && out[1] == -0x1p-24f);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equals_the_gguf_package),
		cmocka_unit_test(refuses_what_does_not_fit),
		cmocka_unit_test(flushes_tiny_blocks),
		cmocka_unit_test(widens_unaligned_weights),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
