/*
 * image.c
 *		Embeds the kernels, whose folder the build gives to the assembler.
 */
#include "model/cuda/image.h"

#include <stddef.h>

#ifdef HAS_CUDA_IMAGE
__asm__(".pushsection .rodata\n"
		".balign 16\n"
		"embedded_kernels:\n"
		".incbin \"kernels.fatbin\"\n"
		".popsection");
extern const char embedded_kernels[] __attribute__((visibility("hidden")));
#else
static const char *const embedded_kernels = NULL;
#endif

const void *
cuda_image(void)
{
	return embedded_kernels;
}
