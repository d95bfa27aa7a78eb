/*
 * driver.c
 *		Opens NVIDIA's driver library, and finds its functions.
 */
#include "model/cuda/driver.h"

#include <dlfcn.h>
#include <string.h>

#define SYMBOL(name, suffix, parameters) {#name suffix, offsetof(Driver, name)},
static const struct
{
	const char *name;
	size_t offset;
} symbols[] = {DRIVER_FUNCTIONS(SYMBOL)};

static void *
open_library(void)
{
	return dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL);
}

bool
driver_is_installed(void)
{
	return open_library() != NULL;
}

bool
driver_load(Driver *driver, InferError *err)
{
	void *library = open_library();

	if (library == NULL)
	{
		infer_fail(err, INFER_ERR_NO_DEVICE, "could not load the CUDA driver");
		infer_detail(err, "The loader said: %s.", dlerror());
		return infer_hint(err, "Install NVIDIA's driver, or set infer.device to auto or cpu.");
	}
	for (size_t i = 0; i < COUNT_OF(symbols); i++)
	{
		void *function = dlsym(library, symbols[i].name);

		if (function == NULL)
		{
			infer_fail(err, INFER_ERR_NO_DEVICE, "the CUDA driver is too old");
			infer_detail(err, "It lacks the function %s.", symbols[i].name);
			return infer_hint(err, "Install a newer driver, or set infer.device to auto or cpu.");
		}
		memcpy((char *) driver + symbols[i].offset, &function, sizeof function);
	}
	return true;
}
