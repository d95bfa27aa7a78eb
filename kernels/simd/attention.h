/*
 * attention.h
 *		Attention over one tile, for several queries at once.
 *
 * A row of keys or of values is two vectors.  Each is loaded once and multiplied into the sums
 * of up to TILE_QUERIES queries, so no sum ever has to be reduced across lanes.
 */
#include "kernels/simd/functions.h"

/* An F16 row is one cache line, so a line is fetched for the next tile as each row is used. */
#define ROWS_AT_ONCE 4
#ifndef UNROLLED_ROWS
#define UNROLLED_ROWS UNROLLED
#endif

static void
widen_f16(const char *blocks, int nblocks, KvSide side, float *out)
{
	const Half *halves = (const Half *) blocks;

	for (size_t i = 0; i < nblocks * KV_BLOCK_FLOATS; i += 2 * (size_t) VEC_LANES)
	{
		vec_store(out + i, vec_load_half(halves + i));
		vec_store(out + i + VEC_LANES, vec_load_half(halves + i + VEC_LANES));
	}
}

INLINE void
widen_scales(const Half *stored, float scales[TILE_KEYS])
{
	vec_store(scales, vec_load_half(stored));
	vec_store(scales + VEC_LANES, vec_load_half(stored + VEC_LANES));
}

/* The scales for the sixteen floats at an offset in a widened block. */
INLINE Vec
scales_at(const float scales[TILE_KEYS], KvSide side, size_t at)
{
	return side == KV_KEYS ? vec_load(scales + at % TILE_KEYS)
						   : vec_set(scales[at / KV_BLOCK_DIMENSIONS]);
}

static void
widen_q8_0(const char *blocks, int nblocks, KvSide side, float *out)
{
	const KvBlockQ8 *block = (const KvBlockQ8 *) blocks;
	float scales[TILE_KEYS];

	for (; nblocks-- > 0; block++, out += KV_BLOCK_FLOATS)
	{
		widen_scales(block->scales, scales);
		for (size_t at = 0; at < KV_BLOCK_FLOATS; at += VEC_LANES)
			vec_store(out + at, vec_mul(vec_from_ints(ints_load_int8(block->q + at)),
										scales_at(scales, side, at)));
	}
}

INLINE Vec
nibble_value(Ints bytes, Vec scale)
{
	return vec_mul(vec_from_ints(ints_sub(ints_and(bytes, ints_set(15)), ints_set(8))), scale);
}

static void
widen_q4_0(const char *blocks, int nblocks, KvSide side, float *out)
{
	const KvBlockQ4 *block = (const KvBlockQ4 *) blocks;
	size_t to_high_nibbles = kv_index(side, 0, 16, KV_BLOCK_DIMENSIONS);
	float scales[TILE_KEYS];

	for (; nblocks-- > 0; block++, out += KV_BLOCK_FLOATS)
	{
		widen_scales(block->scales, scales);
		for (size_t i = 0; i < sizeof block->q; i += VEC_LANES)
		{
			size_t at = side == KV_KEYS ? i : 2 * i;
			Ints bytes = ints_load_int8(block->q + i);
			Vec scale = scales_at(scales, side, at);

			vec_store(out + at, nibble_value(bytes, scale));
			vec_store(out + at + to_high_nibbles, nibble_value(ints_right(bytes, 4), scale));
		}
	}
}

/* The part of the next tile that has not been asked for yet. */
typedef struct Prefetcher
{
	const char *next;
	const char *end;
} Prefetcher;

INLINE void
add_row(int nqueries, const float *weights, size_t stride, const float *row, Vec sums[][2])
{
	UNROLLED
	for (int half = 0; half < 2; half++)
	{
		Vec x = vec_load(row + half * VEC_LANES);

		UNROLLED
		for (int query = 0; query < nqueries; query++)
			sums[query][half] = vec_fma(x, vec_set(weights[query * stride]), sums[query][half]);
	}
}

/* sums[query] = the rows, each times that query's weight for it. */
INLINE void
multiply_rows(int nqueries, const float *weights, size_t stride, const float *rows, int depth,
			  Prefetcher *ahead, Vec sums[][2])
{
	UNROLLED
	for (int query = 0; query < nqueries; query++)
		sums[query][0] = sums[query][1] = vec_set(0);
	for (int at = 0; at < depth; at += ROWS_AT_ONCE)
	{
		UNROLLED_ROWS
		for (int i = 0; i < ROWS_AT_ONCE; i++)
			add_row(nqueries, weights++, stride, rows + (at + i) * TILE_KEYS, sums);
		if (ahead->next < ahead->end)
		{
			prefetch(ahead->next, ROWS_AT_ONCE * CACHE_LINE);
			ahead->next += ROWS_AT_ONCE * CACHE_LINE;
		}
	}
}

/* What a tile's merge multiplies the running result, and the tile's own, by. */
typedef struct MergeFactors
{
	float old;
	float fresh;
} MergeFactors;

INLINE void
merge(float *running, Vec fresh, MergeFactors factors)
{
	vec_store(running, vec_fma(fresh, vec_set(factors.fresh),
							   vec_mul(vec_load(running), vec_set(factors.old))));
}

/* Turns a query's scores into weights, and merges their sum into its softmax. */
INLINE MergeFactors
weigh(const Vec scores[2], Softmax *softmax, float weights[TILE_KEYS])
{
	Mask visible[2] = {mask_from_bits(softmax->visible), mask_from_bits(softmax->visible >> 16)};
	Vec greatest = vec_set(-INFINITY);
	Vec halves[2];
	MergeFactors factors;
	float exponent;
	float merged;

	UNROLLED
	for (int half = 0; half < 2; half++)
		greatest = vec_select(visible[half], vec_max(scores[half], greatest), greatest);
	exponent = ceilf(vec_greatest(greatest));
	UNROLLED
	for (size_t half = 0; half < 2; half++)
	{
		Vec powers = vec_exp2_bounded(vec_sub(scores[half], vec_set(exponent)));

		halves[half] = vec_select(visible[half], powers, vec_set(0));
		vec_store(weights + half * VEC_LANES, halves[half]);
	}
	merged = scalar_max(exponent, softmax->exponent);
	factors.old = scalar_power_of_two(softmax->exponent - merged);
	factors.fresh = scalar_power_of_two(exponent - merged);
	softmax->exponent = merged;
	merge(softmax->sums, vec_add(halves[0], halves[1]), factors);
	return factors;
}

INLINE void
attend_queries(int nqueries, const Attention *attention, size_t first, Prefetcher *ahead)
{
	size_t size = attention->head_size;
	_Alignas(CACHE_LINE) float weights[TILE_QUERIES * TILE_KEYS];
	MergeFactors factors[TILE_QUERIES];
	Vec sums[TILE_QUERIES][2];

	multiply_rows(nqueries, attention->queries + first * size, size, attention->keys, (int) size,
				  ahead, sums);
	UNROLLED
	for (size_t query = 0; query < (size_t) nqueries; query++)
		factors[query] =
			weigh(sums[query], &attention->softmax[first + query], weights + query * TILE_KEYS);
	for (size_t at = 0; at < size; at += BLOCK_SIZE)
	{
		multiply_rows(nqueries, weights, TILE_KEYS, attention->values + at * TILE_KEYS, TILE_KEYS,
					  ahead, sums);
		UNROLLED
		for (int query = 0; query < nqueries; query++)
		{
			float *output = attention->outputs + (first + query) * size + at;

			merge(output, sums[query][0], factors[query]);
			merge(output + VEC_LANES, sums[query][1], factors[query]);
		}
	}
}

static void
attend(const Attention *attention)
{
	Prefetcher ahead = {attention->ahead, attention->ahead + attention->ahead_bytes};
	int first = 0;

	for (; first + TILE_QUERIES <= attention->count; first += TILE_QUERIES)
		attend_queries(TILE_QUERIES, attention, first, &ahead);
	/* Unrolled, this is a tile for each smaller count. */
	UNROLLED
	for (int rest = 1; rest < TILE_QUERIES; rest++)
		if (attention->count - first == rest)
			attend_queries(rest, attention, first, &ahead);
}

static void
install_attention(Kernels *kernels)
{
	kernels->widen[KV_F16] = widen_f16;
	kernels->widen[KV_Q8_0] = widen_q8_0;
	kernels->widen[KV_Q4_0] = widen_q4_0;
	kernels->attend = attend;
}
