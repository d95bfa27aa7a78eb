/*
 * attention.h
 *		Paged attention over a ragged batch.
 *
 * A warp takes a tile of 32 keys for up to four queries, first with a lane for each key and then
 * with one for each dimension.  A tile's result depends on that tile alone.  So where there are too
 * few queries to fill the GPU, each tile gets a warp of its own, and a second kernel merges the
 * results in the order in which one warp would have.
 */
#ifndef INFER_CUDA_ATTENTION_H
#define INFER_CUDA_ATTENTION_H

#include "kernels/cuda/cache.h"

/* One lane's share of a query's softmax. */
typedef struct Running
{
	float sum;
	float exponent;
	float old_factor; /* of the last merge */
	float new_factor;
} Running;

typedef struct Query
{
	int token;
	int head;
	int first_key;
	int last_key;
} Query;

DEVICE Query
find_query(const AttendArguments *a, int token, int head)
{
	int position = LOAD(a->cache.tokens[token].position);
	Query query = {token, head, a->window > 0 ? greater(position - a->window + 1, 0) : 0,
				   LOAD(a->cache.tokens[token].last_key)};

	return query;
}

DEVICE size_t
query_number(const AttendArguments *a, const Query *query)
{
	return (size_t) query->token * a->cache.nheads + query->head;
}

DEVICE bool
sees_tile(const Query *query, int tile)
{
	return tile >= query->first_key / TILE_KEYS && tile <= query->last_key / TILE_KEYS;
}

DEVICE float *
partial_of(const AttendArguments *a, const Query *query, int tile)
{
	return a->partials + (query_number(a, query) * (a->ntiles + 1) + (tile - a->first_tile)) *
							 PARTIAL_FLOATS(a->cache.head_blocks);
}

/* "tail" is what follows a partial's values. */
DEVICE void
put_softmax(float *tail, float sum, float exponent)
{
	if (LANE <= SUM_LANES)
		STORE(tail[LANE], LANE < SUM_LANES ? sum : exponent);
}

DEVICE void
merge_softmax(Running *running, float sum, float exponent)
{
	float merged = scalar_max(exponent, running->exponent);

	running->old_factor = scalar_power_of_two(running->exponent - merged);
	running->new_factor = scalar_power_of_two(exponent - merged);
	running->exponent = merged;
	running->sum = fmaf(sum, running->new_factor, running->sum * running->old_factor);
}

DEVICE float
merge_output(const Running *running, float output, float mixed)
{
	return fmaf(mixed, running->new_factor, output * running->old_factor);
}

DEVICE void
write_attended(const AttendArguments *a, const Query *query, int dimension, float y)
{
	int column = query->head * a->cache.head_size + dimension;

	if (a->quantizes)
		write_input(&a->to, query->token, column, y);
	else if (dimension < a->cache.head_size)
		STORE(a->to.floats[query->token * a->to.stride + column], y);
}

/* One warp's work, and its part of shared memory. */
typedef struct Attender
{
	int count;
	Query queries[BUNDLE_QUERIES]; /* filled up with copies of the last */
	Running running[BUNDLE_QUERIES];
	int size; /* of a head, padded */
	float *vectors;
	float *outputs;
	float *weights;
} Attender;

/* sums[query] goes on with the chain of a column times that query's 32 factors. */
DEVICE void
multiply_column(const float column[WARP], const float *factors, int stride, int count,
				float sums[BUNDLE_QUERIES])
{
	UNROLLED
	for (int i = 0; i < WARP; i += 4)
	{
		UNROLLED
		for (int query = 0; query < BUNDLE_QUERIES; query++)
			if (query < count)
			{
				Floats four = LOAD(*(const Floats *) (factors + query * stride + i));

				UNROLLED
				for (int j = 0; j < 4; j++)
					sums[query] = fmaf(column[i + j], four.at[j], sums[query]);
			}
	}
}

DEVICE void
weigh_keys(const AttendArguments *a, Attender *self, int i, int tile, float score)
{
	const Query *query = &self->queries[i];
	int key = tile * TILE_KEYS + LANE;
	bool visible = key >= query->first_key && key <= query->last_key;
	float top = visible ? scalar_max(score, -INFINITY) : -INFINITY;
	float exponent = ceilf(ranked_float(warp_max(float_rank(top))));
	float weight = visible ? scalar_exp2(score - exponent) : 0;
	float sum = weight + shuffle_float(weight, SUM_LANES);

	STORE(self->weights[i * WARP + LANE], weight);
	if (sees_tile(query, tile) && a->partials != NULL)
		put_softmax(partial_of(a, query, tile) + self->size, sum, exponent);
	else if (sees_tile(query, tile))
		merge_softmax(&self->running[i], sum, exponent);
}

DEVICE void
take_mixed(const AttendArguments *a, Attender *self, int i, int tile, int dimension, float mixed)
{
	float *output = &self->outputs[i * self->size + dimension];

	if (a->partials != NULL)
		STORE(partial_of(a, &self->queries[i], tile)[dimension], mixed);
	else
		STORE(*output, merge_output(&self->running[i], LOAD(*output), mixed));
}

DEVICE void
attend_tile(const AttendArguments *a, Attender *self, int tile)
{
	const DeviceCache *cache = &a->cache;
	const DeviceToken *token = &cache->tokens[self->queries[0].token];
	int tier = tile >= LOAD(token->first_recent);
	KvType type = (KvType) cache->types[tier];
	const char *block = find_tile(cache, LOAD(token->table), tile, tier, BLOCK_Y);
	float scores[BUNDLE_QUERIES] = {0};
	float column[WARP];

	/* All of the tile is on its way before its first block is needed. */
	for (int at = LANE * 128; at < 2 * cache->head_blocks * cache->block_bytes[tier];
		 at += WARP * 128)
		prefetch(block + at);
	UNROLLED_BY(1)
	for (int first = 0; first < self->size; first += WARP, block += cache->block_bytes[tier])
	{
		read_column(type, block, KV_KEYS, column);
		multiply_column(column, self->vectors + first, self->size, self->count, scores);
	}
	UNROLLED
	for (int i = 0; i < BUNDLE_QUERIES; i++)
		if (i < self->count)
			weigh_keys(a, self, i, tile, scores[i]);
	sync_warp();
	UNROLLED_BY(1)
	for (int first = 0; first < self->size; first += WARP, block += cache->block_bytes[tier])
	{
		float mixed[BUNDLE_QUERIES] = {0};

		read_column(type, block, KV_VALUES, column);
		multiply_column(column, self->weights, WARP, self->count, mixed);
		UNROLLED
		for (int i = 0; i < BUNDLE_QUERIES; i++)
			if (i < self->count && sees_tile(&self->queries[i], tile))
				take_mixed(a, self, i, tile, first + LANE, mixed[i]);
	}
	sync_warp();
}

DEVICE void
find_queries(const AttendArguments *a, const Bundle *bundle, Attender *self)
{
	int group = a->cache.nheads / a->cache.nkv_heads;
	int first = LOAD(bundle->first);

	self->count = LOAD(bundle->count);
	self->size = a->cache.head_blocks * WARP;
	self->vectors = (float *) SHARED + WARP_NUMBER * ATTEND_WARP_FLOATS(a->cache.head_blocks);
	self->outputs = self->vectors + BUNDLE_QUERIES * self->size;
	self->weights = self->outputs + BUNDLE_QUERIES * self->size;
	UNROLLED
	for (int i = 0; i < BUNDLE_QUERIES; i++)
	{
		int number = first + lesser(i, self->count - 1);
		Running start = {0, -INFINITY, 0, 0};

		self->queries[i] = find_query(a, number / group, BLOCK_Y * group + number % group);
		self->running[i] = start;
	}
}

DEVICE void
load_queries(const AttendArguments *a, Attender *self)
{
	for (int at = LANE; at < self->size; at += WARP)
	{
		UNROLLED
		for (int i = 0; i < BUNDLE_QUERIES; i++)
		{
			STORE(self->vectors[i * self->size + at],
				  LOAD(a->queries[query_number(a, &self->queries[i]) * self->size + at]));
			STORE(self->outputs[i * self->size + at], 0);
		}
	}
	sync_warp();
}

DEVICE void
finish_queries(const AttendArguments *a, const Attender *self)
{
	UNROLLED
	for (int i = 0; i < BUNDLE_QUERIES; i++)
		if (i < self->count)
		{
			float inverse = 1 / sum_lanes(self->running[i].sum);

			UNROLLED_BY(1)
			for (int at = LANE; at < self->size; at += WARP)
				write_attended(a, &self->queries[i], at,
							   LOAD(self->outputs[i * self->size + at]) * inverse);
		}
}

DEVICE void
attend_tiles(const AttendArguments *a)
{
	int warp = BLOCK_X * ATTEND_WARPS + WARP_NUMBER;
	int bundle = a->partials != NULL ? BLOCK_Z : warp;
	Attender self;
	int first;
	int end;

	if (bundle >= a->nbundles)
		return;
	find_queries(a, &a->bundles[bundle], &self);
	first = self.queries[0].first_key / TILE_KEYS;
	end = self.queries[BUNDLE_QUERIES - 1].last_key / TILE_KEYS + 1;
	if (a->partials != NULL)
	{
		first = greater(first, a->first_tile + warp);
		end = lesser(end, a->first_tile + lesser(warp + 1, a->ntiles));
	}
	if (first >= end)
		return;
	load_queries(a, &self);
	for (int tile = first; tile < end; tile++)
		attend_tile(a, &self, tile);
	if (a->partials == NULL)
		finish_queries(a, &self);
}

/* A thread for each dimension. */
DEVICE void
merge_tiles(const AttendArguments *a)
{
	Query query = find_query(a, BLOCK_Y, BLOCK_X);
	int end = lesser(query.last_key / TILE_KEYS + 1, a->first_tile + a->ntiles);
	float *carried = partial_of(a, &query, a->first_tile + a->ntiles);
	Running running = {0, -INFINITY, 0, 0};
	float output = 0;

	if (a->first_tile > 0)
	{
		output = LOAD(carried[THREAD]);
		running.sum = LOAD(carried[THREADS + LANE % SUM_LANES]);
		running.exponent = LOAD(carried[THREADS + SUM_LANES]);
	}
	UNROLLED_BY(8)
	for (int tile = greater(query.first_key / TILE_KEYS, a->first_tile); tile < end; tile++)
	{
		const float *partial = partial_of(a, &query, tile);

		merge_softmax(&running, LOAD(partial[THREADS + LANE % SUM_LANES]),
					  LOAD(partial[THREADS + SUM_LANES]));
		output = merge_output(&running, output, LOAD(partial[THREAD]));
	}
	if (a->is_last_pass)
	{
		write_attended(a, &query, THREAD, output * (1 / sum_lanes(running.sum)));
		return;
	}
	sync_block();
	STORE(carried[THREAD], output);
	if (WARP_NUMBER == 0)
		put_softmax(carried + THREADS, running.sum, running.exponent);
}

#endif
