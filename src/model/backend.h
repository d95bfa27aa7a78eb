/*
 * backend.h
 *		What the forward pass asks of a device.
 *
 * A back end owns all activations, and the pass names only weights, so a device may queue the
 * operations and wait once, in pick().  Each row's result depends on that row's token and the
 * keys and values before it, never on the other rows.  No operation allocates or fails.
 */
#ifndef INFER_BACKEND_H
#define INFER_BACKEND_H

#include "model/kv_layout.h"
#include "wire/request.h"

#define BATCH_MAX_ROWS 256

/* One token of one sequence.  Rows that share pages should be neighbours: they then share reads. */
typedef struct BatchRow
{
	int32_t token;
	int32_t position;
	const int32_t *pages[KV_TIERS]; /* the sequence's, by position / PAGE_TOKENS */
} BatchRow;

typedef struct SeenToken
{
	int32_t token;
	int32_t times_generated; /* 0 if it is only in the prompt */
} SeenToken;

/* What is wanted from one row's logits. */
typedef struct Pick
{
	int row;

	/* Either a token is chosen, */
	const WireSampling *sampling;
	uint64_t noise_key;
	const SeenToken *seen; /* to be penalized */
	int nseen;
	const int32_t *banned;
	int nbanned;
	const uint64_t *allowed; /* a bit for each token, or NULL for all */
	int32_t token;

	/* or, if "sampling" is NULL, some are scored. */
	const int32_t *scored;
	int nscored;
	float *logprobs;
} Pick;

/* One step's work.  Picks are in the order of their rows. */
typedef struct Batch
{
	int nrows;
	int npicks;
	BatchRow rows[BATCH_MAX_ROWS];
	Pick picks[BATCH_MAX_ROWS];
} Batch;

typedef struct Backend Backend;

/* The comments name the activations: hidden, normed, qkv, attended, gated and logits. */
typedef struct BackendOps
{
	/* hidden = the rows of the table for the batch's tokens */
	void (*embed)(Backend *backend, const Matrix *table, const Batch *batch);
	/* normed = rms_norm(hidden) * weights */
	void (*normalize)(Backend *backend, const float *weights);
	/* qkv = normed times the three matrices; the keys, rotated, and the values go to the cache */
	void (*project_qkv)(Backend *backend, int layer, const Matrix *query, const Matrix *key,
						const Matrix *value);
	/* Forgets the rows that no pick wants. */
	void (*keep_picked_rows)(Backend *backend, const Batch *batch);
	/* attended = the rotated queries' attention over the cache; hidden += attended * output */
	void (*attend)(Backend *backend, int layer, const Matrix *output);
	/* gated = silu(normed * gate) * (normed * up); hidden += gated * down */
	void (*feed_forward)(Backend *backend, const Matrix *gate, const Matrix *up,
						 const Matrix *down);
	/* logits = normed * head */
	void (*project_logits)(Backend *backend, const Matrix *head);
	/* Fills in the batch's picks.  It may overwrite the logits. */
	void (*pick)(Backend *backend, Batch *batch);

	/* The logits for one pick, until pick() is called. */
	const float *(*logits)(Backend *backend, int pick);
	void (*copy_page)(Backend *backend, KvTier tier, int from, int to);
	void (*free)(Backend *backend);
} BackendOps;

struct Backend
{
	const BackendOps *ops;
	int max_picks; /* in one batch */
};

/* Runs a batch through the model as far as the logits. */
extern void model_forward(const Model *model, Backend *backend, const Batch *batch);

#endif
