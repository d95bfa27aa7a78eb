/*
 * row_reader.h
 *		A planned tensor's rows as floats, in the order and with the values that GGUF gives them.
 */
#ifndef INFER_ROW_READER_H
#define INFER_ROW_READER_H

#include "import/plan.h"

/* A zeroed RowReader is ready for use. */
typedef struct RowReader
{
	const PlannedTensor *tensor;
	uint64_t first; /* of the rows in hand */
	uint64_t count;
	ByteBuffer input;
	ByteBuffer scales;
	ByteBuffer row;
} RowReader;

extern bool row_reader_start(RowReader *reader, const PlannedTensor *tensor, InferError *err);
/* Valid until the next call.  Rows must be asked for in order. */
extern const float *row_reader_get(RowReader *reader, uint64_t row, InferError *err);
extern void row_reader_free(RowReader *reader);

#endif
