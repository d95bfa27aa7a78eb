/*
 * fuzz.h
 *		The fuzz targets, which libFuzzer and test/unit/test_fuzz_targets.c both run.
 *
 * A target fails as a test does: by a cmocka assertion or a sanitizer's report.
 */
#ifndef INFER_FUZZ_H
#define INFER_FUZZ_H

#include "test/unit/support.h"

#define PICK_ONE(seed, choices) (choices)[random_below(seed, COUNT_OF(choices))]

/* The strings that a parser's source spells, from which mutations draw. */
typedef struct Words
{
	const Slice *items;
	size_t count;
} Words;

typedef void (*SeedTaker)(Slice seed);

typedef struct FuzzTarget
{
	const char *name;
	void (*run)(Slice input);
	void (*make_seeds)(SeedTaker take);
	/* Optional.  Appends a variant of the input to "out", or nothing to leave it to libFuzzer. */
	void (*mutate)(Slice input, Slice donor, Words words, uint64_t seed, ByteBuffer *out);
} FuzzTarget;

extern const FuzzTarget gguf_target, safetensors_target, tokenizer_target, jinja_target,
	schema_target, regex_target, wire_target;
/* Ends with NULL. */
extern const FuzzTarget *const fuzz_targets[];

extern uint64_t fuzz_hash(Slice input);

/*
 * Runs the attempt with a cap on the bytes that it allocates, and checks the error if it fails.
 * For some inputs it runs it again, and refuses one of its allocations.
 */
extern void fuzz_attempt(Slice input, size_t megabytes, bool (*attempt)(void *, InferError *),
						 void *state);
/* Fails the test unless it is one that bad input may cause. */
extern void fuzz_check_error(const InferError *err);

/* NULL unless the input is JSON of this kind, which describes a file rather than being one. */
extern const Json *fuzz_description(Slice input, JsonKind kind, Arena *arena);
/* 0 unless the value is an integer. */
extern int64_t fuzz_integer(const Json *value);

extern void append_slice(ByteBuffer *buffer, Slice bytes);
extern void append_json(ByteBuffer *buffer, const Json *value);
/* A string's own bytes, or any other value as JSON. */
extern void append_contents(ByteBuffer *buffer, const Json *value);
/* Starts a member of an object that the buffer has opened. */
extern void append_key(ByteBuffer *buffer, Slice key);
/* Hands the buffer's bytes over, and frees it. */
extern void give_seed(SeedTaker take, ByteBuffer *seed);

/* mutate_json.c: changes one value, if the input is JSON. */
extern void mutate_json(Slice input, Slice donor, Words words, uint64_t seed, ByteBuffer *out);
/* mutate_jinja.c: grafts an expression or a statement on. */
extern void mutate_jinja(Slice input, Slice donor, Words words, uint64_t seed, ByteBuffer *out);

#endif
