/*
 * device.h
 *		Chooses where a model runs, and makes its back end.
 */
#ifndef INFER_DEVICE_H
#define INFER_DEVICE_H

#include "model/backend_setup.h"

#define GPU_LAYERS_THAT_FIT (-1)

typedef struct Device
{
	Backend *backend;
	struct Gpu *gpu;
	int gpu_number;
	int gpu_layers;		/* 0 if all of it runs on the CPU */
	bool is_whole;		/* all of its layers are on the GPU */
	InferError refusal; /* why "auto" passed over a GPU; otherwise its message is empty */
} Device;

/* "name" is as for infer.device.  Call device_close() even if this fails. */
extern bool device_open(Device *device, const BackendSetup *setup, const char *name, int gpu_layers,
						InferError *err);
/* A back end for the draft of the device's model.  Free it before the device is closed. */
extern Backend *device_add_draft(const Device *device, const BackendSetup *setup, InferError *err);
/* Safe on a zeroed Device. */
extern void device_close(Device *device);

#endif
