/*
 * test_kernels.c
 *		Every entry of the kernel table, at every level, against the reference, bit for bit.
 *
 * A case draws its inputs from a seed, so it sees the same ones at each level.  One test checks
 * that the cases cover the whole table, so a new entry cannot go untested.
 */
#include <math.h>

#include "base/alloc.h"
#include "test/kernels/levels.h"
#include "test/unit/random_model.h"
#include "wire/isa.h"

#define ROUNDS 40
#define MAX_FLOATS 1024
#define FEW_TOKENS 14
#define MAX_TOKENS 72 /* more than any level takes at once */
#define MAX_QUERIES 15
#define MAX_HEAD 96

typedef struct Trial
{
	const Kernels *kernels;
	int variant; /* which entry, if the table has an array of them */
	uint64_t seed;
	ByteBuffer result;
} Trial;

static void
record(Trial *trial, const void *data, size_t bytes)
{
	InferError err;

	assert_true(buffer_append(&trial->result, data, bytes, &err));
}

static int
some_blocks(Trial *trial, int most)
{
	return (1 + (int) random_below(&trial->seed, most / BLOCK_SIZE)) * BLOCK_SIZE;
}

/* Each block has its own magnitude, and some are all zeros, all extremes or full of ties. */
static void
fill(Trial *trial, float *x, int n, int max_exponent)
{
	for (int at = 0; at < n; at += BLOCK_SIZE)
	{
		size_t kind = random_below(&trial->seed, 10);
		float sign = at / BLOCK_SIZE % 2 ? -1 : 1;
		float size =
			ldexpf(1, max_exponent - (int) random_below(&trial->seed, kind == 0 ? 100 : 8));

		for (int i = at; i < MIN_OF(at + BLOCK_SIZE, n); i++)
		{
			float value = random_float(&trial->seed);

			value = kind == 1 ? 0 : kind == 2 ? sign : kind == 3 ? roundf(value * 4) / 4 : value;
			x[i] = value * size;
		}
	}
}

static void
try_quantize(Trial *trial)
{
	_Alignas(64) char blocks[MAX_FLOATS / BLOCK_SIZE][256];
	int n = some_blocks(trial, MAX_FLOATS);
	float x[MAX_FLOATS];

	fill(trial, x, n, 16);
	x[random_below(&trial->seed, n)] = random_below(&trial->seed, 2) ? NAN : -INFINITY;
	trial->kernels->quantize(x, n, blocks[0], sizeof blocks[0]);
	for (int i = 0; i < n / BLOCK_SIZE; i++)
		record(trial, blocks[i], sizeof(ActivationBlock));
}

/* The weights and blocks are on the heap, and no larger than they must be, for the sanitizer. */
static void
try_product(Trial *trial)
{
	static const int extreme_bytes[] = {0, 0x7f, 0x80, 0xff};
	static float floats[MAX_TOKENS][MAX_FLOATS];
	const Kernels *kernels = trial->kernels;
	TensorType type = trial->variant;
	bool is_batch = trial->seed % 10 == 0;
	int columns = ROUND_UP(some_blocks(trial, is_batch ? 2 * BLOCK_SIZE : MAX_FLOATS),
						   tensor_type_info(type)->block_weights);
	int fewer = (int) random_below(&trial->seed, FEW_TOKENS);
	int tokens = (is_batch ? MAX_TOKENS : FEW_TOKENS) - fewer;
	size_t row_bytes = tensor_row_bytes(type, columns);
	size_t stride = tokens * kernels->activation_bytes;
	InferError err;
	char *weights = infer_alloc(PANEL_ROWS, row_bytes, &err);
	char *blocks = infer_alloc(columns / BLOCK_SIZE, stride, &err);
	PanelRow out[MAX_TOKENS];

	random_weights(&trial->seed, type, (size_t) PANEL_ROWS * columns, 1, weights);
	/* The greatest sums that a row can have: a kernel that saturates shows here. */
	for (size_t row = 0; !tensor_type_is_float(type) && row < COUNT_OF(extreme_bytes); row++)
		random_blocks(&trial->seed, type, columns, 1, extreme_bytes[row],
					  weights + row * row_bytes);
	for (int t = 0; t < tokens; t++)
	{
		fill(trial, floats[t], columns, 8);
		kernels->quantize(floats[t], columns, blocks + t * kernels->activation_bytes, stride);
	}
	kernels->product[type](&(Panel){type, weights, row_bytes, weights},
						   &(Activations){tokens, columns, floats[0], MAX_FLOATS, blocks, stride,
										  kernels->activation_bytes},
						   out);
	record(trial, out, tokens * sizeof(PanelRow));
	infer_free(weights);
	infer_free(blocks);
}

/* Three random rows; the first is recorded after the call. */
typedef struct Operands
{
	int n;
	float x[MAX_FLOATS];
	float y[MAX_FLOATS];
	float z[MAX_FLOATS];
} Operands;

#define ROW_CASE(name, max_exponent, ...) \
	static void name(Trial *trial) \
	{ \
		const Kernels *kernels = trial->kernels; \
		Operands o = {.n = some_blocks(trial, MAX_FLOATS)}; \
		fill(trial, o.x, MAX_FLOATS, max_exponent); \
		fill(trial, o.y, MAX_FLOATS, max_exponent); \
		fill(trial, o.z, MAX_FLOATS, 0); \
		__VA_ARGS__; \
		record(trial, o.x, sizeof o.x); \
	}

static Weighting
some_weighting(const Operands *o)
{
	return (Weighting){.floor = o->y[0], .top = 32, .scale = fabsf(o->z[0]) * 8};
}

ROW_CASE(try_add, 8, kernels->add(o.x, o.y, o.n))
ROW_CASE(try_scale, 8, kernels->scale(o.x, o.z[0], o.n))
ROW_CASE(try_rms_norm, 12, kernels->rms_norm(o.y, o.z, o.n, o.n - 3, 1e-5f, o.x))
ROW_CASE(try_center, 12, kernels->center(o.y, o.n, o.n - 19, o.x))
ROW_CASE(try_activate, 8, kernels->activate[trial->variant](o.x, o.n % 64 ? o.y : NULL, o.n))
ROW_CASE(try_soft_cap, 10, kernels->soft_cap(o.x, 30, o.n))
ROW_CASE(try_rotate, 0,
		 kernels->rotate[trial->variant](o.x, o.y, o.z,
										 o.n - 2 * (int) random_below(&trial->seed, 16)))
ROW_CASE(try_narrow, 18, o.y[1] = NAN, kernels->narrow(o.y, o.n, (Half *) o.x))
ROW_CASE(try_argmax, 4, o.y[0] = NAN, o.x[0] = (float) kernels->argmax(o.y, o.n))
ROW_CASE(try_total_weight, 5, o.x[0] = kernels->total_weight(o.y, o.n, some_weighting(&o)))
ROW_CASE(try_keep_above, 4, o.x[0] = (float) kernels->keep_above(o.y, o.n - 32, o.y[0], o.x + 1))
ROW_CASE(try_perturb, 5, kernels->perturb(o.x, o.n, some_weighting(&o), trial->seed))

static void
try_widen(Trial *trial)
{
	const KvTypeInfo *type = &kv_types[trial->variant];
	KvSide side = random_below(&trial->seed, 2);
	_Alignas(Half) char blocks[2 * KV_BLOCK_FLOATS * sizeof(Half)];
	float out[2 * KV_BLOCK_FLOATS];

	for (int i = 0; i < 2 * TILE_KEYS; i++)
	{
		float x[KV_BLOCK_DIMENSIONS];
		Half halves[KV_BLOCK_DIMENSIONS];

		fill(trial, x, KV_BLOCK_DIMENSIONS, 10);
		trial->kernels->narrow(x, KV_BLOCK_DIMENSIONS, halves);
		type->store(blocks + i / TILE_KEYS * type->block_bytes, side, i % TILE_KEYS, halves);
	}
	trial->kernels->widen[trial->variant](blocks, 2, side, out);
	record(trial, out, sizeof out);
}

static void
try_attend(Trial *trial)
{
	float queries[MAX_QUERIES * MAX_HEAD];
	float outputs[MAX_QUERIES * MAX_HEAD] = {0};
	float keys[MAX_HEAD * TILE_KEYS];
	float values[MAX_HEAD * TILE_KEYS];
	Softmax softmax[MAX_QUERIES];
	int count = 1 + (int) random_below(&trial->seed, MAX_QUERIES);
	Attention attention = {count,	   some_blocks(trial, MAX_HEAD),
						   queries,	   outputs,
						   softmax,	   keys,
						   values,	   (char *) keys,
						   sizeof keys};

	fill(trial, queries, MAX_QUERIES * MAX_HEAD, 2);
	for (int i = 0; i < MAX_QUERIES; i++)
		softmax[i] = (Softmax){.exponent = -INFINITY};
	for (int tile = 0; tile < 3; tile++)
	{
		fill(trial, keys, MAX_HEAD * TILE_KEYS, (int) random_below(&trial->seed, 6));
		fill(trial, values, MAX_HEAD * TILE_KEYS, 4);
		for (int i = 0; i < count; i++)
			softmax[i].visible = UINT32_MAX >> random_below(&trial->seed, 32)
												   << random_below(&trial->seed, 8);
		trial->kernels->attend(&attention);
	}
	record(trial, outputs, sizeof outputs);
	for (int i = 0; i < count; i++)
		record(trial, softmax[i].sums, sizeof softmax[i].sums);
}

typedef void (*Entry)(void);

typedef struct Case
{
	const char *name;
	size_t offset;
	size_t bytes;
	void (*try)(Trial *trial);
} Case;

#define CASE(entry) \
	{ \
#entry, offsetof(Kernels, entry), sizeof((Kernels){0}.entry), try_##entry \
	}

static const Case cases[] = {
	CASE(quantize), CASE(product),		CASE(add),		  CASE(scale),
	CASE(rms_norm), CASE(center),		CASE(activate),	  CASE(soft_cap),
	CASE(rotate),	CASE(narrow),		CASE(widen),	  CASE(attend),
	CASE(argmax),	CASE(total_weight), CASE(keep_above), CASE(perturb),
};

static void
cases_cover_the_table(void **state)
{
	size_t next = offsetof(Kernels, quantize);

	for (size_t i = 0; i < COUNT_OF(cases); next += cases[i++].bytes)
		assert_int_equal(cases[i].offset, next);
	assert_int_equal(next, sizeof(Kernels));
}

static void
compare_entry(const Kernels *levels, int nlevels, const Case *entry, int variant)
{
	for (uint64_t seed = 0; seed < ROUNDS; seed++)
	{
		Trial reference = {&levels[0], variant, seed, {0}};

		entry->try(&reference);
		assert_true(reference.result.len > 0);
		for (int level = 1; level < nlevels; level++)
		{
			Trial trial = {&levels[level], variant, seed, {0}};

			entry->try(&trial);
			if (!slice_equal(buffer_slice(&trial.result), buffer_slice(&reference.result)))
				fail_msg("%s[%d] differs at level %s with seed %d", entry->name, variant,
						 levels[level].name, (int) seed);
			buffer_free(&trial.result);
		}
		buffer_free(&reference.result);
	}
}

static void
levels_equal_the_reference(void **state)
{
	Kernels levels[MAX_LEVELS];
	int nlevels = available_levels(levels);

	if (nlevels == 1)
		skip();
	for (const Case *entry = cases; entry < cases + COUNT_OF(cases); entry++)
		for (size_t variant = 0; variant < entry->bytes / sizeof(Entry); variant++)
		{
			Entry function;

			memcpy(&function, (char *) levels + entry->offset + variant * sizeof(Entry),
				   sizeof(Entry));
			if (function != NULL)
				compare_entry(levels, nlevels, entry, (int) variant);
		}
}

static void
the_level_can_be_capped(void **state)
{
	const char *best = NULL;
	Kernels kernels;

	for (const KernelLevel *level = kernel_levels; level->name != NULL; level++)
	{
		best = level->runs_here() ? level->name : best;
		assert_true(kernels_select(&kernels, level->name));
		assert_string_equal(kernels.name, best);
	}
	assert_true(kernels_select(&kernels, "auto"));
	assert_string_equal(kernels.name, best);
	assert_false(kernels_select(&kernels, "mmx"));
}

static bool
never(void)
{
	return false;
}

static void
must_not_install(Kernels *kernels)
{
	fail_msg("%s", "a level that the CPU lacks was installed");
}

/* As on a CPU that has AVX-512 but no AVX-VNNI. */
static void
a_missing_level_is_passed_over(void **state)
{
	KernelLevel levels[] = {
		kernel_levels[0], {"missing", never, {must_not_install}}, kernel_levels[0], {0}};
	Kernels kernels;

	levels[2].name = "last";
	assert_true(kernels_select_among(levels, &kernels, "auto"));
	assert_string_equal(kernels.name, "last");
	assert_true(kernels_select_among(levels, &kernels, "missing"));
	assert_string_equal(kernels.name, "scalar");
}

static void
the_setting_names_every_level(void **state)
{
	const KernelLevel *level = kernel_levels;

#define EXPECT_NEXT(isa) assert_string_equal(level++->name, #isa);
	FOR_EACH_ISA(EXPECT_NEXT)
	assert_true(level->name == NULL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cases_cover_the_table),
		cmocka_unit_test(levels_equal_the_reference),
		cmocka_unit_test(the_level_can_be_capped),
		cmocka_unit_test(a_missing_level_is_passed_over),
		cmocka_unit_test(the_setting_names_every_level),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
