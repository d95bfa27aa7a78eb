/*
 * backend.h
 *		What the forward pass asks of a device.
 *
 * A back end owns all activations, and the pass names only weights, so a device may queue the
 * operations and wait once, in pick().  Each row's result depends on that row's token and the
 * keys and values that it sees, never on other sequences.  No operation allocates or fails,
 * though a device as a whole can.
 */
#ifndef INFER_BACKEND_H
#define INFER_BACKEND_H

#include "model/kv_layout.h"
#include "model/profile.h"
#include "wire/request.h"

#define BATCH_MAX_ROWS 256
/* An encoder's step is larger, since it must hold each of its inputs whole. */
#define BATCH_CAPACITY ENCODER_MAX_TOKENS

/*
 * One token of one sequence.  Rows that share pages should be neighbours: they then share reads.
 * For an encoder, a sequence's rows must all be in one batch, in order, on pages of their own.
 */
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

/* What is wanted from one row. */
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

	/*
	 * Or, if this is set, the row needs no logits, and its final hidden state is added to these
	 * "width" floats.  Picks are added in order, so a sequence's rows can share one sum.
	 */
	float *state;
} Pick;

/* One step's work.  Picks are in the order of their rows. */
typedef struct Batch
{
	int nrows;
	int npicks;
	BatchRow rows[BATCH_CAPACITY];
	Pick picks[BATCH_CAPACITY];
} Batch;

typedef struct Backend Backend;

/* The comments name the activations: hidden, normed, qkv, attended, gated and logits. */
typedef struct BackendOps
{
	/* hidden = the sum of the tables' rows for the batch's tokens and positions */
	void (*embed)(Backend *backend, const Embedding *embedding, const Batch *batch);
	/* normed = norm(hidden); with NORMS_ON_STREAM, hidden = normed too */
	void (*normalize)(Backend *backend, const Norm *norm);
	/* qkv = normed times three matrices; the keys, normed and rotated, and values are cached */
	void (*project_qkv)(Backend *backend, const Layer *layer);
	/* Forgets the rows that no pick wants. */
	void (*keep_picked_rows)(Backend *backend, const Batch *batch);
	/* attended = the queries' attention over the cache; hidden += post_norm(attended * output) */
	void (*attend)(Backend *backend, const Layer *layer);
	/* gated = activation(normed * gate) * (normed * up); hidden += post_norm(gated * down) */
	void (*feed_forward)(Backend *backend, const Layer *layer);
	/* state += normed for the picks that have one, whose rows are then forgotten */
	void (*take_states)(Backend *backend, const Batch *batch);
	/* logits = soft_cap(normed * head) */
	void (*project_logits)(Backend *backend, const Matrix *head);
	/* Fills in the batch's picks.  It may overwrite the logits. */
	void (*pick)(Backend *backend, Batch *batch);

	/* The logits for one of the picks that have no state, counting only those, until pick(). */
	const float *(*logits)(Backend *backend, int pick);
	void (*copy_page)(Backend *backend, KvTier tier, int from, int to);
	/* The page's contents will not be read again.  NULL unless it has pages of its own. */
	void (*forget_page)(Backend *backend, KvTier tier, int page);
	void (*free)(Backend *backend);
} BackendOps;

struct Backend
{
	const BackendOps *ops;
	int max_rows; /* in one batch */
	int max_picks;
	Profile profile;		   /* stays zero if its operations are queued */
	uint64_t max_used_bytes;   /* of the pages that sequences hold at once, if it forgets pages */
	const InferError *failure; /* set by pick() if the device has failed; its results are void */
};

/* Runs a batch through the model as far as the logits.  Its picks are filled in by pick(). */
extern void model_forward(const Model *model, Backend *backend, const Batch *batch);

#endif
