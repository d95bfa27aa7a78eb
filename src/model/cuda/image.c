/*
 * image.c
 *		Embeds the file that CUDA_IMAGE names.
 */
#include "model/cuda/image.h"

#include <stddef.h>

#define QUOTED(path) "\"" #path "\""
#define INCLUDE_FILE(path) ".incbin " QUOTED(path) "\n"

#ifdef CUDA_IMAGE
__asm__(".pushsection .rodata\n"
		".balign 16\n"
		"embedded_kernels:\n" INCLUDE_FILE(CUDA_IMAGE) ".popsection");
extern const char embedded_kernels[] __attribute__((visibility("hidden")));
#else
static const char *const embedded_kernels = NULL;
#endif

const void *
cuda_image(void)
{
	return embedded_kernels;
}
