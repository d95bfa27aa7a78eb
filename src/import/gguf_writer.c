/*
 * gguf_writer.c
 *		Builds the header of a GGUF file, version 3.
 *
 * Keys and tensors gather in two buffers, since the file lists every key first.
 */
#include "import/gguf_writer.h"

#define GGUF_VERSION 3

static void
append(GgufWriter *writer, ByteBuffer *table, const void *data, size_t len)
{
	writer->failed = writer->failed || !buffer_append(table, data, len, &writer->error);
}

static void
append_uint32(GgufWriter *writer, ByteBuffer *table, uint32_t value)
{
	append(writer, table, &value, sizeof value);
}

static void
append_uint64(GgufWriter *writer, ByteBuffer *table, uint64_t value)
{
	append(writer, table, &value, sizeof value);
}

static void
append_string(GgufWriter *writer, ByteBuffer *table, Slice string)
{
	append_uint64(writer, table, string.len);
	append(writer, table, string.data, string.len);
}

static void
start_value(GgufWriter *writer, const char *key, GgufType type)
{
	append_string(writer, &writer->values, slice_of(key));
	append_uint32(writer, &writer->values, type);
	writer->nvalues++;
}

static void
append_items(GgufWriter *writer, GgufType type, const void *items, size_t count)
{
	if (type == GGUF_STRING)
		for (size_t i = 0; i < count; i++)
			append_string(writer, &writer->values, ((const Slice *) items)[i]);
	else
		append(writer, &writer->values, items, count * gguf_item_bytes(type));
}

static void
put_item(GgufWriter *writer, const char *key, GgufType type, const void *item)
{
	start_value(writer, key, type);
	append_items(writer, type, item, 1);
}

void
gguf_put_uint32(GgufWriter *writer, const char *key, uint32_t value)
{
	put_item(writer, key, GGUF_UINT32, &value);
}

void
gguf_put_float(GgufWriter *writer, const char *key, float value)
{
	put_item(writer, key, GGUF_FLOAT32, &value);
}

void
gguf_put_bool(GgufWriter *writer, const char *key, bool value)
{
	put_item(writer, key, GGUF_BOOL, &value);
}

void
gguf_put_string(GgufWriter *writer, const char *key, Slice value)
{
	put_item(writer, key, GGUF_STRING, &value);
}

void
gguf_put_array(GgufWriter *writer, const char *key, GgufType type, const void *items, size_t count)
{
	start_value(writer, key, GGUF_ARRAY);
	append_uint32(writer, &writer->values, type);
	append_uint64(writer, &writer->values, count);
	append_items(writer, type, items, count);
}

void
gguf_put_value(GgufWriter *writer, const GgufValue *value)
{
	const char *end = value->items + value->count * gguf_item_bytes(value->type);

	for (size_t i = 0; value->type == GGUF_STRING && i < value->count; i++)
		gguf_next_string(&end);
	append_string(writer, &writer->values, value->key);
	if (value->is_array)
		append_uint32(writer, &writer->values, GGUF_ARRAY);
	append_uint32(writer, &writer->values, value->type);
	if (value->is_array)
		append_uint64(writer, &writer->values, value->count);
	append(writer, &writer->values, value->items, end - value->items);
	writer->nvalues++;
}

size_t
gguf_declare_tensor(GgufWriter *writer, const char *name, TensorType type, uint64_t columns,
					uint64_t rows)
{
	size_t bytes = tensor_row_bytes(type, columns) * MAX_OF(rows, 1);

	append_string(writer, &writer->tensors, slice_of(name));
	append_uint32(writer, &writer->tensors, rows > 0 ? 2 : 1);
	append_uint64(writer, &writer->tensors, columns);
	if (rows > 0)
		append_uint64(writer, &writer->tensors, rows);
	append_uint32(writer, &writer->tensors, type);
	append_uint64(writer, &writer->tensors, writer->data_bytes);
	writer->ntensors++;
	writer->data_bytes += bytes + gguf_padding(bytes).len;
	return bytes;
}

bool
gguf_writer_finish(const GgufWriter *writer, ByteBuffer *file, InferError *err)
{
	const uint32_t version = GGUF_VERSION;
	const uint64_t counts[2] = {writer->ntensors, writer->nvalues};
	Slice padding;

	if (writer->failed)
	{
		*err = writer->error;
		return false;
	}
	if (!buffer_append(file, GGUF_MAGIC, strlen(GGUF_MAGIC), err) ||
		!buffer_append(file, &version, sizeof version, err) ||
		!buffer_append(file, counts, sizeof counts, err) ||
		!buffer_append(file, writer->values.data, writer->values.len, err) ||
		!buffer_append(file, writer->tensors.data, writer->tensors.len, err))
		return false;
	padding = gguf_padding(file->len);
	return buffer_append(file, padding.data, padding.len, err);
}

void
gguf_writer_free(GgufWriter *writer)
{
	buffer_free(&writer->values);
	buffer_free(&writer->tensors);
	*writer = (GgufWriter){0};
}

Slice
gguf_padding(uint64_t bytes)
{
	static const char zeros[GGUF_DEFAULT_ALIGNMENT];

	return (Slice){zeros, ROUND_UP(bytes, sizeof zeros) - bytes};
}
