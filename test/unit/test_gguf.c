/*
 * test_gguf.c
 *		The GGUF reader on a small file, on each truncation of it, and on damaged copies.
 *
 * The file is spelled out here from the format's description, apart from our writer.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "import/gguf_writer.h"

#define VERSION_AT 4

typedef struct Image
{
	char bytes[1024];
	size_t len;
} Image;

static void
put(Image *image, uint64_t number, size_t size)
{
	memcpy(image->bytes + image->len, &number, size);
	image->len += size;
}

static void
put_string(Image *image, const char *string)
{
	put(image, strlen(string), 8);
	while (*string != '\0')
		put(image, *string++, 1);
}

static void
put_key(Image *image, const char *key, uint32_t type)
{
	put_string(image, key);
	put(image, type, 4);
}

static Image
sound_image(void)
{
	Image image = {"GGUF", 4};

	put(&image, 3, 4);
	put(&image, 2, 8); /* tensors */
	put(&image, 6, 8); /* keys */
	put_key(&image, "general.alignmenX", 4);
	put(&image, 24, 4);
	put_key(&image, "real", 6);
	put(&image, 0x3fc00000, 4);
	put_key(&image, "flag", 7);
	put(&image, 1, 1);
	put_key(&image, "text", 8);
	put_string(&image, "hello");
	put_key(&image, "words", 9);
	put(&image, 8, 4);
	put(&image, 2, 8);
	put_string(&image, "");
	put_string(&image, "two");
	put_key(&image, "shorts", 9);
	put(&image, 3, 4);
	put(&image, 2, 8);
	put(&image, 0xfffe0007, 4);

	put_key(&image, "matrix", 2); /* dimensions */
	put(&image, 32, 8);
	put(&image, 2, 8);
	put(&image, 8, 4); /* Q8_0: 68 bytes */
	put(&image, 0, 8);
	put_key(&image, "vector", 1);
	put(&image, 8, 8);
	put(&image, 0, 4); /* F32: 32 bytes */
	put(&image, 96, 8);
	image.len = ROUND_UP(image.len, 32) + 96 + 32;
	return image;
}

static bool
open_image(Gguf *gguf, const Image *image, InferError *err)
{
	int fd = memfd_create("gguf", 0);
	bool opened;

	assert_int_equal(write(fd, image->bytes, image->len), image->len);
	opened = gguf_open_fd(gguf, fd, err);
	close(fd);
	return opened;
}

static void
check_values(const Gguf *gguf)
{
	const char *cursor = gguf_find(gguf, "words")->items;
	InferError err;
	Slice text = {0};
	int64_t item;
	float real = 0;
	bool flag = false;
	int number = 5;

	assert_true(gguf_get_int(gguf, "absent", 0, 1, &number, &err) && number == 5);
	assert_true(gguf_get_int(gguf, "general.alignmenX", 0, 24, &number, &err) && number == 24);
	assert_true(gguf_get_float(gguf, "real", &real, &err) && real == 1.5f);
	assert_true(gguf_get_bool(gguf, "flag", &flag, &err) && flag);
	assert_true(gguf_get_string(gguf, "text", &text, &err) && slice_is(text, "hello"));
	assert_true(gguf_item_int(gguf_find(gguf, "shorts"), 1, &item) && item == -2);
	assert_true(slice_is(gguf_next_string(&cursor), ""));
	assert_true(slice_is(gguf_next_string(&cursor), "two"));

	assert_false(gguf_get_int(gguf, "general.alignmenX", 0, 23, &number, &err));
	assert_false(gguf_get_int(gguf, "real", 0, 9, &number, &err));
	assert_false(gguf_get_int(gguf, "shorts", 0, 9, &number, &err));
	assert_false(gguf_get_float(gguf, "text", &real, &err));
	assert_false(gguf_get_bool(gguf, "real", &flag, &err));
	assert_false(gguf_get_string(gguf, "words", &text, &err));
	assert_false(gguf_require(gguf, "absent", &err));
}

static void
reads_both_versions(void **state)
{
	Image image = sound_image();

	for (char version = 2; version <= 3; version++)
	{
		const GgufTensor *matrix;
		InferError err;
		Gguf gguf;

		image.bytes[VERSION_AT] = version;
		assert_true(open_image(&gguf, &image, &err));
		assert_int_equal(gguf.version, version);
		check_values(&gguf);
		assert_non_null(matrix = gguf_find_tensor(&gguf, "matrix"));
		assert_true(matrix->type == TENSOR_Q8_0 && matrix->bytes == 68);
		assert_memory_equal(matrix->shape, ((uint64_t[]){32, 2, 1, 1}), sizeof matrix->shape);
		assert_ptr_equal(gguf_find_tensor(&gguf, "vector")->data, gguf.file.data + image.len - 32);
		assert_null(gguf_find_tensor(&gguf, "matri"));
		gguf_close(&gguf);
	}
}

static void
the_writer_gives_the_same_header(void **state)
{
	const Slice words[] = {slice_of(""), slice_of("two")};
	Image image = sound_image();
	GgufWriter writer = {0};
	ByteBuffer header = {0};
	InferError err;

	gguf_put_uint32(&writer, "general.alignmenX", 24);
	gguf_put_float(&writer, "real", 1.5f);
	gguf_declare_tensor(&writer, "matrix", TENSOR_Q8_0, 32, 2);
	gguf_put_bool(&writer, "flag", true);
	gguf_put_string(&writer, "text", slice_of("hello"));
	gguf_put_array(&writer, "words", GGUF_STRING, words, 2);
	gguf_put_array(&writer, "shorts", GGUF_INT16, (int16_t[]){7, -2}, 2);
	gguf_declare_tensor(&writer, "vector", TENSOR_F32, 8, 0);
	assert_true(gguf_writer_finish(&writer, &header, &err));
	assert_int_equal(header.len + writer.data_bytes, image.len);
	assert_memory_equal(header.data, image.bytes, header.len);
	buffer_free(&header);
	gguf_writer_free(&writer);
}

static void
names_each_fault(void **state)
{
	static const struct
	{
		const char *after; /* the change is "skip" bytes past this text */
		int skip;
		uint64_t value;
		size_t size;
		const char *words;
	} faults[] = {
		{"GGU", 0, 'X', 1, "not a GGUF file"},
		{"GGUF", 0, 1, 4, "version 1"},
		{"GGUF", 0, 3 << 24, 4, "little-endian"},
		{"GGUF", 4, UINT64_MAX, 8, "claims over"},
		{"GGUF", 12, 1000, 8, "truncated"},
		{"alignmen", 0, 't', 1, "not a power of two"},
		{"flag", 0, 13, 4, "invalid type 13"},
		{"flag", -4, 0x6c616572, 4, "\"real\" occurs twice"},
		{"text", 4, UINT64_MAX, 8, "truncated"},
		{"words", 4, 9, 4, "invalid type 9"},
		{"shorts", 8, UINT64_C(1) << 63, 8, "truncated"},
		{"matrix", 0, 5, 4, "5 dimensions"},
		{"matrix", 4, 33, 8, "impossible shape"},
		{"matrix", 12, UINT64_C(1) << 63, 8, "impossible shape"},
		{"matrix", 20, 4, 4, "tensor type 4"},
		{"vector", 16, 95, 8, "not aligned"},
		{"vector", 16, (uint64_t) -32, 8, "ends past"},
	};

	for (size_t i = 0; i < COUNT_OF(faults); i++)
	{
		Image image = sound_image();
		size_t len = strlen(faults[i].after);
		char *text = memmem(image.bytes, image.len, faults[i].after, len);
		char all[sizeof(InferError)];
		InferError err;
		Gguf gguf;

		memcpy(text + len + faults[i].skip, &faults[i].value, faults[i].size);
		assert_false(open_image(&gguf, &image, &err));
		infer_set_text(all, sizeof all, "%s %s %s", err.message, err.detail, err.hint);
		if (strstr(all, faults[i].words) == NULL)
			fail_msg("expected \"%s\", got \"%s\"", faults[i].words, all);
	}
}

static void
refuses_every_truncation(void **state)
{
	for (Image image = sound_image(); image.len-- > 0;)
	{
		InferError err;
		Gguf gguf;

		assert_false(open_image(&gguf, &image, &err));
		assert_int_equal(err.code, INFER_ERR_CORRUPT);
		assert_non_null(strstr(err.message, image.len < 4 ? "not a GGUF" : "truncated"));
	}
}

static void
assert_inside(const Gguf *gguf, const void *data, size_t len)
{
	size_t offset = (const char *) data - gguf->file.data;

	assert_true(offset <= gguf->file.len && len <= gguf->file.len - offset);
}

/* The sanitizers cannot see a read that leaves the file but stays in its last page. */
static void
assert_all_inside(const Gguf *gguf)
{
	for (const GgufValue *value = gguf->values; value < gguf->values + gguf->nvalues; value++)
	{
		const char *cursor = value->items;

		assert_inside(gguf, value->key.data, value->key.len);
		assert_inside(gguf, value->items, value->count * gguf_item_bytes(value->type));
		for (size_t i = 0; value->type == GGUF_STRING && i < value->count; i++)
		{
			Slice string = gguf_next_string(&cursor);

			assert_inside(gguf, string.data, string.len);
		}
	}
	for (size_t i = 0; i < gguf->ntensors; i++)
		assert_inside(gguf, gguf->tensors[i].data, gguf->tensors[i].bytes);
}

static void
survives_damage(void **state)
{
	const int rounds = 20000;
	unsigned short seed[3] = {1};
	int accepted = 0;

	for (int round = 0; round < rounds; round++)
	{
		Image image = sound_image();
		InferError err;
		Gguf gguf;

		for (int i = 0; i <= round % 3; i++)
			image.bytes[nrand48(seed) % image.len] =
				(char) (nrand48(seed) % (round % 2 ? 256 : 16));
		if (open_image(&gguf, &image, &err))
		{
			assert_all_inside(&gguf);
			accepted++;
		}
		else
			assert_true(err.code == INFER_ERR_CORRUPT || err.code == INFER_ERR_UNSUPPORTED);
		gguf_close(&gguf);
	}
	assert_in_range(accepted, rounds / 10, rounds - rounds / 10);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_both_versions), cmocka_unit_test(the_writer_gives_the_same_header),
		cmocka_unit_test(names_each_fault),	   cmocka_unit_test(refuses_every_truncation),
		cmocka_unit_test(survives_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
