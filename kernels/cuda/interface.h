/*
 * interface.h
 *		The CUDA kernels, their arguments and their shapes: what the host and the device share.
 *
 * Every pointer here is to device memory.  No struct has padding, so launches can be compared as
 * bytes.
 */
#ifndef INFER_CUDA_INTERFACE_H
#define INFER_CUDA_INTERFACE_H

#include <stddef.h>
#include <stdint.h>

#define WARP 32
/* The rows of a matrix and of its input are padded with zeros to a multiple of this. */
#define COLUMN_UNIT 128
/* A page's place in the cache is counted in these. */
#define PLACE_BYTES 128
#define MAX_SHARED_BYTES (96 * 1024)

#ifndef __CUDACC__
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
#endif

/*
 * Every quantized type is uploaded in one form, with nothing lost.  A row is four planes, each with
 * an entry for every block of 32 weights, so that neighbouring lanes read neighbouring bytes:
 *
 *	low		the low "low_bits" bits of each weight, in as many words
 *	high	the "high_bits" above those.  Four and four stand for plain bytes: 16 in each plane
 *	factors	16 bits of small integers, for the types whose scales are shared by 8 blocks
 *	scales	a half for the scale, and one for the offset if there are any
 *
 * Weights 4i to 4i + 3 have a byte each of word i % bits, from bit i / bits * bits up.
 */
typedef struct WeightFormat
{
	uint8_t low_bits;
	uint8_t high_bits;
	uint8_t zero;	/* what is taken from those bits */
	uint8_t groups; /* in a block */
	uint8_t has_table;
	uint8_t has_offsets;
	uint8_t has_factors;
	uint8_t type; /* a TensorType */
} WeightFormat;

#define BLOCKS_PER_SHARED_SCALE 8

/* Floats have one plane.  Each 256 bytes of it are transposed, giving a partial sum 16 in a row. */
typedef struct DeviceMatrix
{
	const char *data;
	const float *bias;
	WeightFormat format;
	uint32_t row_bytes;
	uint32_t high_at;
	uint32_t factors_at;
	uint32_t scales_at;
	int32_t rows;
	float scale;
} DeviceMatrix;

/* The input of a product, a row for each token.  A form that no matrix needs is NULL. */
typedef struct DeviceInput
{
	float *floats;
	int8_t *q;
	float *terms; /* for each block, the four floats that end an ActivationBlock */
	int64_t stride;
} DeviceInput;

typedef struct DeviceRows
{
	float *floats;
	int64_t stride;
} DeviceRows;

typedef struct DeviceNorm
{
	const float *weights;
	const float *bias;
} DeviceNorm;

/* Products.  The grid's z chooses a matrix, its y some rows, and its x some tokens. */

#define PRODUCT_MATRICES 3

typedef struct ProductArguments
{
	DeviceMatrix matrices[PRODUCT_MATRICES];
	DeviceRows outputs[PRODUCT_MATRICES];
	DeviceInput input;
	int32_t ntokens;
	int32_t adds; /* to the outputs, in place of replacing them */
	float cap;	  /* a soft one, or 0 */
	int32_t first_row;
} ProductArguments;

#define DOT_ROWS 8
#define DOT_TOKENS 4
#define DOT_BLOCKS 64 /* of each row in one round */
#define DOT_THREADS (2 * DOT_BLOCKS + WARP)
#define DOT_LINE (2 * DOT_BLOCKS + 4)
#define DOT_SHARED_BYTES(tokens) ((2 * DOT_ROWS + (DOT_ROWS + 1) * (tokens)) * DOT_LINE * 4)

#define MMA_SMALL 32 /* rows and tokens */
#define MMA_LARGE 64
#define MMA_BLOCKS 8
#define MMA_THREADS 256
#define MMA_SHARED_BYTES(size) (2 * MMA_BLOCKS * (3 * (size) + 2) * 16)

#define FLOAT_FEW_ROWS 16
#define FLOAT_FEW_TOKENS 4
#define FLOAT_FEW_THREADS 64
#define FLOAT_MANY_ROWS 32
#define FLOAT_MANY_TOKENS 32
#define FLOAT_MANY_THREADS 256

/* Operations on whole rows. */

#define ROW_THREADS 256
#define NORMALIZE_MAX_THREADS 1024
#define NORMALIZE_SHARED_BYTES(padded_width) (((padded_width) + 1) * 4)

/* A block for each row of the result. */
typedef struct NormalizeArguments
{
	DeviceRows from;
	const int32_t *order; /* the row of "from" for each, or NULL for the same */
	DeviceNorm norm;
	DeviceInput to;
	DeviceRows sum; /* if set, the result is added to this, and goes nowhere else */
	int32_t width;
	float epsilon;
	int32_t centers;
	int32_t replaces; /* "from" too */
} NormalizeArguments;

#define NO_ACTIVATION (-1)

/* to = activation(from) * factors.  The grid's x chooses columns, and its y a row. */
typedef struct ActivateArguments
{
	DeviceRows from;
	DeviceRows factors; /* or NULL */
	DeviceInput to;
	int32_t width;
	int32_t activation;
} ActivateArguments;

/* Attention. */

typedef struct DeviceToken
{
	int32_t position;
	int32_t last_key;
	int32_t first_recent; /* page */
	int32_t table;		  /* where its sequence's places begin: for each page, one for each tier */
} DeviceToken;

/* One layer's view of the cache, and the shape of its heads. */
typedef struct DeviceCache
{
	char *pages;
	const DeviceToken *tokens;
	const uint32_t *places;
	int32_t types[2]; /* by tier */
	int32_t block_bytes[2];
	int32_t ntiers;
	int32_t first_tile; /* of the layer, within a page */
	int32_t nheads;
	int32_t nkv_heads;
	int32_t head_size;
	int32_t head_blocks;
} DeviceCache;

/* A warp for each head of queries, keys and values (x) of each token (y). */
typedef struct StoreArguments
{
	DeviceCache cache;
	DeviceRows projected[3];
	float *queries; /* [token][head][padded size], ready to meet the keys */
	const float *query_norm;
	const float *key_norm;
	DeviceRows rotations; /* a token's cosines and then its sines; NULL for no RoPE */
	int32_t rope_size;
	int32_t rope_style;
	float epsilon;
	float query_scale;
} StoreArguments;

#define BUNDLE_QUERIES 4
#define ATTEND_WARPS 4
#define ATTEND_THREADS (ATTEND_WARPS * WARP)
#define MERGE_THREADS 512 /* the largest head */
#define ATTEND_WARP_FLOATS(head_blocks) (BUNDLE_QUERIES * (2 * (head_blocks) + 1) * WARP)
/* One tile's result for one query: weighted values, 16 sums of weights, and their exponent. */
#define PARTIAL_FLOATS(head_blocks) (((head_blocks) + 1) * WARP)

/*
 * Queries that read the same tiles.  They are numbered token * group + member, and their tokens
 * are consecutive ones of a sequence, in one window of the cache.
 */
typedef struct Bundle
{
	int32_t first;
	int32_t count;
} Bundle;

/*
 * The grid's y is the KV head.  Without partials, a warp takes a bundle through all of its tiles.
 * With them it takes one tile, and "merge", a block for each head and token, does the rest.
 */
typedef struct AttendArguments
{
	DeviceCache cache;
	const float *queries;
	const Bundle *bundles;
	DeviceInput to;
	float *partials; /* [token][head][ntiles + 1]; the last is carried from pass to pass */
	int32_t nbundles;
	int32_t window;
	int32_t first_tile;
	int32_t ntiles;
	int32_t is_last_pass;
	int32_t quantizes; /* which it can if heads are whole blocks */
} AttendArguments;

/* Sampling. */

#define PICK_THREADS 512
#define PICK_CHUNK 4096
#define PICK_SHARED_BYTES ((PICK_CHUNK + 2 * WARP) * 4)

/* Some words of the lists. */
typedef struct Range
{
	int32_t first;
	int32_t count;
} Range;

typedef enum PickKind
{
	PICK_SCORES,
	PICK_LIKELIEST,
	PICK_DRAWS
} PickKind;

typedef struct DevicePick
{
	uint64_t noise_key;
	Range seen; /* pairs of a token and the times that it was generated */
	Range banned;
	Range allowed; /* a bit for each token; all of them if it is empty */
	Range scored;
	int32_t result; /* where its token goes, or its top logit, total weight and scored logits */
	int32_t kind;
	float scale; /* of a logit, to make it an exponent of two */
	int32_t top_k;
	float top_p;
	float least_gap; /* from min_p: the lowest logit, counted from the top */
	float repeat_penalty;
	float presence_penalty;
	float frequency_penalty;
	int32_t row;
} DevicePick;

/* A block for each pick. */
typedef struct PickArguments
{
	DeviceRows logits;
	DeviceRows scratch;
	const DevicePick *picks;
	const uint32_t *lists;
	uint32_t *results;
	int64_t vocabulary;
} PickArguments;

#ifndef __CUDACC__
#pragma GCC diagnostic pop
#endif

/* Each kernel's name, its argument, its most threads, and the blocks that registers must allow. */
#define CUDA_KERNELS(X) \
	X(product_dp4a, ProductArguments, DOT_THREADS, 3) \
	X(product_mma_small, ProductArguments, MMA_THREADS, 2) \
	X(product_mma_large, ProductArguments, MMA_THREADS, 1) \
	X(product_floats_few, ProductArguments, FLOAT_FEW_THREADS, 8) \
	X(product_floats_many, ProductArguments, FLOAT_MANY_THREADS, 1) \
	X(normalize_rows, NormalizeArguments, NORMALIZE_MAX_THREADS, 1) \
	X(activate_rows, ActivateArguments, ROW_THREADS, 4) \
	X(rotate_and_store, StoreArguments, WARP, 16) \
	X(attend_tiles, AttendArguments, ATTEND_THREADS, 3) \
	X(merge_tiles, AttendArguments, MERGE_THREADS, 1) \
	X(pick_tokens, PickArguments, PICK_THREADS, 1)

#endif
