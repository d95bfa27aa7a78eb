/*
 * device_name.h
 *		The values of infer.device, which both the server and the engine read.
 */
#ifndef INFER_DEVICE_NAME_H
#define INFER_DEVICE_NAME_H

#include <string.h>

#include "base/common.h"

#define DEVICE_NAME_HINT "Use auto, cpu, cuda, or cuda:N for the GPU with number N."

/* Other numbers are those of GPUs. */
#define DEVICE_AUTO (-1)
#define DEVICE_CPU (-2)
#define DEVICE_INVALID (-3)

static inline int
device_named(const char *name)
{
	size_t ndigits;
	int number = 0;

	if (strcmp(name, "auto") == 0)
		return DEVICE_AUTO;
	if (strcmp(name, "cpu") == 0)
		return DEVICE_CPU;
	if (strcmp(name, "cuda") == 0)
		return 0;
	if (strncmp(name, "cuda:", 5) != 0)
		return DEVICE_INVALID;
	name += 5;
	ndigits = strspn(name, "0123456789");
	if (ndigits == 0 || ndigits > 3 || name[ndigits] != '\0')
		return DEVICE_INVALID;
	while (*name != '\0')
		number = number * 10 + (*name++ - '0');
	return number;
}

#endif
