/*
 * target_tokenizer.c
 *		Converts a folder's tokenizer, and puts it to work.
 *
 * The input is a description, as in described_folder.h, or else SentencePiece's tokenizer.model.
 */
#include <fcntl.h>

#include "import/folder.h"
#include "import/tokenizer_file.h"
#include "test/fuzz/described_folder.h"
#include "test/fuzz/tokenizers.h"

/* What a folder may have beside the files of the fixtures. */
#define FURTHER_FILES \
	"\"tokenizer_config.json\": {\"eos_token\": {\"content\": \"a\"}, \"add_eos_token\": true," \
	" \"legacy\": false, \"chat_template\": [{\"name\": \"default\", \"template\": \"a\"}]," \
	" \"added_tokens_decoder\": {\"0\": {\"content\": \"<|x|>\", \"lstrip\": true}}}," \
	"\"special_tokens_map.json\": {\"bos_token\": \"b\"}, \"added_tokens.json\": {\"<y>\": 3}," \
	"\"generation_config.json\": {\"eos_token_id\": [1, 2]}"
#define SMALL_FOLDER \
	"{\"config.json\": {\"vocab_size\": 480}, \"chat_template.jinja\": " \
	"\"\\ufeffa\\r\\n\", " FURTHER_FILES "}"

static bool
convert(void *folder, InferError *err)
{
	Gguf gguf = {0};
	bool ok = tokenizer_file_open(&gguf, ((ScratchFolder *) folder)->path, err) &&
			  exercise_tokenizer(&gguf, err);

	gguf_close(&gguf);
	return ok;
}

static void
run(Slice input)
{
	Arena arena = {0};
	const Json *description = fuzz_description(input, JSON_OBJECT, &arena);
	void *folder;

	assert_int_equal(scratch_folder_create(&folder), 0);
	if (description == NULL)
	{
		description = fuzz_description(slice_of(SMALL_FOLDER), JSON_OBJECT, &arena);
		scratch_folder_write(folder, "tokenizer.model", input);
	}
	write_described_folder(description, folder);
	fuzz_attempt(input, 4, convert, folder);
	assert_int_equal(scratch_folder_remove(&folder), 0);
	arena_free(&arena);
}

/* Its data is NULL if there is no such file. */
static Slice
read_file(Folder *folder, const char *name)
{
	InferError err;
	Slice text;

	assert_true(folder_read_text(folder, name, &text, &err));
	return text;
}

static void
give_description(SeedTaker take, Folder *folder, const char *more)
{
	ByteBuffer seed = {0};

	append_repeated(&seed, "{\"config.json\":", 1);
	append_slice(&seed, read_file(folder, "config.json"));
	append_key(&seed, slice_of("tokenizer.json"));
	append_slice(&seed, read_file(folder, "tokenizer.json"));
	append_repeated(&seed, more, 1);
	give_seed(take, &seed);
}

static void
make_seeds(SeedTaker take)
{
	for (const char *const *path = tokenizer_folders; *path != NULL; path++)
	{
		Folder folder = {.name = *path, .fd = open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
		Slice model = read_file(&folder, "tokenizer.model");

		if (model.data != NULL)
			take(model);
		else
		{
			give_description(take, &folder, "}");
			give_description(take, &folder, "," FURTHER_FILES "}");
		}
		arena_free(&folder.arena);
		close(folder.fd);
	}
}

const FuzzTarget tokenizer_target = {"tokenizer", run, make_seeds, mutate_json};
