/*
 * buffer.h
 *		A run of bytes that grows.
 */
#ifndef INFER_BUFFER_H
#define INFER_BUFFER_H

#include "base/error.h"
#include "base/slice.h"

/* A zeroed ByteBuffer is empty and ready for use.  A failed call leaves it unchanged. */
typedef struct ByteBuffer
{
	char *data; /* aligned for any type */
	size_t len;
	size_t capacity;
} ByteBuffer;

/* Make room for this many bytes more than it holds. */
extern bool buffer_reserve(ByteBuffer *buffer, size_t more, InferError *err);
extern bool buffer_append(ByteBuffer *buffer, const void *data, size_t len, InferError *err);
extern void buffer_free(ByteBuffer *buffer);

static inline Slice
buffer_slice(const ByteBuffer *buffer)
{
	return (Slice){buffer->data != NULL ? buffer->data : "", buffer->len};
}

#endif
