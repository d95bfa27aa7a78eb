/*
 * support.c
 *		What the cmocka tests share.
 */
#include "test/unit/support.h"

#include <stdio.h>

#include "base/alloc.h"

static size_t allocations;
static size_t first_refused;
static size_t last_refused;

const Json *
read_json_file(const char *path, Arena *arena)
{
	FILE *file = fopen(path, "rb");
	ByteBuffer text = {0};
	InferError err;
	char block[4096];
	const Json *json;

	assert_non_null(file);
	for (size_t len; (len = fread(block, 1, sizeof block, file)) > 0;)
		assert_true(buffer_append(&text, block, len, &err));
	assert_int_equal(fclose(file), 0);
	json = json_parse(buffer_slice(&text), path, arena, &err);
	buffer_free(&text);
	assert_non_null(json);
	return json;
}

void
append_repeated(ByteBuffer *buffer, const char *piece, size_t times)
{
	size_t len = strlen(piece);
	InferError err;

	while (times-- > 0)
		if (!buffer_append(buffer, piece, len, &err))
			fail_msg("%s", err.message);
}

bool
take_equal_numbers(ByteBuffer *actual, const Json *expected)
{
	bool equal = actual->len == expected->count * sizeof(int32_t);
	int64_t number;

	for (size_t i = 0; equal && i < expected->count; i++)
		equal =
			json_to_int(&expected->items[i], &number) && number == ((int32_t *) actual->data)[i];
	buffer_free(actual);
	return equal;
}

void
expect_error(const InferError *err, InferErrorCode code, const char *words)
{
	if (err->code != code || (!strstr(err->message, words) && !strstr(err->detail, words)))
		fail_msg("expected error %d with \"%s\", but got %d: %s. %s", code, words, err->code,
				 err->message, err->detail);
}

static bool
allow_allocation(size_t bytes)
{
	allocations++;
	return allocations < first_refused || allocations > last_refused;
}

static bool
attempt_refusing(bool (*attempt)(void *state, InferError *err), void *state, size_t first,
				 size_t last)
{
	InferError err;
	bool ok;

	allocations = 0;
	first_refused = first;
	last_refused = last;
	infer_alloc_hook = allow_allocation;
	ok = attempt(state, &err);
	infer_alloc_hook = NULL;
	if (!ok)
		expect_error(&err, INFER_ERR_OUT_OF_MEMORY, "");
	return ok;
}

size_t
count_allocations(bool (*attempt)(void *state, InferError *err), void *state)
{
	assert_true(attempt_refusing(attempt, state, SIZE_MAX, SIZE_MAX));
	return allocations;
}

void
sweep_allocations(bool (*attempt)(void *state, InferError *err), void *state)
{
	size_t count = count_allocations(attempt, state);
	size_t failures = 0;

	for (size_t n = 1; n <= count; n++)
	{
		failures += !attempt_refusing(attempt, state, n, n);
		failures += !attempt_refusing(attempt, state, n, SIZE_MAX);
	}
	assert_true(failures > 0);
}
