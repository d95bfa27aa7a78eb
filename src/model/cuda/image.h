/*
 * image.h
 *		The compiled kernels, which the build puts in the program if it has nvcc.
 */
#ifndef INFER_CUDA_IMAGE_H
#define INFER_CUDA_IMAGE_H

/* A fat binary, or NULL. */
extern const void *cuda_image(void);

#endif
