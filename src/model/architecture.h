/*
 * architecture.h
 *		How each family of models differs from the others.
 *
 * A row holds what a GGUF file takes for granted.  Whatever a file says for itself, such as its
 * biases, its scales and its RoPE, is followed in any family.
 */
#ifndef INFER_ARCHITECTURE_H
#define INFER_ARCHITECTURE_H

#include "base/error.h"
#include "base/slice.h"
#include "kernels/kernels.h"

/* Where the norms stand around a layer's two branches, attention and the feed-forward network. */
typedef enum NormPlacement
{
	NORMS_BEFORE,	/* x += branch(norm(x)) */
	NORMS_AROUND,	/* x += norm(branch(norm(x))) */
	NORMS_SHARED,	/* x += attention(norm(x)) + ffn(norm(x)), with one norm */
	NORMS_ON_STREAM /* x = norm(x + branch(x)), and the embedding has a norm too */
} NormPlacement;

/* The zero of each field is llama's way. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by meaning */
typedef struct Architecture
{
	const char *name; /* general.architecture, and the prefix of its keys */
	bool is_encoder;  /* each token sees the whole input, and there are no logits */

	NormPlacement norms;
	bool layer_norm; /* with a mean and a bias, in place of the RMS norm */
	bool qk_norm;	 /* each query and key has an RMS norm, ahead of RoPE */

	Activation activation;
	bool ungated;
	bool fused_gate; /* ffn_up holds the gate's rows, then its own */

	bool learned_positions; /* a table in place of RoPE */
	RopeStyle rope_style;
	float rope_base;		 /* 0 for the usual 10,000 */
	float local_rope_base;	 /* if set, layers with a sliding window have it, and no scaling */
	const char *rope_switch; /* if set, a key that turns RoPE off by being false */
	int no_rope_period;		 /* if set, the last of each so many layers has no RoPE */
	int global_period;		 /* if set, the last of each so many layers has no sliding window */

	bool scales_embedding; /* by the root of the width */
	/* With so many layers, scores are divided by the root of width / heads, not of head size. */
	int layers_scaled_by_width;
} Architecture;

/* NULL, with an error that names those we run, if there is none. */
extern const Architecture *architecture_named(Slice name, InferError *err);

/* Adds a name to the hint that lists what can be used. */
extern void architecture_hint(InferError *err, const char *name, bool is_last);

/* Is this the activation's name in a configuration? */
extern bool activation_is_named(Activation activation, Slice name);

#endif
