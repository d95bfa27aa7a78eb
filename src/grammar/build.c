/*
 * build.c
 *		The memory, the budget and the way out of one compilation.
 */
#include "grammar/build.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_WORK 60000000
#define MAX_BYTES ((size_t) 128 << 20)

void *
build_alloc(Build *build, Arena *arena, size_t count, size_t size)
{
	void *block;

	if (count > MAX_BYTES ||
		build->kept->reserved + build->scratch->reserved + count * size > MAX_BYTES)
		build_too_complex(build);
	build_spend(build, 2 + (int64_t) (count * size / 16));
	block = arena_alloc(arena, count, size, build->err);
	if (block == NULL)
		build_abandon(build);
	return block;
}

void *
build_grow(Build *build, void *items, int count, int *capacity, size_t size)
{
	void *larger;

	if (count < *capacity)
		return items;
	*capacity = MAX_OF(2 * count, 4);
	larger = build_alloc(build, build->scratch, *capacity, size);
	return count > 0 ? memcpy(larger, items, count * size) : larger;
}

void *
build_keep(Build *build, const void *items, size_t count, size_t size)
{
	void *copy = build_alloc(build, build->kept, count, size);

	return count > 0 ? memcpy(copy, items, count * size) : copy;
}

void
build_spend(Build *build, int64_t work)
{
	build->work += work;
	if (build->work > MAX_WORK)
		build_too_complex(build);
}

/* As a JSON Pointer spells it. */
static void
append_key(char *path, size_t size, size_t len, Slice key)
{
	if (len + 1 < size)
		path[len++] = '/';
	for (size_t i = 0; i < key.len && len + 2 < size; i++)
		if (key.data[i] == '/' || key.data[i] == '~')
		{
			path[len++] = '~';
			path[len++] = key.data[i] == '/' ? '1' : '0';
		}
		else
			path[len++] = key.data[i];
	path[len] = '\0';
}

/* Appends the steps from a value to one inside it.  False, adding nothing, if it is not there. */
static bool
append_path(char *path, size_t size, const Json *from, const Json *to)
{
	size_t len = strlen(path);

	if (from == to)
		return true;
	for (size_t i = 0; i < from->count; i++)
	{
		if (from->kind == JSON_OBJECT)
			append_key(path, size, len, from->items[i].key);
		else
			(void) snprintf(path + len, size - len, "/%zu", i);
		if (append_path(path, size, &from->items[i], to))
			return true;
	}
	path[len] = '\0';
	return false;
}

void
build_fail(Build *build, InferErrorCode code, const char *format, ...)
{
	char message[sizeof build->err->message];
	char path[400] = "#";
	va_list arguments;

	va_start(arguments, format);
	(void) vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	infer_fail(build->err, code, "%s", message);
	if (build->root != NULL && append_path(path, sizeof path, build->root, build->place))
		infer_detail(build->err, "The place in the schema is %s.", path);
	if (build->hint != NULL)
		infer_hint(build->err, "%s", build->hint);
	build_abandon(build);
}

void
build_too_complex(Build *build)
{
	build_fail(build, INFER_ERR_TOO_COMPLEX, "%s is too complex",
			   build->root != NULL ? "schema" : "regular expression");
}

void
build_abandon(Build *build)
{
	longjmp(build->escape, 1);
}

static int32_t *
find_slot(const Numbering *numbering, Numbered list)
{
	for (uint32_t at = list.hash;; at++)
	{
		int32_t *slot = &numbering->slots[at & (numbering->nslots - 1)];
		const Numbered *other = *slot > 0 ? &numbering->lists.items[*slot - 1] : NULL;

		if (other == NULL ||
			(other->hash == list.hash && other->count == list.count &&
			 memcmp(other->values, list.values, list.count * sizeof(int32_t)) == 0))
			return slot;
	}
}

static void
add_slots(Build *build, Numbering *numbering)
{
	numbering->nslots = MAX_OF(4 * numbering->nslots, 32);
	numbering->slots = SCRATCH(build, int32_t, numbering->nslots);
	for (int i = 0; i < numbering->lists.count; i++)
		*find_slot(numbering, numbering->lists.items[i]) = i + 1;
}

int
number_list(Build *build, Numbering *numbering, const int32_t *values, int count)
{
	Numbered list = {values, count, 0};
	int32_t *slot;

	build_spend(build, 4 + count);
	for (int i = 0; i < count; i++)
	{
		list.hash = (list.hash + (uint32_t) values[i] + 1) * 0x9E3779B1;
		list.hash ^= list.hash >> 15;
	}
	if (2 * (uint32_t) numbering->lists.count >= numbering->nslots)
		add_slots(build, numbering);
	slot = find_slot(numbering, list);
	if (*slot == 0)
	{
		list.values = memcpy(SCRATCH(build, int32_t, count), values, count * sizeof(int32_t));
		*slot = PUSH(build, numbering->lists, list) + 1;
	}
	return *slot - 1;
}

static int
compare_integers(const void *a, const void *b)
{
	int32_t x = *(const int32_t *) a;
	int32_t y = *(const int32_t *) b;

	return (x > y) - (x < y);
}

int
sort_distinct(int32_t *values, int count)
{
	int kept = 0;

	if (count > 1)
		qsort(values, count, sizeof(int32_t), compare_integers);
	for (int i = 0; i < count; i++)
		if (kept == 0 || values[i] != values[kept - 1])
			values[kept++] = values[i];
	return kept;
}
