/*
 * kernels.h
 *		The table of operations that the CPU back end is made of.
 *
 * kernels/ref fills the table and defines each result to the bit.  A CPU level then replaces the
 * entries that it does faster, and callers never test the CPU.  A kernel allocates nothing and
 * starts no thread.  Every length is a multiple of BLOCK_SIZE: callers pad their rows.
 */
#ifndef INFER_KERNELS_H
#define INFER_KERNELS_H

#include "kernels/kv_block.h"
#include "kernels/tensor_type.h"

#define BLOCK_SIZE 32 /* activations that share a scale */
#define PANEL_ROWS 32 /* weight rows in a product, so that a panel's output is one block */
#define SUM_LANES 16  /* a float sum is this many partial sums, which are then added as a tree */

/* Activation i is scale * q[i].  A level may follow this with forms that suit its products. */
typedef struct ActivationBlock
{
	int8_t q[BLOCK_SIZE];
	float scale;
	/* Sums of q, times the scale, for weights that have an offset: */
	float total;
	float half_totals[2]; /* of the first 16 and of the last 16 */
} ActivationBlock;

/* The inputs of a product: float weights read the floats, and quantized weights the blocks. */
typedef struct Activations
{
	int tokens;
	int columns;
	const float *floats; /* [token][column] */
	size_t token_stride; /* in floats */
	const char *blocks;	 /* [block][token] */
	size_t block_stride; /* in bytes */
	size_t block_bytes;
} Activations;

typedef struct Panel
{
	TensorType type;
	const char *weights; /* PANEL_ROWS rows */
	size_t row_bytes;
	const char *ahead; /* the panel that this thread will want next; only ever prefetched */
} Panel;

typedef float PanelRow[PANEL_ROWS];

/* One query's softmax over the tiles seen so far, scaled by 2^-exponent. */
typedef struct Softmax
{
	float sums[SUM_LANES];
	float exponent;	  /* starts at minus infinity */
	uint32_t visible; /* a bit for each key of the next tile that the query may see; never 0 */
} Softmax;

/* Queries that all read one tile of keys and values. */
typedef struct Attention
{
	int count;
	int head_size;
	const float *queries; /* [count][head_size], scaled so that a score is a power of two */
	float *outputs;		  /* the same shape: weighted sums of values, not yet divided */
	Softmax *softmax;
	const float *keys;	 /* [head_size][TILE_KEYS] */
	const float *values; /* [head_size / BLOCK_SIZE][TILE_KEYS][BLOCK_SIZE] */
	const char *ahead;	 /* the stored tile that this thread will want next, to prefetch */
	size_t ahead_bytes;
} Attention;

/* Logits of at least "floor" have the weight 2^((logit - top) * scale), and the others none. */
typedef struct Weighting
{
	float floor;
	float top;
	float scale;
} Weighting;

typedef enum RopeStyle
{
	ROPE_ADJACENT, /* turns dimension 2j with 2j + 1 */
	ROPE_HALVES,   /* turns dimension j with j + size / 2 */
	ROPE_STYLES
} RopeStyle;

typedef enum Activation
{
	ACTIVATION_SILU,
	ACTIVATION_GELU_TANH, /* the usual approximation of the next one */
	ACTIVATION_GELU,
	ACTIVATIONS
} Activation;

typedef struct Kernels
{
	const char *name;
	size_t activation_bytes; /* of an ActivationBlock and what this level adds to it */
	/* Only to be timed: returns how many 8-bit products it did.  NULL in the reference. */
	uint64_t (*multiply_flat_out)(int rounds, uint32_t *seed);

	/* Block b of x goes to out + b * stride. */
	void (*quantize)(const float *x, int n, char *out, size_t stride);
	/* out[token][row] = the dot product of a row and a token.  NULL for a type we cannot run. */
	void (*product[TENSOR_TYPE_LIMIT])(const Panel *panel, const Activations *x, PanelRow *out);

	void (*add)(float *x, const float *y, int n);
	void (*scale)(float *x, float factor, int n);
	/* "width" is n without the padding. */
	void (*rms_norm)(const float *x, const float *weights, int n, int width, float epsilon,
					 float *out);
	/* out = x less its mean, with zeros for padding.  Its RMS norm is the LayerNorm of x. */
	void (*center)(const float *x, int n, int width, float *out);
	/* x = activation(x) * factors, which may be NULL for ones */
	void (*activate[ACTIVATIONS])(float *x, const float *factors, int n);
	/* x = cap * tanh(x / cap) */
	void (*soft_cap)(float *x, float cap, int n);
	/* x = x * cosines + partners * sines, for any even size; the sines carry their sign. */
	void (*rotate[ROPE_STYLES])(float *x, const float *cosines, const float *sines, int size);

	/* Rounds to halves that are all finite. */
	void (*narrow)(const float *x, int n, Half *out);
	/* Stored blocks to floats, in the order of Attention's keys or values. */
	void (*widen[KV_TYPES])(const char *blocks, int nblocks, KvSide side, float *out);
	/* Merges one tile into each query's softmax and output. */
	void (*attend)(const Attention *attention);

	/* The first of the greatest.  It passes over NaNs, and gives 0 if there is nothing else. */
	int (*argmax)(const float *x, int n);
	float (*total_weight)(const float *logits, int n, Weighting weighting);
	/* Copies the values of at least "floor", in order.  out has room for n. */
	int (*keep_above)(const float *x, int n, float floor, float *out);
	/* Replaces each logit by log2(weight) plus Gumbel noise: the argmax is then a fair draw. */
	void (*perturb)(float *logits, int n, Weighting weighting, uint64_t key);
} Kernels;

#define LEVEL_PARTS 2

typedef struct KernelLevel
{
	const char *name;
	bool (*runs_here)(void);
	void (*install[LEVEL_PARTS])(Kernels *kernels); /* or fewer */
} KernelLevel;

/* Slowest first.  A CPU may lack one and have a later one.  A NULL name ends the list. */
extern const KernelLevel kernel_levels[];

/* The best kernels that this CPU runs, up to the level named, or "auto".  False for no level. */
extern bool kernels_select(Kernels *kernels, const char *max_level);
extern bool kernels_select_among(const KernelLevel *levels, Kernels *kernels,
								 const char *max_level);

extern bool kernels_support(TensorType type);
/* One row of a supported type as floats, exactly; columns need only fill the type's blocks. */
extern void kernels_dequantize(TensorType type, const char *row, int columns, float *out);
extern float kernels_sum_lanes(const float lanes[SUM_LANES]);

#endif
