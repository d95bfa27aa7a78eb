/*
 * loader.h
 *		Takes a model's tensors from its file by name, and checks each one's type and shape.
 */
#ifndef INFER_LOADER_H
#define INFER_LOADER_H

#include "model/model.h"

#define OUTSIDE_LAYERS (-1)

typedef struct Loader
{
	Model *model;
	const Gguf *gguf;
	InferError *err;
	bool *used; /* for each tensor of the file */
	int layer;	/* whose prefix the names get */
	char name[64];
} Loader;

/* NULL if there is none. */
extern const GgufTensor *loader_find(Loader *loader, const char *stem, const char *suffix);

extern bool load_vector(Loader *loader, const char *stem, const char *suffix, int size,
						const float **out);
/* A table has as many rows as the file gives it, from "least" up.  It has no bias. */
extern bool load_table(Loader *loader, const char *stem, int least, Matrix *out);
extern bool load_linear(Loader *loader, const char *stem, int columns, int rows, Matrix *out);
/* Moves the first rows of a fused matrix, with their biases, to a matrix of their own. */
extern bool loader_split(Loader *loader, Matrix *fused, int rows, Matrix *out);

extern bool loader_check_all_used(const Loader *loader);

/* rope.c */
extern bool load_ropes(Loader *loader);

#endif
