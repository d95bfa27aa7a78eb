/*
 * target_safetensors.c
 *		Converts a folder with its configuration and its safetensors files, and loads the result.
 *
 * The input is a description, as in described_folder.h, or else model.safetensors itself.
 */
#include "import/examine.h"
#include "import/safetensors.h"
#include "test/fuzz/described_folder.h"
#include "test/unit/family_model.h"

#define SMALL_TOKENIZER \
	"{\"pre_tokenizer\": {\"type\": \"ByteLevel\"}, \"model\": {\"merges\": [], \"vocab\": " \
	"{\"a\": 0}}}"

static bool
convert(void *folder, InferError *err)
{
	Gguf gguf = {0};
	Model model = {0};
	bool ok = import_folder(folder, "q4_0", &gguf, err) && model_load(&model, &gguf, err);

	model_free(&model);
	gguf_close(&gguf);
	return ok;
}

static bool
open_weights(void *state, InferError *err)
{
	const ScratchFolder *scratch = state;
	Folder folder = {.name = scratch->path, .fd = scratch->fd};
	Safetensors set = {0};
	bool ok = safetensors_open(&set, &folder, err);

	for (size_t i = 0; ok && i < set.count; i++)
	{
		const Safetensor *tensor = &set.tensors[i];

		assert_true(tensor->offset <= tensor->file->size);
		assert_true(tensor->bytes <= tensor->file->size - tensor->offset);
	}
	safetensors_close(&set);
	arena_free(&folder.arena);
	return ok;
}

static void
run(Slice input)
{
	Arena arena = {0};
	const Json *description = fuzz_description(input, JSON_OBJECT, &arena);
	void *folder;

	assert_int_equal(scratch_folder_create(&folder), 0);
	if (description != NULL)
	{
		scratch_folder_write(folder, "tokenizer.json", slice_of(SMALL_TOKENIZER));
		write_described_folder(description, folder);
	}
	else
		scratch_folder_write(folder, "model.safetensors", input);
	fuzz_attempt(input, 4, description != NULL ? convert : open_weights, folder);
	assert_int_equal(scratch_folder_remove(&folder), 0);
	arena_free(&arena);
}

/* The fixture gives a step, which is 0 for FP8, an offset and the shape. */
static void
describe_tensor(ByteBuffer *seed, const char *name, const Json *fixture)
{
	append_key(seed, slice_of(name));
	append_repeated(seed, "{\"dtype\":", 1);
	append_repeated(seed, slice_is(fixture->items[0].text, "0") ? "\"F8_E4M3\"" : "\"BF16\"", 1);
	append_key(seed, slice_of("shape"));
	append_json(
		seed,
		&(Json){.kind = JSON_ARRAY, .count = fixture->count - 2, .items = fixture->items + 2});
	append_repeated(seed, "}", 1);
}

/* A # in a name stands for each layer's number. */
static void
describe_weights(ByteBuffer *seed, const Json *family)
{
	const Json *tensors = json_get(family, "tensors");

	append_repeated(seed, "{", 1);
	for (const Json *tensor = tensors->items; tensor < tensors->items + tensors->count; tensor++)
	{
		char name[128];
		char *digit;

		infer_set_text(name, sizeof name, "%s", tensor->key.data);
		digit = strchr(name, '#');
		for (int layer = 0; layer < (digit != NULL ? fixture_int(family, "layers") : 1); layer++)
		{
			if (digit != NULL)
				*digit = (char) ('0' + layer);
			describe_tensor(seed, name, tensor);
		}
	}
	append_repeated(seed, "}", 1);
}

static void
give_family(SeedTaker take, const Json *family, const char *weights_file, const char *more)
{
	const Json *files = json_get(family, "files");
	ByteBuffer seed = {0};

	append_repeated(&seed, "{", 1);
	for (size_t i = 0; i < files->count; i++)
	{
		append_key(&seed, files->items[i].key);
		append_slice(&seed, files->items[i].text);
	}
	append_key(&seed, slice_of(weights_file));
	describe_weights(&seed, family);
	append_repeated(&seed, more, 1);
	give_seed(take, &seed);
}

static void
make_seeds(SeedTaker take)
{
	static const char header[] =
		"{\"a\":{\"dtype\":\"F16\",\"shape\":[2,1],\"data_offsets\":[0,4]},\"__metadata__\":{},"
		"\"b\":{\"dtype\":\"U8\",\"shape\":[],\"data_offsets\":[4,5]}}";
	const Json *families = family_fixtures();
	ByteBuffer file = {0};

	for (size_t i = 0; i < families->count; i++)
		give_family(take, &families->items[i], "model.safetensors", "}");
	give_family(take, &families->items[0], "a.safetensors",
				",\"b.safetensors\": {\"x.k_scale\": {\"dtype\": \"F32\", \"shape\": [1],"
				" \"data_offsets\": [0, 4]}}, \"model.safetensors.index.json\":"
				" {\"weight_map\": {\"a\": \"a.safetensors\", \"b\": \"b.safetensors\"}}}");
	append_slice(&file, (Slice){(const char *) &(uint64_t){strlen(header)}, sizeof(uint64_t)});
	append_repeated(&file, header, 1);
	append_repeated(&file, "w", 5);
	give_seed(take, &file);
}

const FuzzTarget safetensors_target = {"safetensors", run, make_seeds, mutate_json};
