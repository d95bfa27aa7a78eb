/*
 * common.h
 *		The standard types and the few macros that every engine file uses.
 */
#ifndef INFER_COMMON_H
#define INFER_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INFER_VERSION "0.1"
#define CACHE_LINE 64

/* Files are measured as hubs measure them, and memory as PostgreSQL does. */
#define MEGABYTE UINT64_C(1000000)
#define MEBIBYTE (UINT64_C(1) << 20)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define DIVIDE_UP(n, unit) (((n) + (unit) -1) / (unit))
#define ROUND_UP(n, unit) (DIVIDE_UP(n, unit) * (unit))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(__printf__, format_at, first_at)))

#endif
