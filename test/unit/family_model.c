/*
 * family_model.c
 *		The small models of test/fixtures/families.json, one or more for each family.
 */
#include "test/unit/family_model.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "import/convert.h"

const Json *
family_fixtures(void)
{
	static Arena arena;
	static const Json *fixtures;

	if (fixtures == NULL)
		fixtures = read_json_file("test/fixtures/families.json", &arena);
	return fixtures;
}

static double
number(const Json *json)
{
	double value = 0;

	assert_true(json_to_double(json, &value));
	return value;
}

int
fixture_int(const Json *fixture, const char *key)
{
	return (int) number(json_get(fixture, key));
}

static PRINTF_LIKE(2, 3) void append(ByteBuffer *buffer, const char *format, ...)
{
	char text[256];
	va_list arguments;

	va_start(arguments, format);
	(void) vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	append_repeated(buffer, text, 1);
}

/* A step of 0 means FP8. */
static void
append_weights(ByteBuffer *data, const char *name, size_t count, float step, float offset)
{
	uint32_t seed = 0;
	InferError err;

	for (; *name != '\0'; name++)
		seed = seed * 1000003 + (uint8_t) *name;
	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t x = seed + i * 0x9e3779b9;
		uint8_t byte;
		float weight;

		x = (x ^ x >> 16) * 0x85ebca6b;
		byte = (x ^ x >> 13) * 0xc2b2ae35 >> 24;
		weight = (float) (byte - 128) * step + offset;
		byte = (byte & 0x7f) == 0x7f ? 0 : byte;
		assert_true(step == 0 ? buffer_append(data, &byte, 1, &err)
							  : buffer_append(data, &weight, sizeof weight, &err));
	}
}

/* The description is a step, an offset and the shape. */
static void
add_tensor(ByteBuffer *header, ByteBuffer *data, const char *name, const Json *description)
{
	float step = (float) number(&description->items[0]);
	size_t begin = data->len;
	size_t count = 1;

	append(header, "%c\"%s\":{\"dtype\":\"%s\",\"shape\":[", header->len > 0 ? ',' : '{', name,
		   step == 0 ? "F8_E4M3" : "F32");
	for (size_t i = 2; i < description->count; i++)
	{
		count *= (size_t) number(&description->items[i]);
		append(header, "%s%s", i > 2 ? "," : "", description->items[i].text.data);
	}
	append_weights(data, name, count, step, (float) number(&description->items[1]));
	append(header, "],\"data_offsets\":[%zu,%zu]}", begin, data->len);
}

static void
write_weights(const Json *fixture, const ScratchFolder *folder)
{
	const Json *tensors = json_get(fixture, "tensors");
	ByteBuffer header = {0};
	ByteBuffer data = {0};
	ByteBuffer file = {0};
	InferError err;

	for (const Json *tensor = tensors->items; tensor < tensors->items + tensors->count; tensor++)
	{
		char name[128];
		char *digit;

		infer_set_text(name, sizeof name, "%s", tensor->key.data);
		if ((digit = strchr(name, '#')) == NULL)
			add_tensor(&header, &data, name, tensor);
		for (int layer = 0; digit != NULL && layer < fixture_int(fixture, "layers"); layer++)
		{
			*digit = (char) ('0' + layer);
			add_tensor(&header, &data, name, tensor);
		}
	}
	append(&header, "}");
	assert_true(buffer_append(&file, &(uint64_t){header.len}, sizeof(uint64_t), &err) &&
				buffer_append(&file, header.data, header.len, &err) &&
				buffer_append(&file, data.data, data.len, &err));
	scratch_folder_write(folder, "model.safetensors", buffer_slice(&file));
	buffer_free(&header);
	buffer_free(&data);
	buffer_free(&file);
}

static void
write_byte_tokenizer(const ScratchFolder *folder)
{
	static const char *const controls[] = {"end", "turn", "spare"};
	ByteBuffer text = {0};
	int spare = 256;

	append(&text, "{\"pre_tokenizer\":{\"type\":\"ByteLevel\"},\"added_tokens\":");
	for (int i = 0; i < (int) COUNT_OF(controls); i++)
		append(&text, "%c{\"id\":%d,\"content\":\"<|%s|>\",\"special\":true}", i ? ',' : '[',
			   RANDOM_END_TOKEN + i, controls[i]);
	append(&text, "],\"model\":{\"merges\":[],\"vocab\":");
	for (int byte = 0; byte < 256; byte++)
	{
		bool visible = (byte > ' ' && byte < 127) || (byte > 160 && byte != 173);

		append(&text, "%c\"\\u%04x\":%d", byte ? ',' : '{', visible ? byte : spare++, byte);
	}
	append(&text, "}}}");
	scratch_folder_write(folder, "tokenizer.json", buffer_slice(&text));
	scratch_folder_write(folder, "tokenizer_config.json", slice_of("{\"eos_token\":\"<|end|>\"}"));
	scratch_folder_write(folder, "chat_template.jinja", slice_of(RANDOM_TEMPLATE));
	buffer_free(&text);
}

void
write_family_folder(const Json *fixture, const ScratchFolder *folder)
{
	const Json *files = json_get(fixture, "files");

	mkdirat(folder->fd, "1_Pooling", S_IRWXU);
	for (size_t i = 0; i < files->count; i++)
		scratch_folder_write(folder, files->items[i].key.data, files->items[i].text);
	write_byte_tokenizer(folder);
	write_weights(fixture, folder);
}

/* A whole import would wait for the disk. */
bool
import_folder(const ScratchFolder *scratch, const char *quantization, Gguf *gguf, InferError *err)
{
	Folder folder = {.name = scratch->path, .fd = scratch->fd};
	Store store = {.path = scratch->path, .fd = scratch->fd, .progress = &(Progress){0}};
	File file = {memfd_create("family_model", MFD_CLOEXEC), "model.gguf", 0};
	bool ok = convert_folder(&folder, quantization_named(quantization, err), &store, &file, err) &&
			  gguf_open_fd(gguf, file.fd, err);

	file_close(&file);
	arena_free(&folder.arena);
	return ok;
}

void
open_family_model(const Json *fixture, const char *quantization, Gguf *gguf)
{
	void *folder;
	InferError err;

	assert_int_equal(scratch_folder_create(&folder), 0);
	write_family_folder(fixture, folder);
	if (!import_folder(folder, quantization, gguf, &err))
		fail_msg("%s: %s: %s", fixture->key.data, err.message, err.detail);
	assert_int_equal(scratch_folder_remove(&folder), 0);
}
