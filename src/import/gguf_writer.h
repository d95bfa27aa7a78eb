/*
 * gguf_writer.h
 *		Builds the header of a GGUF file, version 3.
 *
 * A file is its header, then each tensor's bytes in the order in which they were declared, each
 * followed by gguf_padding().  The caller writes those, so that weights can be streamed.
 */
#ifndef INFER_GGUF_WRITER_H
#define INFER_GGUF_WRITER_H

#include "base/buffer.h"
#include "model/gguf.h"

/* A zeroed GgufWriter is ready for use.  Its first failure is kept for gguf_writer_finish(). */
typedef struct GgufWriter
{
	ByteBuffer values;
	ByteBuffer tensors;
	uint64_t nvalues;
	uint64_t ntensors;
	uint64_t data_bytes; /* of the tensors declared so far, with their padding */
	bool failed;
	InferError error;
} GgufWriter;

extern void gguf_put_uint32(GgufWriter *writer, const char *key, uint32_t value);
extern void gguf_put_float(GgufWriter *writer, const char *key, float value);
extern void gguf_put_bool(GgufWriter *writer, const char *key, bool value);
extern void gguf_put_string(GgufWriter *writer, const char *key, Slice value);
/* The items are Slices if the type is GGUF_STRING, and otherwise of the C type that it names. */
extern void gguf_put_array(GgufWriter *writer, const char *key, GgufType type, const void *items,
						   size_t count);

/* A copy of another file's key. */
extern void gguf_put_value(GgufWriter *writer, const GgufValue *value);

/* Returns the size of the tensor's data.  With 0 rows it is a vector of "columns" weights. */
extern size_t gguf_declare_tensor(GgufWriter *writer, const char *name, TensorType type,
								  uint64_t columns, uint64_t rows);

/* Append the header to "file", which must be empty.  The first tensor's bytes come next. */
extern bool gguf_writer_finish(const GgufWriter *writer, ByteBuffer *file, InferError *err);
extern void gguf_writer_free(GgufWriter *writer);

/* The zeros that follow a tensor of this size. */
extern Slice gguf_padding(uint64_t bytes);

#endif
