/*
 * attention.c
 *		Writing to the KV cache and attending over it, a task for each KV head and band of rows.
 *
 * Within a band, neighbours that have the same page read it together.  That one rule covers the
 * query heads of a group, the tokens of a prompt, and the jobs behind a common prefix.
 * When that leaves threads idle beside a long context, they each take a piece of it.
 */
#include <math.h>

#include "kernels/portable_math.h"
#include "model/cpu/state.h"

typedef struct Pass
{
	const Cpu *cpu;
	const Layer *layer;
	Cut bands;
	const Pieces *pieces; /* only if some context is cut */
} Pass;

typedef struct Band
{
	const Cpu *cpu;
	const Layer *layer;
	int kv_head;
	int first;
	int end;
	int group;		/* query heads in each row */
	int first_page; /* that any of its rows sees */
	int end_page;
} Band;

/* Consecutive rows of a band that read the same tile. */
typedef struct Run
{
	int page;
	int first;
	int end;
	KvTier tier;
	const char *tile; /* NULL after the last run */
} Run;

static Pass
plan_pass(const Cpu *cpu, const Layer *layer)
{
	return (Pass){cpu, layer, partition_bands(cpu->config, cpu->nrows, pool_active(cpu->pool)),
				  NULL};
}

static void
run_bands(Pass *pass, PoolTask task)
{
	pool_run(pass->cpu->pool, pass->cpu->config->nkv_heads * pass->bands.count, task, pass);
}

static int
first_key(const Band *band, int row)
{
	int window = band->layer->window;

	return window > 0 ? MAX_OF(band->cpu->rows[row].position - window + 1, 0) : 0;
}

static Band
band_of_task(const Pass *pass, int task)
{
	const Cpu *cpu = pass->cpu;
	Band band = {
		.cpu = cpu,
		.layer = pass->layer,
		.kv_head = task / pass->bands.count,
		.first = task % pass->bands.count * pass->bands.length,
		.group = cpu->config->nheads / cpu->config->nkv_heads,
		.first_page = INT32_MAX,
	};

	band.end = MIN_OF(band.first + pass->bands.length, cpu->nrows);
	for (int row = band.first; row < band.end; row++)
	{
		band.first_page = MIN_OF(band.first_page, first_key(&band, row) / PAGE_TOKENS);
		band.end_page = MAX_OF(band.end_page, cpu->last_keys[row] / PAGE_TOKENS + 1);
	}
	return band;
}

static char *
find_tile(const Band *band, int row, KvTier tier, int page)
{
	const Cpu *cpu = band->cpu;
	size_t layer = cpu->layout.nlayers > 1 ? band->layer->index : 0;
	size_t tile = layer * cpu->layout.nkv_heads + band->kv_head;

	return cpu->memory.pages[tier] +
		   cpu->rows[row].pages[tier][page] * cpu->memory.page_stride[tier] +
		   tile * cpu->layout.tile_bytes[tier];
}

/* Copies one head of a row, padded to whole blocks. */
static void
take_head(const Cpu *cpu, Rows from, int row, int head, float *out)
{
	size_t size = cpu->config->head_size;

	memcpy(out, row_at(from, row) + head * size, size * sizeof(float));
	memset(out + size, 0, (padded((int) size) - size) * sizeof(float));
}

/* What is done to a query or a key before they meet. */
static void
norm_and_rotate(const Band *band, int row, const Norm *norm, float *head)
{
	const Cpu *cpu = band->cpu;
	const ModelConfig *config = cpu->config;
	RopeKind rope = band->layer->rope;

	if (norm->weights != NULL)
		cpu->kernels.rms_norm(head, norm->weights, padded(config->head_size), config->head_size,
							  config->norm_epsilon, head);
	if (rope != ROPE_NONE)
		cpu->kernels.rotate[config->architecture->rope_style](head, row_at(cpu->cosines[rope], row),
															  row_at(cpu->sines[rope], row),
															  config->rope_size);
}

/* A quantized tier is made from the halves too, so a position has one value for each type. */
static void
store_head(const Band *band, int row, KvSide side, const float *head)
{
	const Cpu *cpu = band->cpu;
	const KvLayout *layout = &cpu->layout;
	int position = cpu->rows[row].position;
	Half halves[MODEL_MAX_HEAD_SIZE];

	cpu->kernels.narrow(head, layout->head_blocks * KV_BLOCK_DIMENSIONS, halves);
	for (int tier = 0; tier < kv_layout_tiers(layout); tier++)
	{
		const KvTypeInfo *type = &kv_types[layout->types[tier]];
		char *blocks = find_tile(band, row, tier, position / PAGE_TOKENS) +
					   (side == KV_VALUES ? layout->tile_bytes[tier] / 2 : 0);

		for (size_t i = 0; i < (size_t) layout->head_blocks; i++)
			type->store(blocks + i * type->block_bytes, side, position % PAGE_TOKENS,
						halves + i * KV_BLOCK_DIMENSIONS);
	}
}

static void
store_band(void *pass, int task, int thread)
{
	Band band = band_of_task(pass, task);
	const Cpu *cpu = band.cpu;
	float *head = cpu->scratch[thread].queries;

	for (int row = band.first; row < band.end; row++)
	{
		take_head(cpu, cpu->keys, row, band.kv_head, head);
		norm_and_rotate(&band, row, &band.layer->key_norm, head);
		store_head(&band, row, KV_KEYS, head);
		take_head(cpu, cpu->values, row, band.kv_head, head);
		store_head(&band, row, KV_VALUES, head);
	}
}

void
cpu_store_kv(Cpu *cpu, const Layer *layer)
{
	Pass pass = plan_pass(cpu, layer);

	run_bands(&pass, store_band);
}

/* The run of just this row, whose tile is NULL if it sees no key of the page. */
static Run
run_of_row(const Band *band, int row, int page)
{
	int position = band->cpu->rows[row].position;
	Run run = {.page = page, .first = row, .end = row + 1};

	run.tier = page >= kv_first_recent_page(&band->cpu->layout, position) ? KV_RECENT : KV_STORED;
	if (page >= first_key(band, row) / PAGE_TOKENS &&
		page <= band->cpu->last_keys[row] / PAGE_TOKENS)
		run.tile = find_tile(band, row, run.tier, page);
	return run;
}

/* Runs come page by page, so each row meets its tiles in ascending order. */
static Run
next_run(const Band *band, int page, int row)
{
	for (; page < band->end_page; page++, row = band->first)
		for (; row < band->end; row++)
		{
			Run run = run_of_row(band, row, page);

			if (run.tile == NULL)
				continue;
			while (run.end < band->end && run_of_row(band, run.end, page).tile == run.tile)
				run.end++;
			return run;
		}
	return (Run){0};
}

static void
start_queries(const Band *band, const Scratch *scratch)
{
	const Cpu *cpu = band->cpu;
	size_t size = padded(cpu->config->head_size);
	size_t count = (size_t) (band->end - band->first) * band->group;
	float scale = (float) (PORTABLE_LOG2E / cpu->config->score_divisor);

	memset(scratch->outputs, 0, count * size * sizeof(float));
	for (size_t i = 0; i < count; i++)
	{
		int row = band->first + (int) i / band->group;
		float *query = scratch->queries + i * size;

		take_head(cpu, cpu->queries, row, band->kv_head * band->group + (int) i % band->group,
				  query);
		norm_and_rotate(band, row, &band->layer->query_norm, query);
		cpu->kernels.scale(query, scale, (int) size);
		scratch->softmax[i] = (Softmax){.exponent = -INFINITY};
	}
}

static uint32_t
visible_keys(const Band *band, int row, int page)
{
	int first = MAX_OF(first_key(band, row) - page * PAGE_TOKENS, 0);
	int last = MIN_OF(band->cpu->last_keys[row] - page * PAGE_TOKENS, PAGE_TOKENS - 1);

	return UINT32_MAX << first & UINT32_MAX >> (PAGE_TOKENS - 1 - last);
}

static void
attend_run(const Band *band, const Run *run, const Run *next, const Scratch *scratch)
{
	const Cpu *cpu = band->cpu;
	const KvLayout *layout = &cpu->layout;
	size_t size = padded(cpu->config->head_size);
	size_t first = (size_t) (run->first - band->first) * band->group;
	float *values = scratch->tile + size * TILE_KEYS;
	Attention attention = {
		.count = (run->end - run->first) * band->group,
		.head_size = (int) size,
		.queries = scratch->queries + first * size,
		.outputs = scratch->outputs + first * size,
		.softmax = scratch->softmax + first,
		.keys = scratch->tile,
		.values = values,
		.ahead = next->tile != NULL ? next->tile : run->tile,
		.ahead_bytes = next->tile != NULL ? layout->tile_bytes[next->tier] : 0,
	};
	Softmax *softmax = attention.softmax;

	for (int row = run->first; row < run->end; row++)
	{
		uint32_t visible = visible_keys(band, row, run->page);

		for (int head = 0; head < band->group; head++)
			softmax++->visible = visible;
	}
	cpu->kernels.widen[layout->types[run->tier]](run->tile, layout->head_blocks, KV_KEYS,
												 scratch->tile);
	cpu->kernels.widen[layout->types[run->tier]](run->tile + layout->tile_bytes[run->tier] / 2,
												 layout->head_blocks, KV_VALUES, values);
	cpu->kernels.attend(&attention);
}

static void
finish_query(const Cpu *cpu, int row, int head, Partial query)
{
	size_t size = cpu->config->head_size;

	cpu->kernels.scale(query.outputs, 1 / kernels_sum_lanes(query.softmax->sums),
					   padded((int) size));
	memcpy(row_at(cpu->attended.rows, row) + head * size, query.outputs, size * sizeof(float));
}

static void
finish_queries(const Band *band, const Scratch *scratch)
{
	size_t size = padded(band->cpu->config->head_size);
	Partial query = {scratch->outputs, scratch->softmax};

	for (int row = band->first; row < band->end; row++)
		for (int i = 0; i < band->group; i++, query.softmax++, query.outputs += size)
			finish_query(band->cpu, row, band->kv_head * band->group + i, query);
}

static void
attend_band(void *pass, int task, int thread)
{
	Band band = band_of_task(pass, task);
	const Scratch *scratch = &band.cpu->scratch[thread];
	Run run = next_run(&band, band.first_page, band.first);

	start_queries(&band, scratch);
	while (run.tile != NULL)
	{
		Run next = next_run(&band, run.page, run.end);

		attend_run(&band, &run, &next, scratch);
		run = next;
	}
	finish_queries(&band, scratch);
}

/* Takes one of so many pieces of the context of a band's one row, and leaves its partials. */
static void
attend_part(Band band, int piece, int npieces, int first_partial, Scratch scratch)
{
	int origin = band.first_page;
	int64_t ntiles = band.end_page - origin;
	Run run;

	band.end_page = origin + (int) (ntiles * (piece + 1) / npieces);
	run = next_run(&band, origin + (int) (ntiles * piece / npieces), band.first);
	start_queries(&band, &scratch);
	while (run.tile != NULL)
	{
		Run next = next_run(&band, run.page, run.end);
		Partial partial =
			cpu_partial(band.cpu, first_partial + run.page - origin, band.kv_head * band.group);

		cpu_clear_partials(band.cpu, partial, band.group);
		scratch.outputs = partial.outputs;
		scratch.softmax = partial.softmax;
		attend_run(&band, &run, &next, &scratch);
		run = next;
	}
}

static void
attend_piece(void *context, int task, int thread)
{
	const Pass *pass = context;
	const Cpu *cpu = pass->cpu;
	const int *first = pass->pieces->first_piece;
	int piece = task % first[cpu->nrows];
	int row = 0;
	int band_task;

	while (first[row + 1] <= piece)
		row++;
	band_task = task / first[cpu->nrows] * cpu->nrows + row;
	if (first[row + 1] - first[row] == 1)
		attend_band(context, band_task, thread);
	else
		attend_part(band_of_task(pass, band_task), piece - first[row], first[row + 1] - first[row],
					pass->pieces->first_partial[row], cpu->scratch[thread]);
}

static void
merge_head(void *context, int head, int thread)
{
	const Pass *pass = context;
	const Cpu *cpu = pass->cpu;
	const int *first = pass->pieces->first_partial;
	Partial total = {cpu->scratch[thread].outputs, cpu->scratch[thread].softmax};

	for (int row = 0; row < cpu->nrows; row++)
	{
		if (first[row] == first[row + 1])
			continue;
		memset(total.outputs, 0, padded(cpu->config->head_size) * sizeof(float));
		*total.softmax = (Softmax){.exponent = -INFINITY};
		for (int tile = first[row]; tile < first[row + 1]; tile++)
			cpu_merge_partial(cpu, total, cpu_partial(cpu, tile, head));
		finish_query(cpu, row, head, total);
	}
}

static bool
cut_contexts(const Pass *pass, Pieces *pieces)
{
	const Cpu *cpu = pass->cpu;
	int tiles[BATCH_CAPACITY];

	if (pass->bands.length > 1)
		return false;
	for (int row = 0; row < cpu->nrows; row++)
	{
		Band band = band_of_task(pass, row);

		tiles[row] = band.end_page - band.first_page;
	}
	return partition_contexts(tiles, cpu->nrows, cpu->config->nkv_heads, pool_active(cpu->pool),
							  cpu->partial_tiles, pieces);
}

/* A sequence's last row sees about as much as all its rows.  Shared prefixes count for each. */
static double
count_bytes_seen(const Cpu *cpu, const Layer *layer)
{
	double keys = 0;

	for (int row = 0; row < cpu->nrows; row++)
		if (row + 1 == cpu->nrows || cpu->rows[row + 1].pages[0] != cpu->rows[row].pages[0])
			keys += MIN_OF(cpu->last_keys[row] + 1, layer->window > 0 ? layer->window : INT32_MAX);
	return keys * cpu->layout.nkv_heads * (double) cpu->layout.tile_bytes[KV_STORED] / TILE_KEYS;
}

void
cpu_attend(Cpu *cpu, const Layer *layer)
{
	Pass pass = plan_pass(cpu, layer);
	Pieces pieces;

	cpu->unbooked.bytes += count_bytes_seen(cpu, layer);
	if (!cut_contexts(&pass, &pieces))
	{
		run_bands(&pass, attend_band);
		return;
	}
	pass.pieces = &pieces;
	pool_run(cpu->pool, cpu->config->nkv_heads * pieces.first_piece[cpu->nrows], attend_piece,
			 &pass);
	pool_run(cpu->pool, cpu->config->nheads, merge_head, &pass);
}
