/*
 * test_safetensors.c
 *		The safetensors reader on sound, malformed and damaged files.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "import/safetensors.h"
#include "test/unit/scratch_folder.h"

#define SINGLE "model.safetensors"
#define INDEX "model.safetensors.index.json"
#define TENSOR(name, type, shape, offsets) \
	"\"" name "\":{\"dtype\":\"" type "\",\"shape\":[" shape "],\"data_offsets\":[" offsets "]}"
#define ONLY(...) "{" TENSOR("a", __VA_ARGS__) "}"
#define SOUND_BYTES 40

static const char sound[] = "{\"__metadata__\":{}," TENSOR("z", "BF16", "3,2", "0,12") "," TENSOR(
	"b", "F32", "7", "12,40") "," TENSOR("empty", "F16", "0,5", "12,12") "}   ";

/* If the folder is accepted, every tensor must lie inside its file. */
static bool
opens(const ScratchFolder *scratch, InferError *err)
{
	Folder folder = {.name = "scratch", .fd = scratch->fd};
	Safetensors set = {0};
	bool ok = safetensors_open(&set, &folder, err);

	for (size_t i = 0; ok && i < set.count; i++)
	{
		const Safetensor *tensor = &set.tensors[i];

		assert_int_equal(tensor->bytes, tensor->rows * tensor->columns * tensor->dtype->bytes);
		assert_true(tensor->offset + tensor->bytes <= tensor->file->size);
	}
	safetensors_close(&set);
	arena_free(&folder.arena);
	return ok;
}

static void
assert_refused(const ScratchFolder *scratch, const char *words)
{
	InferError err;

	assert_false(opens(scratch, &err));
	if (strstr(err.message, words) == NULL && strstr(err.detail, words) == NULL)
		fail_msg("expected \"%s\", got \"%s: %s\"", words, err.message, err.detail);
}

static void
reads_a_sound_file(void **state)
{
	Folder folder = {.name = "scratch", .fd = ((ScratchFolder *) *state)->fd};
	Safetensors set = {0};
	const Safetensor *tensor;
	InferError err;

	scratch_folder_write_safetensors(*state, SINGLE, slice_of(sound), SOUND_BYTES);
	assert_true(safetensors_open(&set, &folder, &err));
	assert_int_equal(set.count, 3);
	assert_non_null(tensor = safetensors_find(&set, "z"));
	assert_true(tensor->dtype == dtype_named(slice_of("BF16")) && tensor->rows == 3 &&
				tensor->columns == 2);
	assert_non_null(tensor = safetensors_find(&set, "b"));
	assert_int_equal(tensor->offset, 8 + strlen(sound) + 12);
	assert_null(safetensors_find(&set, "__metadata__"));
	safetensors_close(&set);
	arena_free(&folder.arena);
}

static void
refuses_malformed_headers(void **state)
{
	static const char *const cases[][2] = {
		{"", "not valid JSON"},
		{"[1]", "lists no tensors"},
		{"{\"a\":1}", "has no type"},
		{ONLY("F8_E5M2", "8", "0,8"), "of type F8_E5M2"},
		{ONLY("F32", "3", "0,8"), "do not agree"},
		{ONLY("F32", "-1,-2", "0,8"), "do not agree"},
		{ONLY("F32", "2.5", "0,8"), "do not agree"},
		{ONLY("F32", "2", "8,0"), "do not agree"},
		{ONLY("F32", "2", "0"), "do not agree"},
		{ONLY("F32", "4611686018427387906", "0,8"), "do not agree"},
		{ONLY("F32", "4", "0,16"), "truncated"},
		{ONLY("F32", "1", "0,4"), "Bytes follow"},
		{ONLY("F32", "1", "4,8"), "does not start where"},
		{"{" TENSOR("a", "F32", "2", "0,8") "," TENSOR("b", "F32", "1", "4,8") "}",
		 "does not start"},
		{"{" TENSOR("a", "F32", "1", "0,4") "," TENSOR("a", "F32", "1", "4,8") "}", "occurs twice"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		scratch_folder_write_safetensors(*state, SINGLE, slice_of(cases[i][0]), 8);
		assert_refused(*state, cases[i][1]);
	}
}

static void
keeps_shards_inside_the_folder(void **state)
{
	static const char *const names[] = {"../s", "/s", "./s", "a/s", "s\\u0000x", "s?x", ""};
	InferError err;

	scratch_folder_write_safetensors(*state, "s", slice_of(sound), SOUND_BYTES);
	scratch_folder_write(*state, INDEX, slice_of("{\"weight_map\":{\"z\":\"s\",\"b\":\"s\"}}"));
	assert_true(opens(*state, &err));
	for (size_t i = 0; i < COUNT_OF(names); i++)
	{
		char index[100];

		infer_set_text(index, sizeof index, "{\"weight_map\":{\"z\":\"%s\"}}", names[i]);
		scratch_folder_write(*state, INDEX, slice_of(index));
		assert_refused(*state, "not a plain file name");
	}
}

static void
survives_damage(void **state)
{
	char whole[8 + sizeof sound - 1 + SOUND_BYTES] = {0};
	unsigned short seed[3] = {1};
	InferError err;

	memcpy(whole, &(uint64_t){strlen(sound)}, 8);
	memcpy(whole + 8, sound, sizeof sound);
	for (size_t len = 0; len <= sizeof whole; len++)
	{
		scratch_folder_write(*state, SINGLE, (Slice){whole, len});
		assert_int_equal(opens(*state, &err), len == sizeof whole);
	}
	for (int round = 0; round < 2000; round++)
	{
		char damaged[sizeof whole];

		memcpy(damaged, whole, sizeof whole);
		damaged[nrand48(seed) % sizeof whole] = "0123456789-,\"[}\xff"[nrand48(seed) % 17];
		scratch_folder_write(*state, SINGLE, (Slice){damaged, sizeof damaged});
		assert_true(opens(*state, &err) || err.code == INFER_ERR_CORRUPT ||
					err.code == INFER_ERR_UNSUPPORTED);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_folder_test(reads_a_sound_file),
		scratch_folder_test(refuses_malformed_headers),
		scratch_folder_test(keeps_shards_inside_the_folder),
		scratch_folder_test(survives_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
