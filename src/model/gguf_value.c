/*
 * gguf_value.c
 *		Reads the values of a GGUF file's keys as C types.
 */
#include <math.h>

#include "model/gguf.h"

size_t
gguf_item_bytes(GgufType type)
{
	static const uint8_t sizes[GGUF_TYPES] = {
		[GGUF_UINT8] = 1,  [GGUF_INT8] = 1,	  [GGUF_BOOL] = 1,	  [GGUF_UINT16] = 2,
		[GGUF_INT16] = 2,  [GGUF_UINT32] = 4, [GGUF_INT32] = 4,	  [GGUF_FLOAT32] = 4,
		[GGUF_UINT64] = 8, [GGUF_INT64] = 8,  [GGUF_FLOAT64] = 8,
	};

	return sizes[type];
}

static uint64_t
item_bits(const GgufValue *value, size_t i)
{
	size_t size = gguf_item_bytes(value->type);
	uint64_t bits = 0;

	memcpy(&bits, value->items + i * size, size);
	return bits;
}

bool
gguf_item_int(const GgufValue *value, size_t i, int64_t *out)
{
	uint64_t bits = item_bits(value, i);
	int unused_bits = 64 - 8 * (int) gguf_item_bytes(value->type);

	switch (value->type)
	{
		case GGUF_UINT8:
		case GGUF_UINT16:
		case GGUF_UINT32:
		case GGUF_UINT64:
			*out = (int64_t) MIN_OF(bits, INT64_MAX);
			return true;
		case GGUF_INT8:
		case GGUF_INT16:
		case GGUF_INT32:
		case GGUF_INT64:
			*out = (int64_t) (bits << unused_bits) >> unused_bits;
			return true;
		default:
			return false;
	}
}

bool
gguf_item_float(const GgufValue *value, size_t i, double *out)
{
	uint64_t bits = item_bits(value, i);
	int64_t integer;

	if (value->type == GGUF_FLOAT32)
		*out = float_from_bits((uint32_t) bits);
	else if (value->type == GGUF_FLOAT64)
		memcpy(out, &bits, sizeof *out);
	else if (gguf_item_int(value, i, &integer))
		*out = (double) integer;
	else
		return false;
	return true;
}

Slice
gguf_next_string(const char **cursor)
{
	uint64_t len;

	memcpy(&len, *cursor, sizeof len);
	*cursor += sizeof len + len;
	return (Slice){*cursor - len, len};
}

bool
gguf_require(const Gguf *gguf, const char *key, InferError *err)
{
	return gguf_find(gguf, key) != NULL || gguf_corrupt(err, "Key \"%s\" is missing.", key);
}

bool
gguf_get_int(const Gguf *gguf, const char *key, int min, int max, int *out, InferError *err)
{
	const GgufValue *value = gguf_find(gguf, key);
	int64_t number;

	if (value == NULL)
		return true;
	if (value->is_array || !gguf_item_int(value, 0, &number) || number < min || number > max)
		return gguf_corrupt(err, "Key \"%s\" is not an integer from %d to %d.", key, min, max);
	*out = (int) number;
	return true;
}

bool
gguf_get_float(const Gguf *gguf, const char *key, float *out, InferError *err)
{
	const GgufValue *value = gguf_find(gguf, key);
	double number;

	if (value == NULL)
		return true;
	if (value->is_array || !gguf_item_float(value, 0, &number) || !isfinite((float) number))
		return gguf_corrupt(err, "Key \"%s\" is not a finite number.", key);
	*out = (float) number;
	return true;
}

bool
gguf_get_bool(const Gguf *gguf, const char *key, bool *out, InferError *err)
{
	const GgufValue *value = gguf_find(gguf, key);

	if (value == NULL)
		return true;
	if (value->is_array || value->type != GGUF_BOOL)
		return gguf_corrupt(err, "Key \"%s\" is not a boolean.", key);
	*out = value->items[0] != 0;
	return true;
}

bool
gguf_get_string(const Gguf *gguf, const char *key, Slice *out, InferError *err)
{
	const GgufValue *value = gguf_find(gguf, key);
	const char *cursor;

	if (value == NULL)
		return true;
	if (value->is_array || value->type != GGUF_STRING)
		return gguf_corrupt(err, "Key \"%s\" is not a string.", key);
	cursor = value->items;
	*out = gguf_next_string(&cursor);
	return true;
}
