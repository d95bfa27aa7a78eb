/*
 * declarations.c
 *		Compiles only if our declarations of the driver agree with the toolkit's.
 */
#include "model/cuda/driver.h"

/* Declared before the toolkit's macros can rename anything. */
#define OUR_TYPE(name, suffix, parameters) typedef __typeof__(((Driver *) 0)->name) Our_##name;
DRIVER_FUNCTIONS(OUR_TYPE)

#include <cuda.h>

#define CHECK_CONSTANT(ours, theirs, value) _Static_assert((int) (theirs) == (value), #theirs);
DRIVER_CONSTANTS(CHECK_CONSTANT)

#define SPELLING(symbol) #symbol
#define CHECK_FUNCTION(name, suffix, parameters) \
	_Static_assert(__builtin_types_compatible_p(Our_##name, __typeof__(&(name))), \
				   "the type of " #name); \
	_Static_assert(__builtin_strcmp(#name suffix, SPELLING(name)) == 0, "the symbol of " #name);
DRIVER_FUNCTIONS(CHECK_FUNCTION)
