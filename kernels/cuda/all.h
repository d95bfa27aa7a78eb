/*
 * all.h
 *		Every kernel.  Include a device's definitions first.
 */
#ifndef INFER_CUDA_ALL_H
#define INFER_CUDA_ALL_H

#include "kernels/cuda/attention.h"
#include "kernels/cuda/pick.h"
#include "kernels/cuda/product_dp4a.h"
#include "kernels/cuda/product_floats.h"
#include "kernels/cuda/product_mma.h"
#include "kernels/cuda/rows.h"
#include "kernels/cuda/store.h"

#endif
