/*
 * test_reference.c
 *		The reference kernels against libm, double precision and the gguf package.
 */
#include <float.h>
#include <math.h>

#include "kernels/portable_math.h"
#include "kernels/ref/scalar.h"
#include "test/unit/random_model.h"

#define COLUMNS 512
#define HEAD 64
#define TILES 3

#define assert_close(got, expected, tolerance) \
	do \
	{ \
		if (!(fabs((double) (got) - (expected)) <= (tolerance))) \
			fail_msg("%s is %.17g, not %.17g", #got, (double) (got), (double) (expected)); \
	} while (0)

static Kernels
reference(void)
{
	Kernels kernels;

	kernels_select(&kernels, "scalar");
	return kernels;
}

static double
number(const Json *value)
{
	double x = 0;

	assert_true(json_to_double(value, &x));
	return x;
}

static void
weights_mean_what_the_gguf_package_says(void **state)
{
	Arena arena = {0};
	const Json *cases = read_json_file("test/fixtures/dequantize.json", &arena);
	bool tested[TENSOR_TYPE_LIMIT] = {[TENSOR_F32] = true};

	for (const Json *sample = cases->items; sample < cases->items + cases->count; sample++)
	{
		const Json *stored = json_get(sample, "stored");
		const Json *expected = json_get(sample, "floats");
		TensorType type = (int) number(json_get(sample, "type"));
		_Alignas(Half) uint8_t bytes[COLUMNS];
		float floats[COLUMNS];

		for (size_t i = 0; i < stored->count; i++)
			bytes[i] = (uint8_t) number(&stored->items[i]);
		kernels_dequantize(type, (char *) bytes, (int) expected->count, floats);
		for (size_t i = 0; i < expected->count; i++)
			assert_close(floats[i], number(&expected->items[i]), 0);
		tested[type] = true;
	}
	for (TensorType type = 0; type < TENSOR_TYPE_LIMIT; type++)
		assert_int_equal(tested[type], kernels_support(type));
	arena_free(&arena);
}

static void
halves_round_to_nearest_even(void **state)
{
	for (Half half = 0; half < 0x7bff; half++)
	{
		float low = half_to_float(half);
		float middle = (low + half_to_float(half + 1)) / 2;

		assert_close(
			low, half < 0x400 ? ldexp(half, -24) : ldexp(1024 + half % 1024, half / 1024 - 25), 0);
		assert_int_equal(float_to_half(-low), half | 0x8000);
		assert_int_equal(float_to_half(nextafterf(middle, 0)), half);
		assert_int_equal(float_to_half(middle), half + half % 2);
		assert_int_equal(float_to_half(nextafterf(middle, INFINITY)), half + 1);
	}
	assert_true(isinf(half_to_float(float_to_half(65520))));
	assert_true(isnan(half_to_float(float_to_half(NAN))));
}

static void
functions_follow_libm(void **state)
{
	uint64_t seed = 1;

	for (int i = 0; i < 100000; i++)
	{
		float x = random_float(&seed) * 60;
		float positive = exp2f(i % 2 ? x : x / 1000);
		double turns = x * 1000.1;
		double angle = 2 * M_PI * (turns - floor(turns));
		double power = exp2((double) x);
		double logarithm = log2((double) positive);
		double sine, cosine;

		assert_close(scalar_exp2(x), power, power * 3e-7);
		assert_close(scalar_log2(positive), logarithm, fabs(logarithm) * 2e-6);
		assert_close(portable_exp2(x), power, power * 1e-15);
		assert_close(portable_log2(positive), logarithm, fabs(logarithm) * 1e-15);
		portable_sincos(turns, &sine, &cosine);
		assert_close(sine, sin(angle), 2e-15);
		assert_close(cosine, cos(angle), 2e-15);
	}
}

static void
activations_follow_libm(void **state)
{
	Kernels kernels = reference();

	for (int i = -20000; i <= 20000; i++)
	{
		float x = (float) i / (i % 2 ? 2000.0f : 20.0f);
		double inner = sqrt(2 / M_PI) * (x + 0.044715 * x * x * x);
		double expected[ACTIVATIONS] = {
			[ACTIVATION_SILU] = x / (1 + exp(-(double) x)),
			[ACTIVATION_GELU_TANH] = x * (1 + tanh(inner)) / 2,
			[ACTIVATION_GELU] = x * erfc(-x / M_SQRT2) / 2,
		};
		float y[BLOCK_SIZE] = {0};

		for (int kind = 0; kind < ACTIVATIONS; kind++)
		{
			y[0] = x;
			kernels.activate[kind](y, NULL, BLOCK_SIZE);
			assert_close(y[0], expected[kind], 2e-6);
		}
		y[0] = x;
		kernels.soft_cap(y, 30, BLOCK_SIZE);
		assert_close(y[0], 30 * tanh(x / 30.0), 1e-5);
	}
}

/* Rounding an activation errs by at most half of its block's scale. */
static void
check_product(TensorType type)
{
	static _Alignas(float) char weights[sizeof(float) * PANEL_ROWS * COLUMNS];
	Kernels kernels = reference();
	size_t row_bytes = tensor_row_bytes(type, COLUMNS);
	ActivationBlock blocks[COLUMNS / BLOCK_SIZE];
	float x[COLUMNS];
	float w[COLUMNS];
	PanelRow out;
	uint64_t seed = 1;

	random_weights(&seed, type, (size_t) PANEL_ROWS * COLUMNS, 1, weights);
	random_weights(&seed, TENSOR_F32, COLUMNS, 10, x);
	kernels.quantize(x, COLUMNS, (char *) blocks, sizeof *blocks);
	for (int i = 0; i < COLUMNS && !tensor_type_is_float(type); i++)
	{
		const ActivationBlock *block = &blocks[i / BLOCK_SIZE];
		float rounded = block->scale * (float) block->q[i % BLOCK_SIZE];

		assert_close(rounded, x[i], 10.0 / 127 / 2);
		x[i] = rounded;
	}
	kernels.product[type](&(Panel){type, weights, row_bytes, weights},
						  &(Activations){1, COLUMNS, x, 0, (char *) blocks, sizeof *blocks, 0},
						  &out);
	for (int row = 0; row < PANEL_ROWS; row++)
	{
		double sum = 0;

		kernels_dequantize(type, weights + row * row_bytes, COLUMNS, w);
		for (int i = 0; i < COLUMNS; i++)
			sum += (double) w[i] * x[i];
		assert_close(out[row], sum, 2e-4);
	}
}

static void
products_follow_double_precision(void **state)
{
	for (TensorType type = 0; type < TENSOR_TYPE_LIMIT; type++)
		if (kernels_support(type))
			check_product(type);
}

static void
tiles_merge_to_one_softmax(void **state)
{
	Kernels kernels = reference();
	Softmax softmax = {.exponent = -INFINITY};
	float query[HEAD];
	float output[HEAD] = {0};
	double expected[HEAD] = {0};
	double total = 0;
	uint64_t seed = 1;

	random_weights(&seed, TENSOR_F32, HEAD, 1, query);
	for (int tile = 0; tile < TILES; tile++)
	{
		float keys[HEAD][TILE_KEYS];
		float values[HEAD / BLOCK_SIZE][TILE_KEYS][BLOCK_SIZE];
		int nvisible = tile == TILES - 1 ? 7 : TILE_KEYS;

		random_weights(&seed, TENSOR_F32, (size_t) HEAD * TILE_KEYS, tile == 1 ? 2 : 1, keys);
		random_weights(&seed, TENSOR_F32, (size_t) HEAD * TILE_KEYS, 1, values);
		softmax.visible = UINT32_MAX >> (TILE_KEYS - nvisible);
		kernels.attend(&(Attention){1, HEAD, query, output, &softmax, (float *) keys,
									(float *) values, NULL, 0});
		for (int key = 0; key < nvisible; key++)
		{
			double score = 0;

			for (int i = 0; i < HEAD; i++)
				score += (double) query[i] * keys[i][key];
			total += exp2(score);
			for (int i = 0; i < HEAD; i++)
				expected[i] += exp2(score) * values[i / BLOCK_SIZE][key][i % BLOCK_SIZE];
		}
	}
	for (int i = 0; i < HEAD; i++)
		assert_close(output[i] / kernels_sum_lanes(softmax.sums), expected[i] / total, 2e-6);
}

/* A position may be clipped by one step at the short end of the range. */
static void
check_kv_round_trip(KvType type, KvSide side, double step)
{
	Kernels kernels = reference();
	Half block[KV_BLOCK_FLOATS];
	Half stored[TILE_KEYS][KV_BLOCK_DIMENSIONS];
	float widened[KV_BLOCK_FLOATS];
	uint64_t seed = 1;

	for (int slot = 0; slot < TILE_KEYS; slot++)
	{
		random_weights(&seed, TENSOR_F16, KV_BLOCK_DIMENSIONS, (float) slot, stored[slot]);
		kv_types[type].store((char *) block, side, slot, stored[slot]);
	}
	kernels.widen[type]((char *) block, 1, side, widened);
	for (int slot = 0; slot < TILE_KEYS; slot++)
		for (int i = 0; i < KV_BLOCK_DIMENSIONS; i++)
			assert_close(widened[side == KV_KEYS ? i * TILE_KEYS + slot : slot * TILE_KEYS + i],
						 half_to_float(stored[slot][i]), 1.1 * step * slot);
}

static void
the_cache_returns_what_was_stored(void **state)
{
	for (KvSide side = KV_KEYS; side <= KV_VALUES; side++)
	{
		check_kv_round_trip(KV_F16, side, 0);
		check_kv_round_trip(KV_Q8_0, side, 1.0 / 128);
		check_kv_round_trip(KV_Q4_0, side, 1.0 / 8);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(weights_mean_what_the_gguf_package_says),
		cmocka_unit_test(halves_round_to_nearest_even),
		cmocka_unit_test(functions_follow_libm),
		cmocka_unit_test(activations_follow_libm),
		cmocka_unit_test(products_follow_double_precision),
		cmocka_unit_test(tiles_merge_to_one_softmax),
		cmocka_unit_test(the_cache_returns_what_was_stored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
