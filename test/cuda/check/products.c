/*
 * products.c
 *		Every type of weights through every product kernel, against the reference's product.
 */
#include <math.h>

#include "model/cuda/repack.h"
#include "test/cuda/check/check.h"

#define ROWS 70 /* past a whole tile of every kernel */
#define REFERENCE_ROWS ROUND_UP(ROWS, PANEL_ROWS)

typedef struct Case
{
	int ntokens;
	int columns; /* rounded up to the type's blocks */
	int multiprocessors;
} Case;

/* The long ones take several rounds of each kernel, and end in a part of one. */
static const Case cases[] = {{1, 2336, 1}, {3, 96, 1},	   {4, 256, 1},	 {5, 608, 1000},
							 {8, 32, 1},   {37, 96, 1000}, {19, 608, 1}, {70, 32, 1}};

typedef struct Bench
{
	Checker *checker;
	GpuMemory memory;
	Matrix matrix;
	int ntokens;
	float *floats;
	ActivationBlock *blocks;
} Bench;

/* Exactly as large as it should be, so that a step past its end is caught. */
static void *
to_device(Bench *bench, Mirror mirror, size_t bytes)
{
	gpu_upload(bench->checker->gpu, mirror.device, mirror.host, bytes);
	return mirror.device;
}

/* Blocks of very different sizes, one of them zero and one at the integers' limits. */
static void
make_tokens(Bench *bench, size_t stride)
{
	uint64_t seed = bench->ntokens;

	for (size_t token = 0; token < (size_t) bench->ntokens; token++)
	{
		float *x = bench->floats + token * stride;

		for (int i = 0; i < bench->matrix.columns; i++)
		{
			int kind = (int) (i / BLOCK_SIZE + token) % 7;

			x[i] = kind == 5 ? 0 : kind == 6 ? -3 : ldexpf(synthetic_float(&seed), 2 * kind - 4);
		}
		bench->checker->reference.quantize(x, (int) stride,
										   (char *) (bench->blocks + token * stride / BLOCK_SIZE),
										   sizeof(ActivationBlock));
	}
}

static DeviceInput
upload_tokens(Bench *bench, size_t stride)
{
	size_t count = bench->ntokens * stride;
	Mirror floats = memory_mirror(&bench->memory, count, sizeof(float));
	Mirror q = memory_mirror(&bench->memory, count, 1);
	Mirror terms = memory_mirror(&bench->memory, count / BLOCK_SIZE, 4 * sizeof(float));

	if (terms.device == NULL)
		return (DeviceInput){0};
	memcpy(floats.host, bench->floats, count * sizeof(float));
	for (size_t i = 0; i < count / BLOCK_SIZE; i++)
	{
		const ActivationBlock *block = &bench->blocks[i];
		float four[] = {block->scale, block->total, block->half_totals[0], block->half_totals[1]};

		memcpy((char *) q.host + i * BLOCK_SIZE, block->q, BLOCK_SIZE);
		memcpy((float *) terms.host + 4 * i, four, sizeof four);
	}
	return (DeviceInput){to_device(bench, floats, count * sizeof(float)),
						 to_device(bench, q, count), to_device(bench, terms, count / 2),
						 (int64_t) stride};
}

static DeviceMatrix
upload_matrix(Bench *bench)
{
	Matrix matrix = bench->matrix;
	DeviceMatrix form;
	Mirror rows;

	matrix.rows = ROWS;
	form = repack_describe(&matrix);
	rows = memory_mirror(&bench->memory, ROWS, form.row_bytes);
	for (int row = 0; rows.host != NULL && row < ROWS; row++)
		repack_row(&matrix, &form, row, (char *) rows.host + (size_t) row * form.row_bytes);
	form.data = to_device(bench, rows, (size_t) ROWS * form.row_bytes);
	return form;
}

static bool
compare(const Bench *bench, size_t stride, const float *found)
{
	const Matrix *matrix = &bench->matrix;

	for (size_t token = 0; token < (size_t) bench->ntokens; token++)
		for (int first = 0; first < ROWS; first += PANEL_ROWS)
		{
			const char *weights = matrix->data + first * matrix->row_bytes;
			Activations x = {
				.tokens = 1,
				.columns = matrix->columns,
				.floats = bench->floats + token * stride,
				.blocks = (const char *) (bench->blocks + token * stride / BLOCK_SIZE),
				.block_stride = sizeof(ActivationBlock),
			};
			PanelRow expected;

			bench->checker->reference.product[matrix->type](
				&(Panel){matrix->type, weights, matrix->row_bytes, weights}, &x, &expected);
			for (int row = first; row < MIN_OF(first + PANEL_ROWS, ROWS); row++)
				if (float_to_bits(found[token * ROWS + row]) !=
					float_to_bits(expected[row - first]))
					return infer_fail(&bench->checker->err, INFER_ERR_DEVICE_FAULT,
									  "token %zu of %d, row %d: %.9g, not %.9g", token,
									  bench->ntokens, row, found[token * ROWS + row],
									  expected[row - first]);
		}
	return true;
}

static bool
multiply(Bench *bench)
{
	Gpu *gpu = bench->checker->gpu;
	size_t stride = ROUND_UP(bench->matrix.columns, COLUMN_UNIT);
	size_t nresults = (size_t) bench->ntokens * ROWS;
	Mirror results = memory_mirror(&bench->memory, nresults, sizeof(float));
	DeviceMatrix matrix = upload_matrix(bench);
	DeviceInput input;
	Queue queue;

	queue_init(&queue, &bench->memory, 1);
	bench->floats = memory_plain(&bench->memory, bench->ntokens * stride, sizeof(float));
	bench->blocks =
		memory_plain(&bench->memory, bench->ntokens * stride / BLOCK_SIZE, sizeof(ActivationBlock));
	if (!gpu_finish(gpu, &bench->checker->err))
		return false;
	make_tokens(bench, stride);
	input = upload_tokens(bench, stride);
	cuda_multiply(&queue, &input, bench->ntokens,
				  (Products){&matrix, &(DeviceRows){results.device, ROWS}, .count = 1});
	queue_send(&queue, false);
	gpu_download(gpu, results.host, results.device, nresults * sizeof(float));
	return gpu_finish(gpu, &bench->checker->err) && compare(bench, stride, results.host);
}

/* The kernel goes by the number of processors, so the case says how many there seem to be. */
static bool
check_case(Checker *checker, TensorType type, const Case *test)
{
	int columns = ROUND_UP(test->columns, tensor_type_info(type)->block_weights);
	int multiprocessors = checker->gpu->multiprocessors;
	SyntheticShape shape = {"llama", 0, columns, .vocabulary = REFERENCE_ROWS, .finer_type = type};
	Bench bench = {.checker = checker, .memory.gpu = checker->gpu, .ntokens = test->ntokens};
	Model model;
	bool passed = synthetic_model(&model, &shape, &checker->err);

	bench.matrix = model.head;
	checker->gpu->multiprocessors = test->multiprocessors;
	passed = passed && multiply(&bench);
	checker->gpu->multiprocessors = multiprocessors;
	memory_free(&bench.memory);
	model_free(&model);
	return passed;
}

void
check_products(Checker *checker)
{
	for (TensorType type = 0; type < TENSOR_TYPE_LIMIT; type++)
	{
		bool passed = true;

		if (!kernels_support(type))
			continue;
		for (size_t i = 0; passed && i < COUNT_OF(cases); i++)
			passed = check_case(checker, type, &cases[i]);
		report(checker, passed, "products of %s", tensor_type_info(type)->name);
	}
}
