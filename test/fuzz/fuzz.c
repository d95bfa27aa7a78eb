/*
 * fuzz.c
 *		What the fuzz targets share.
 */
#include "test/fuzz/fuzz.h"

#include <stdatomic.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "cli/json_text.h"

#define INPUTS_PER_REFUSAL 8

const FuzzTarget *const fuzz_targets[] = {
	&gguf_target,	&safetensors_target, &tokenizer_target, &jinja_target,
	&schema_target, &regex_target,		 &wire_target,		NULL,
};

static atomic_size_t allocations;
static atomic_size_t allocated_bytes;
static size_t most_bytes;
static size_t refused_allocation;

uint64_t
fuzz_hash(Slice input)
{
	return XXH3_64bits(input.data, input.len);
}

static bool
allow_allocation(size_t bytes)
{
	return ++allocations != refused_allocation && bytes <= most_bytes &&
		   atomic_fetch_add(&allocated_bytes, bytes) + bytes <= most_bytes;
}

void
fuzz_check_error(const InferError *err)
{
	if (err->code == INFER_ERR_INTERNAL || err->code >= INFER_ERR_COUNT || err->message[0] == '\0')
		fail_msg("error %d: %s. %s", err->code, err->message, err->detail);
}

static void
attempt_refusing(size_t allocation, bool (*attempt)(void *, InferError *), void *state)
{
	InferError err = {0};
	bool ok;

	allocations = allocated_bytes = 0;
	refused_allocation = allocation;
	infer_alloc_hook = allow_allocation;
	ok = attempt(state, &err);
	infer_alloc_hook = NULL;
	if (!ok)
		fuzz_check_error(&err);
}

void
fuzz_attempt(Slice input, size_t megabytes, bool (*attempt)(void *, InferError *), void *state)
{
	uint64_t seed = fuzz_hash(input);

	most_bytes = megabytes << 20;
	attempt_refusing(0, attempt, state);
	if (allocations > 0 && random_below(&seed, INPUTS_PER_REFUSAL) == 0)
		attempt_refusing(1 + random_below(&seed, allocations), attempt, state);
}

const Json *
fuzz_description(Slice input, JsonKind kind, Arena *arena)
{
	const Json *json = json_parse(input, "the input", arena, &(InferError){0});

	return json_is(json, kind) ? json : NULL;
}

int64_t
fuzz_integer(const Json *value)
{
	int64_t integer = 0;

	json_to_int(value, &integer);
	return integer;
}

void
append_slice(ByteBuffer *buffer, Slice bytes)
{
	InferError err;

	assert_true(buffer_append(buffer, bytes.data, bytes.len, &err));
}

void
append_json(ByteBuffer *buffer, const Json *value)
{
	InferError err;

	assert_true(json_text_append(buffer, value, &err));
}

void
append_contents(ByteBuffer *buffer, const Json *value)
{
	if (value->kind == JSON_STRING)
		append_slice(buffer, value->text);
	else
		append_json(buffer, value);
}

void
append_key(ByteBuffer *buffer, Slice key)
{
	append_repeated(buffer, ",", buffer->data[buffer->len - 1] != '{');
	append_json(buffer, &(Json){.kind = JSON_STRING, .text = key});
	append_repeated(buffer, ":", 1);
}

void
give_seed(SeedTaker take, ByteBuffer *seed)
{
	take(buffer_slice(seed));
	buffer_free(seed);
}
