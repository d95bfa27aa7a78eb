/*
 * row_reader.c
 *		A planned tensor's rows as floats, in the order and with the values that GGUF gives them.
 *
 * It holds a batch of rows at a time, so memory does not grow with the model.
 */
#include "import/row_reader.h"

#define BATCH_WEIGHTS ((uint64_t) 128 * 1024)
/* A batch of a transposed tensor takes a read for each column. */
#define TRANSPOSED_BATCH_ROWS 512

bool
row_reader_start(RowReader *reader, const PlannedTensor *tensor, InferError *err)
{
	const Safetensor *scales = tensor->scales;

	reader->tensor = tensor;
	reader->first = reader->count = 0;
	if (!buffer_reserve(&reader->row, tensor->columns * sizeof(float), err))
		return false;
	if (scales == NULL)
		return true;
	if (!buffer_reserve(&reader->input, scales->bytes, err) ||
		!buffer_reserve(&reader->scales, scales->rows * scales->columns * sizeof(float), err) ||
		!file_read(scales->file, scales->offset, reader->input.data, scales->bytes, err))
		return false;
	scales->dtype->widen(reader->input.data, (float *) reader->scales.data,
						 scales->rows * scales->columns);
	return true;
}

static bool
read_transposed(RowReader *reader, InferError *err)
{
	const Safetensor *source = reader->tensor->source;
	size_t size = source->dtype->bytes;
	char piece[TRANSPOSED_BATCH_ROWS * sizeof(float)];

	for (uint64_t column = 0; column < source->rows; column++)
	{
		if (!file_read(source->file,
					   source->offset + (column * source->columns + reader->first) * size, piece,
					   reader->count * size, err))
			return false;
		for (uint64_t row = 0; row < reader->count; row++)
			memcpy(reader->input.data + (row * source->rows + column) * size, piece + row * size,
				   size);
	}
	return true;
}

/* A batch covers whole heads. */
static bool
read_batch(RowReader *reader, InferError *err)
{
	const PlannedTensor *tensor = reader->tensor;
	const Safetensor *source = tensor->source;
	size_t row_bytes = tensor->columns * source->dtype->bytes;
	uint64_t head = MAX_OF(tensor->head_size, 1);
	uint64_t batch = tensor->transposed ? TRANSPOSED_BATCH_ROWS
										: ROUND_UP(DIVIDE_UP(BATCH_WEIGHTS, tensor->columns), head);

	reader->first += reader->count;
	reader->count = MIN_OF(tensor->rows - reader->first, batch);
	if (!buffer_reserve(&reader->input, reader->count * row_bytes, err))
		return false;
	return tensor->transposed ? read_transposed(reader, err)
							  : file_read(source->file, source->offset + reader->first * row_bytes,
										  reader->input.data, reader->count * row_bytes, err);
}

/* Hugging Face turns row j of a head with row j + half; GGUF's llama keeps them side by side. */
static uint64_t
source_row(const PlannedTensor *tensor, uint64_t row)
{
	uint64_t within;

	if (tensor->head_size == 0)
		return row;
	within = row % tensor->head_size;
	return row - within + within / 2 + within % 2 * (tensor->head_size / 2);
}

static void
apply_scales(const RowReader *reader, uint64_t row, float *floats)
{
	const PlannedTensor *tensor = reader->tensor;
	const float *scale =
		(const float *) reader->scales.data +
		row / tensor->block_rows * DIVIDE_UP(tensor->columns, tensor->block_columns);

	for (uint64_t first = 0; first < tensor->columns; first += tensor->block_columns, scale++)
		for (uint64_t i = first; i < MIN_OF(first + tensor->block_columns, tensor->columns); i++)
			floats[i] *= *scale;
}

const float *
row_reader_get(RowReader *reader, uint64_t row, InferError *err)
{
	const PlannedTensor *tensor = reader->tensor;
	const Dtype *dtype = tensor->source->dtype;
	float *floats = (float *) reader->row.data;

	if (row == reader->first + reader->count && !read_batch(reader, err))
		return NULL;
	row = source_row(tensor, row);
	dtype->widen(reader->input.data + (row - reader->first) * tensor->columns * dtype->bytes,
				 floats, tensor->columns);
	if (tensor->scales != NULL)
		apply_scales(reader, row, floats);
	for (uint64_t i = 0; tensor->add_one && i < tensor->columns; i++)
		floats[i] += 1;
	return floats;
}

void
row_reader_free(RowReader *reader)
{
	buffer_free(&reader->input);
	buffer_free(&reader->scales);
	buffer_free(&reader->row);
}
