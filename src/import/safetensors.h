/*
 * safetensors.h
 *		The tensors in a model's safetensors files.
 *
 * Once a file is accepted, each of its tensors lies inside it and has the size of its shape.
 */
#ifndef INFER_SAFETENSORS_H
#define INFER_SAFETENSORS_H

#include "import/dtype.h"
#include "import/folder.h"

#define SAFETENSORS_MAX_FILES 512

typedef struct Safetensor
{
	Slice name;
	const Dtype *dtype;
	int ndimensions;
	uint64_t rows; /* the product of every dimension but the last */
	uint64_t columns;
	const File *file;
	uint64_t offset; /* from the start of the file */
	uint64_t bytes;
	bool used; /* for the caller */
} Safetensor;

/* A zeroed Safetensors is empty and ready for use. */
typedef struct Safetensors
{
	int nfiles;
	File files[SAFETENSORS_MAX_FILES];
	size_t count;
	Safetensor *tensors; /* sorted by name */
} Safetensors;

/* Add model.safetensors, or else the shards that its index lists.  Names live in the folder. */
extern bool safetensors_open(Safetensors *set, Folder *folder, InferError *err);
extern void safetensors_close(Safetensors *set);

/* Fails unless its type can be widened to floats. */
extern bool safetensor_check_numbers(const Safetensor *tensor, InferError *err);

/* Do they have the same type, shape and bytes? */
extern bool safetensors_compare(const Safetensor *a, const Safetensor *b, bool *same,
								InferError *err);

/* NULL if there is none. */
extern Safetensor *safetensors_find(const Safetensors *set, const char *name);

#endif
