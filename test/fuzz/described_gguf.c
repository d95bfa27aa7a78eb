/*
 * described_gguf.c
 *		From a GGUF file to its description, and back.
 */
#include "test/fuzz/described_gguf.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "import/gguf_writer.h"

#define MAX_WEIGHT_BYTES (2 << 20)
/* As a float or a half, this is a number of modest size. */
#define WEIGHT_BYTE 0x2c

static bool
is_common_key(Slice key)
{
	return slice_starts_with(key, slice_of("general.")) ||
		   slice_starts_with(key, slice_of("tokenizer.")) ||
		   slice_starts_with(key, slice_of("split."));
}

static void
describe_items(const GgufValue *value, ByteBuffer *out)
{
	const char *cursor = value->items;

	for (size_t i = 0; i < value->count; i++)
	{
		char text[32] = "";
		int64_t integer;
		double real;

		append_repeated(out, ",", i > 0);
		if (value->type == GGUF_STRING)
			append_json(out, &(Json){.kind = JSON_STRING, .text = gguf_next_string(&cursor)});
		else if (gguf_item_int(value, i, &integer))
			infer_set_text(text, sizeof text, "%" PRId64, integer);
		else if (gguf_item_float(value, i, &real))
			infer_set_text(text, sizeof text, "%.2e", real);
		else
			append_repeated(out, value->items[i] != 0 ? "true" : "false", 1);
		append_repeated(out, text, 1);
	}
}

void
describe_gguf(const Gguf *gguf, ByteBuffer *description)
{
	append_repeated(description, "{\"keys\":{", 1);
	for (const GgufValue *value = gguf->values; value < gguf->values + gguf->nvalues; value++)
	{
		size_t prefix = is_common_key(value->key) ? 0 : strcspn(value->key.data, ".") + 1;

		append_key(description, (Slice){value->key.data + prefix, value->key.len - prefix});
		append_repeated(description, "[", value->is_array);
		describe_items(value, description);
		append_repeated(description, "]", value->is_array);
	}
	append_repeated(description, "},\"tensors\":{", 1);
	for (size_t i = 0; i < gguf->ntensors; i++)
	{
		const GgufTensor *tensor = &gguf->tensors[i];
		char text[64];

		append_key(description, tensor->name);
		infer_set_text(text, sizeof text, "[%d,%" PRIu64 ",%" PRIu64 "]", tensor->type,
					   tensor->shape[0], tensor->ndimensions > 1 ? tensor->shape[1] : 0);
		append_repeated(description, text, 1);
	}
	append_repeated(description, "}}", 1);
}

static GgufType
type_of(const Json *item)
{
	if (json_is(item, JSON_NUMBER))
		return json_to_int(item, &(int64_t){0}) ? GGUF_INT64 : GGUF_FLOAT64;
	return json_is(item, JSON_TRUE) || json_is(item, JSON_FALSE) ? GGUF_BOOL : GGUF_STRING;
}

static void
append_item(ByteBuffer *items, GgufType type, const Json *item)
{
	union
	{
		int64_t integer;
		double real;
	} bits = {type == GGUF_STRING ? (int64_t) item->text.len
			  : type == GGUF_BOOL ? item->kind == JSON_TRUE
								  : fuzz_integer(item)};

	if (type == GGUF_FLOAT64)
		json_to_double(item, &bits.real);
	append_slice(items, (Slice){(const char *) &bits, type == GGUF_BOOL ? 1 : sizeof bits});
	if (type == GGUF_STRING)
		append_slice(items, item->text);
}

/* An array's first item gives the type of them all. */
static void
put_key(GgufWriter *writer, const Json *architecture, const Json *json)
{
	bool is_array = json->kind == JSON_ARRAY;
	const Json *first = is_array ? json->items : json;
	GgufValue value = {.is_array = is_array, .count = is_array ? json->count : 1};
	ByteBuffer items = {0};
	char key[128];

	value.key = json->key;
	if (!is_common_key(json->key) && json_is(architecture, JSON_STRING))
	{
		infer_set_text(key, sizeof key, "%s.%s", architecture->text.data, json->key.data);
		value.key = slice_of(key);
	}
	value.type = type_of(value.count > 0 ? first : NULL);
	for (size_t i = 0; i < value.count; i++)
		append_item(&items, value.type, &first[i]);
	value.items = buffer_slice(&items).data;
	gguf_put_value(writer, &value);
	buffer_free(&items);
}

static void
put_tensor(GgufWriter *writer, const Json *json)
{
	const Json *items = json->items;

	if (json->count >= 3 && tensor_type_info((uint32_t) fuzz_integer(&items[0])) != NULL)
		gguf_declare_tensor(writer, json->key.data, (TensorType) fuzz_integer(&items[0]),
							fuzz_integer(&items[1]), fuzz_integer(&items[2]));
}

size_t
append_gguf_header(ByteBuffer *header, const Json *description)
{
	const Json *keys = json_get(description, "keys");
	const Json *tensors = json_get(description, "tensors");
	GgufWriter writer = {0};
	size_t weight_bytes;
	InferError err;

	for (size_t i = 0; json_is(keys, JSON_OBJECT) && i < keys->count; i++)
		put_key(&writer, json_get(keys, "general.architecture"), &keys->items[i]);
	for (size_t i = 0; json_is(tensors, JSON_OBJECT) && i < tensors->count; i++)
		put_tensor(&writer, &tensors->items[i]);
	assert_true(gguf_writer_finish(&writer, header, &err));
	weight_bytes = writer.data_bytes <= MAX_WEIGHT_BYTES ? writer.data_bytes : 0;
	gguf_writer_free(&writer);
	return weight_bytes;
}

int
gguf_file_of(Slice header, size_t weight_bytes)
{
	static char weights[MAX_WEIGHT_BYTES];
	int fd = memfd_create("fuzzed", MFD_CLOEXEC);

	if (weights[0] == 0)
		memset(weights, WEIGHT_BYTE, sizeof weights);
	assert_int_equal(write(fd, header.data, header.len), header.len);
	assert_int_equal(write(fd, weights, weight_bytes), weight_bytes);
	return fd;
}
