/*
 * weights.h
 *		A model's last layers and its head, copied to a GPU.
 */
#ifndef INFER_CUDA_WEIGHTS_H
#define INFER_CUDA_WEIGHTS_H

#include "model/backend_setup.h"
#include "model/cuda/memory.h"

/* A part that the model lacks is zeroed. */
typedef struct DeviceLayer
{
	DeviceNorm attention_norm;
	DeviceMatrix qkv[3];
	DeviceNorm query_norm;
	DeviceNorm key_norm;
	DeviceMatrix attention_output;
	DeviceNorm attention_post_norm;
	DeviceNorm ffn_norm;
	DeviceMatrix gate_and_up[2];
	DeviceMatrix down;
	DeviceNorm ffn_post_norm;
} DeviceLayer;

typedef struct DeviceWeights
{
	int first_layer;
	DeviceLayer *layers; /* from that one on */
	DeviceNorm output_norm;
	DeviceMatrix head;
} DeviceWeights;

/* With memory that only counts, this reads no weight. */
extern void weights_upload(DeviceWeights *weights, const BackendSetup *setup, int nlayers,
						   GpuMemory *memory);

#endif
