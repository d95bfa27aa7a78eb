/*
 * write_families.c
 *		write_families FOLDER: makes a GGUF file of each small family model, for the SQL tests.
 */
#include <stdio.h>
#include <stdlib.h>

#include "test/unit/family_model.h"

int
main(int argc, char **argv)
{
	static const char *const types[] = {"q8_0", "f16", "q4_0"};
	const Json *fixtures = family_fixtures();

	for (size_t i = 0; argc == 2 && i < fixtures->count; i++)
	{
		char path[4096];
		FILE *file;
		Gguf gguf;

		(void) snprintf(path, sizeof path, "%s/%s.gguf", argv[1], fixtures->items[i].key.data);
		open_family_model(&fixtures->items[i], types[i % COUNT_OF(types)], &gguf);
		assert_non_null(file = fopen(path, "wb"));
		assert_int_equal(fwrite(gguf.file.data, 1, gguf.file.len, file), gguf.file.len);
		assert_int_equal(fclose(file), 0);
		gguf_close(&gguf);
	}
	return argc == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
