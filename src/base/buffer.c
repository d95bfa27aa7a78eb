/*
 * buffer.c
 *		A run of bytes that grows.
 */
#include "base/buffer.h"

#include "base/alloc.h"

#define MIN_CAPACITY 64

bool
buffer_reserve(ByteBuffer *buffer, size_t more, InferError *err)
{
	size_t capacity;
	char *data;

	if (buffer->data != NULL && more <= buffer->capacity - buffer->len)
		return true;
	if (__builtin_add_overflow(buffer->len, more, &capacity))
		capacity = SIZE_MAX;
	capacity = MAX_OF(capacity, MAX_OF(2 * buffer->capacity, MIN_CAPACITY));
	data = infer_realloc(buffer->data, capacity, 1, err);
	if (data == NULL)
		return false;
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

bool
buffer_append(ByteBuffer *buffer, const void *data, size_t len, InferError *err)
{
	if (len == 0)
		return true;
	if (!buffer_reserve(buffer, len, err))
		return false;
	memcpy(buffer->data + buffer->len, data, len);
	buffer->len += len;
	return true;
}

void
buffer_free(ByteBuffer *buffer)
{
	infer_free(buffer->data);
	*buffer = (ByteBuffer){0};
}
