/*
 * test_import.c
 *		A whole import, with each allocation failed and each chance to cancel taken in turn.
 */
#include <unistd.h>

#include "base/alloc.h"
#include "import/import.h"
#include "test/unit/family_model.h"

static int countdown;
static bool keep_failing;

static void
write_model(const ScratchFolder *scratch, const char *name)
{
	write_family_folder(json_get(family_fixtures(), name), scratch);
}

static bool
may_go_on(void)
{
	countdown--;
	return keep_failing ? countdown > 0 : countdown != 0;
}

static bool
may_allocate(size_t bytes)
{
	return may_go_on();
}

static bool
observe(const WireImportProgress *progress, void *context)
{
	return may_go_on();
}

static int
lowest_free_descriptor(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

/* Fault number 1, 2, ... until a run meets none.  A run that gets past one must be right. */
static void
sweep(const ScratchFolder *scratch, Progress progress, InferErrorCode expected)
{
	char directory[sizeof scratch->path + 8];
	const ImportRequest request = {scratch->path, directory, .name = "m", .quantization = "q4_0"};
	int descriptor = lowest_free_descriptor();
	int failures = 0;
	WireImportResult sound;
	InferError err;

	infer_set_text(directory, sizeof directory, "%s/models", scratch->path);
	countdown = INT32_MAX;
	assert_true(import_model(&request, &(Progress){0}, &sound, &err));
	assert_int_equal(unlinkat(scratch->fd, "models/m", 0), 0);
	countdown = 0;
	for (int fault = 1; countdown <= 0; fault++)
	{
		Progress fresh = progress;
		WireImportResult result;

		countdown = fault;
		if (import_model(&request, &fresh, &result, &err))
		{
			assert_string_equal(result.sha256, sound.sha256);
			assert_int_equal(unlinkat(scratch->fd, "models/m", 0), 0);
		}
		else
		{
			assert_int_equal(err.code, expected);
			failures++;
		}
		assert_int_equal(rmdir(directory), 0); /* so it was empty */
		assert_int_equal(lowest_free_descriptor(), descriptor);
	}
	assert_true(failures > 10);
}

static void
survives_failed_allocations(void **state)
{
	write_model(*state, "fp8-blocks");
	infer_alloc_hook = may_allocate;
	for (int i = 0; i < 2; i++)
	{
		keep_failing = i;
		sweep(*state, (Progress){0}, INFER_ERR_OUT_OF_MEMORY);
	}
	infer_alloc_hook = NULL;
}

static void
can_be_cancelled_anywhere(void **state)
{
	write_model(*state, "bert");
	sweep(*state, (Progress){.observe = observe}, INFER_ERR_IO);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_folder_test(survives_failed_allocations),
		scratch_folder_test(can_be_cancelled_anywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
