/*
 * libfuzzer.c
 *		What libFuzzer calls, for the target that FUZZ_TARGET names.
 *
 * It writes that target's seeds into the folder FUZZ_SEEDS, if that is set, and reads the words for
 * its mutations from the dictionary FUZZ_WORDS.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/fuzz/fuzz.h"

#define MAX_WORDS 4096
/* So many mutations in each hundred know nothing of the input's form. */
#define BLIND_PERCENT 15

extern int LLVMFuzzerInitialize(int *argc, char ***argv);
extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
extern size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
extern size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
extern size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *donor,
										size_t donor_size, uint8_t *out, size_t most,
										unsigned seed);

static const FuzzTarget *target;
static Words words;

static void
write_seed(Slice seed)
{
	char path[4096];
	FILE *file;

	infer_set_text(path, sizeof path, "%s/seed-%016" PRIx64, getenv("FUZZ_SEEDS"), fuzz_hash(seed));
	file = fopen(path, "wb");
	assert_non_null(file);
	assert_int_equal(fwrite(seed.data, 1, seed.len, file), seed.len);
	assert_int_equal(fclose(file), 0);
}

static void
read_words(const char *path)
{
	static Slice items[MAX_WORDS];
	static char texts[MAX_WORDS][64];
	FILE *file = fopen(path, "r");
	size_t count = 0;

	assert_non_null(file);
	for (; count < MAX_WORDS && fscanf(file, " \"%63[^\"]\"", texts[count]) == 1; count++)
		items[count] = slice_of(texts[count]);
	assert_int_equal(fclose(file), 0);
	words = (Words){items, count};
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *name = getenv("FUZZ_TARGET");

	/* Outside a test, cmocka would otherwise exit without its message. */
	setenv("CMOCKA_TEST_ABORT", "1", true);
	for (size_t i = 0; name != NULL && fuzz_targets[i] != NULL; i++)
		if (strcmp(fuzz_targets[i]->name, name) == 0)
			target = fuzz_targets[i];
	if (target == NULL)
	{
		(void) fputs("FUZZ_TARGET does not name a target\n", stderr);
		exit(EXIT_FAILURE);
	}
	if (getenv("FUZZ_SEEDS") != NULL)
		target->make_seeds(write_seed);
	if (getenv("FUZZ_WORDS") != NULL)
		read_words(getenv("FUZZ_WORDS"));
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	target->run((Slice){(const char *) data, size});
	return 0;
}

/* Returns 0 if the target has no variant that fits. */
static size_t
mutate_in_form(Slice input, Slice donor, uint8_t *out, size_t most, uint64_t seed)
{
	ByteBuffer variant = {0};
	size_t size;

	if (target->mutate != NULL && words.count > 0)
		target->mutate(input, donor, words, seed, &variant);
	size = variant.len <= most ? variant.len : 0;
	memcpy(out, buffer_slice(&variant).data, size);
	buffer_free(&variant);
	return size;
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
	Slice input = {(const char *) data, size};
	size_t changed =
		seed % 100 < BLIND_PERCENT ? 0 : mutate_in_form(input, input, data, most, seed);

	return changed > 0 ? changed : LLVMFuzzerMutate(data, size, most);
}

size_t
LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *donor, size_t donor_size,
						  uint8_t *out, size_t most, unsigned seed)
{
	return mutate_in_form((Slice){(const char *) data, size},
						  (Slice){(const char *) donor, donor_size}, out, most, seed);
}
