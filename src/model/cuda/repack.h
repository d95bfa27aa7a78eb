/*
 * repack.h
 *		Turns rows of stored weights into the form that the CUDA kernels read.
 */
#ifndef INFER_CUDA_REPACK_H
#define INFER_CUDA_REPACK_H

#include "kernels/cuda/interface.h"
#include "model/model.h"

/* All but its pointers. */
extern DeviceMatrix repack_describe(const Matrix *matrix);
extern void repack_row(const Matrix *matrix, const DeviceMatrix *form, int row, char *out);

/* Where a quantized type's stored block has its scale.  An offset follows it. */
extern size_t repack_scale_place(TensorType type);

#endif
