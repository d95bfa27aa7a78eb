/*
 * family.h
 *		How each family of Hugging Face models maps to a GGUF architecture.
 */
#ifndef INFER_FAMILY_H
#define INFER_FAMILY_H

#include "base/json.h"

#define FAMILY_NAMES 5 /* in a list, with the NULL that ends it */

/* A tensor's length along one axis, in terms of the configuration. */
typedef enum Extent
{
	EXTENT_NONE, /* the rows of a vector */
	EXTENT_WIDTH,
	EXTENT_FFN,
	EXTENT_GATE_AND_UP,
	EXTENT_HEAD,
	EXTENT_QUERIES,
	EXTENT_KEYS,
	EXTENT_QKV,
	EXTENT_VOCABULARY,
	EXTENT_POSITIONS,
	EXTENT_SEGMENTS
} Extent;

typedef enum TensorKind
{
	KIND_PLAIN,
	KIND_ROTATED,	 /* its rows are heads that RoPE turns */
	KIND_TRANSPOSED, /* the source has a row for each input */
	KIND_TABLE,		 /* small, and added to the embedding, so it stays in F32 */
	KIND_EMBEDDING,
	KIND_HEAD /* may be absent, and the embedding then serves; it lies outside the body */
} TensorKind;

/* The names lack ".weight" or ".bias", and any prefix.  NULL ends a list. */
typedef struct TensorRule
{
	const char *source;
	const char *target;
	Extent rows;
	Extent columns;
	TensorKind kind;
} TensorRule;

/* Which layers "sliding_window" applies to. */
typedef enum WindowRule
{
	WINDOW_NEVER,
	/* "layer_types" overrides these. */
	WINDOW_EVERYWHERE,
	WINDOW_PERIODIC,
	WINDOW_LATE_LAYERS,
	WINDOW_WITHOUT_ROPE
} WindowRule;

typedef struct Family
{
	const char *model_type;			   /* in config.json */
	const char *classes[FAMILY_NAMES]; /* likewise */
	const char *architecture;		   /* in GGUF */
	/*
	 * JSON, with the settings that it gives another default than llama does.  A setting that llama
	 * lacks counts only in a family that names it here.
	 */
	const char *defaults;
	WindowRule windows;
	bool norms_add_one;

	const char *bodies[FAMILY_NAMES]; /* the prefixes that its checkpoints put before the body */
	const char *layers;				  /* within the body */
	const TensorRule *outer_tensors;  /* the first is the embedding */
	const TensorRule *layer_tensors[FAMILY_NAMES];
	const char *unused[FAMILY_NAMES]; /* parts of the names of tensors that text does not need */
} Family;

/* The family that a config.json describes, or NULL with an error that names its architecture. */
extern const Family *family_of(const Json *config, InferError *err);

#endif
