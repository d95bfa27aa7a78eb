/*
 * family.h
 *		How each family of Hugging Face models maps to a GGUF architecture.
 */
#ifndef INFER_FAMILY_H
#define INFER_FAMILY_H

#include "base/json.h"

/* A tensor's length along one axis, in terms of the configuration. */
typedef enum Extent
{
	EXTENT_NONE, /* the rows of a vector */
	EXTENT_WIDTH,
	EXTENT_FFN,
	EXTENT_QUERIES,
	EXTENT_KEYS,
	EXTENT_VOCABULARY
} Extent;

typedef enum TensorKind
{
	KIND_PLAIN,
	KIND_ROTATED, /* its rows are heads that RoPE turns */
	KIND_EMBEDDING,
	KIND_HEAD /* may be absent, and the embedding then serves */
} TensorKind;

/* The names lack ".weight" or ".bias", and those in a layer lack its prefix.  NULL ends a list. */
typedef struct TensorRule
{
	const char *source;
	const char *target;
	Extent rows;
	Extent columns;
	TensorKind kind;
} TensorRule;

typedef struct Family
{
	const char *model_type;	  /* in config.json */
	const char *class_name;	  /* likewise */
	const char *architecture; /* in GGUF */
	bool interleave_rope;	  /* GGUF pairs neighbours where Hugging Face pairs halves */
	const char *layer_prefix;
	const TensorRule *outer_tensors;
	const TensorRule *layer_tensors;
} Family;

/* The family that a config.json describes, or NULL with an error that names its architecture. */
extern const Family *family_of(const Json *config, InferError *err);

#endif
