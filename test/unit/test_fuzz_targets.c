/*
 * test_fuzz_targets.c
 *		Runs each fuzz target on its seeds, on a mutant of each, and on what fuzzing has found.
 */
#include <fcntl.h>
#include <glob.h>

#include "import/folder.h"
#include "test/fuzz/fuzz.h"

static const FuzzTarget *target;
static int nseeds;

static void
run_seed(Slice seed)
{
	const Slice items[] = {slice_of("items"), slice_of("join"), slice_of("string")};
	ByteBuffer mutant = {0};

	target->run(seed);
	if (target->mutate != NULL)
		target->mutate(seed, seed, (Words){items, COUNT_OF(items)}, fuzz_hash(seed), &mutant);
	target->run(buffer_slice(&mutant));
	buffer_free(&mutant);
	nseeds++;
}

static void
run_findings(void)
{
	Folder folder = {.name = ".", .fd = AT_FDCWD};
	char pattern[64];
	glob_t found = {0};
	InferError err;

	infer_set_text(pattern, sizeof pattern, "test/fuzz/findings/%s-*", target->name);
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
	{
		Slice input;

		assert_true(folder_read_text(&folder, found.gl_pathv[i], &input, &err));
		target->run(input);
	}
	globfree(&found);
	arena_free(&folder.arena);
}

static void
replay(void **state)
{
	target = *state;
	nseeds = 0;
	target->make_seeds(run_seed);
	assert_true(nseeds > 0);
	run_findings();
}

int
main(void)
{
	int failures = 0;

	for (const FuzzTarget *const *each = fuzz_targets; *each != NULL; each++)
	{
		const struct CMUnitTest tests[] = {
			{(*each)->name, replay, .initial_state = (void *) *each}};

		failures += cmocka_run_group_tests(tests, NULL, NULL);
	}
	return failures;
}
