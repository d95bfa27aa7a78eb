/*
 * described_folder.c
 *		Writes the files that a description lists.
 */
#include "test/fuzz/described_folder.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "import/dtype.h"

#define MAX_DATA_BYTES (2 << 20)

static const char *const file_names[] = {
	"config.json",			 "generation_config.json", "modules.json",
	"1_Pooling/config.json", "model.safetensors",	   "model.safetensors.index.json",
	"a.safetensors",		 "b.safetensors",		   "tokenizer.json",
	"tokenizer.model",		 "tokenizer_config.json",  "special_tokens_map.json",
	"added_tokens.json",	 "chat_template.jinja",
};

static uint64_t
tensor_bytes(const Json *tensor)
{
	const Json *name = json_get(tensor, "dtype");
	const Json *shape = json_get(tensor, "shape");
	const Dtype *dtype = name != NULL ? dtype_named(name->text) : NULL;
	uint64_t bytes = dtype != NULL ? dtype->bytes : 0;

	for (size_t i = 0; shape != NULL && i < shape->count; i++)
		bytes *= (uint64_t) fuzz_integer(&shape->items[i]);
	return bytes;
}

static void
write_safetensors(const Json *tensors, const ScratchFolder *folder)
{
	ByteBuffer header = {0};
	uint64_t end = 0;

	append_repeated(&header, "{", 1);
	for (const Json *tensor = tensors->items; tensor < tensors->items + tensors->count; tensor++)
	{
		uint64_t begin = end;
		char offsets[80];

		end += tensor_bytes(tensor);
		append_key(&header, tensor->key);
		append_json(&header, tensor);
		if (json_get(tensor, "shape") == NULL || json_get(tensor, "data_offsets") != NULL)
			continue;
		header.len--;
		infer_set_text(offsets, sizeof offsets, ",\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}",
					   begin, end);
		append_repeated(&header, offsets, 1);
	}
	append_repeated(&header, "}", 1);
	scratch_folder_write_safetensors(folder, tensors->key.data, buffer_slice(&header),
									 MIN_OF(end, MAX_DATA_BYTES));
	buffer_free(&header);
}

void
write_described_folder(const Json *description, const ScratchFolder *folder)
{
	for (size_t i = 0; i < COUNT_OF(file_names); i++)
	{
		const Json *file = json_get(description, file_names[i]);
		ByteBuffer text = {0};

		if (file == NULL)
			continue;
		if (strchr(file_names[i], '/') != NULL)
			mkdirat(folder->fd, "1_Pooling", S_IRWXU);
		if (file->kind == JSON_OBJECT && slice_ends_with(file->key, slice_of(".safetensors")))
		{
			write_safetensors(file, folder);
			continue;
		}
		append_contents(&text, file);
		scratch_folder_write(folder, file_names[i], buffer_slice(&text));
		buffer_free(&text);
	}
}
