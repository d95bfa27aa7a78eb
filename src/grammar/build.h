/*
 * build.h
 *		The memory, the budget and the way out of one compilation.
 *
 * Everything that a compilation makes lies in its two arenas, so a failure jumps straight to the
 * caller, which frees them.  Work is counted and not timed: whether a schema is refused does not
 * depend on the machine or its load.
 */
#ifndef INFER_GRAMMAR_BUILD_H
#define INFER_GRAMMAR_BUILD_H

#include <setjmp.h>

#include "base/json.h"

/* A length or a count that nothing reaches.  Two of them can be added. */
#define UNBOUNDED (INT32_MAX / 2)

typedef struct Build
{
	Arena *kept;	   /* for what the grammar may point to */
	Arena *scratch;	   /* for what it does not */
	int64_t work;	   /* so far, in steps of a few nanoseconds */
	const Json *root;  /* NULL if the text is a regular expression */
	const Json *place; /* the part of the schema at hand */
	const struct Lexicon *lexicon;
	InferError *err;
	const char *hint; /* for the next build_fail(), or NULL */
	jmp_buf escape;
} Build;

/* Zeroed room for count items. */
extern void *build_alloc(Build *build, Arena *arena, size_t count, size_t size);
#define KEEP(build, Type, count) ((Type *) build_alloc(build, (build)->kept, count, sizeof(Type)))
#define SCRATCH(build, Type, count) \
	((Type *) build_alloc(build, (build)->scratch, count, sizeof(Type)))

/* An array in the scratch arena that grows.  A zeroed one is empty. */
#define VECTOR(Type) \
	struct \
	{ \
		Type *items; /* NOLINT(bugprone-macro-parentheses) */ \
		int count; \
		int capacity; \
	}
#define PUSH(build, vector, ...) \
	((vector).items = build_grow(build, (vector).items, (vector).count, &(vector).capacity, \
								 sizeof(__typeof__(*(vector).items))), \
	 (vector).items[(vector).count] = (__VA_ARGS__), (vector).count++)

extern void *build_grow(Build *build, void *items, int count, int *capacity, size_t size);
/* A copy in the kept arena. */
extern void *build_keep(Build *build, const void *items, size_t count, size_t size);

extern void build_spend(Build *build, int64_t work);

/* The error's detail names build->place. */
extern _Noreturn void build_fail(Build *build, InferErrorCode code, const char *format, ...)
	PRINTF_LIKE(3, 4);
extern _Noreturn void build_too_complex(Build *build);
/* Leaves with the error that build->err holds. */
extern _Noreturn void build_abandon(Build *build);

/* Numbers distinct lists of integers from 0, in the order met.  A zeroed one is empty. */
typedef struct Numbered
{
	const int32_t *values;
	int count;
	uint32_t hash;
} Numbered;

typedef struct Numbering
{
	VECTOR(Numbered) lists;
	int32_t *slots; /* one more than a list's number, or 0 */
	uint32_t nslots;
} Numbering;

extern int number_list(Build *build, Numbering *numbering, const int32_t *values, int count);
/* Sorts, drops repeats and returns how many are left. */
extern int sort_distinct(int32_t *values, int count);

#endif
