/*
 * write_models.c
 *		Writes a small random model of each family, and one of each tensor type, to a folder.
 *
 * usage: write_models FOLDER
 */
#include <stdio.h>
#include <stdlib.h>

#include "test/unit/family_model.h"

static void
save_and_close(Gguf *gguf, const char *folder, const char *name, const char *type)
{
	char path[4096];
	FILE *file;

	infer_set_text(path, sizeof path, "%s/%s-%s.gguf", folder, name, type);
	assert_non_null(file = fopen(path, "wb"));
	assert_int_equal(fwrite(gguf->file.data, 1, gguf->file.len, file), gguf->file.len);
	assert_int_equal(fclose(file), 0);
	gguf_close(gguf);
}

static void
write_families(const char *folder)
{
	static const char *const types[] = {"q8_0", "q4_0", "f16"};
	const Json *fixtures = family_fixtures();

	for (size_t i = 0; i < fixtures->count; i++)
	{
		const char *type = types[i % COUNT_OF(types)];
		Gguf gguf;

		open_family_model(&fixtures->items[i], type, &gguf);
		save_and_close(&gguf, folder, fixtures->items[i].key.data, type);
	}
}

static void
write_type(const char *folder, TensorType type)
{
	const TensorTypeInfo *info = tensor_type_info(type);
	RandomModel shape = small_model;
	Gguf gguf;

	shape.type = shape.head_type = type;
	if (info->block_weights > BLOCK_SIZE)
	{
		shape.width = shape.ffn_width = info->block_weights;
		shape.head_size = info->block_weights / shape.nheads;
	}
	open_random_model(&shape, &gguf);
	save_and_close(&gguf, folder, "random", info->name);
}

int
main(int argc, char **argv)
{
	assert_int_equal(argc, 2);
	write_families(argv[1]);
	for (TensorType type = 0; type < TENSOR_TYPE_LIMIT; type++)
		if (kernels_support(type))
			write_type(argv[1], type);
	return EXIT_SUCCESS;
}
