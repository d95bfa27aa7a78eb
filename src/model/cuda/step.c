/*
 * step.c
 *		Begins a step on the GPU: brings in its pages, and sends its rows and its tables.
 */
#include "model/cuda/state.h"

/* Consecutive rows of one sequence. */
typedef struct Run
{
	const BatchRow *rows;
	int first;
	int end;
	int npages;
	int first_pages[KV_TIERS]; /* that it reads or writes */
} Run;

static bool
continues(const Batch *batch, int row)
{
	const BatchRow *rows = batch->rows + row;

	return rows[0].pages[KV_STORED] == rows[-1].pages[KV_STORED] &&
		   rows[0].position == rows[-1].position + 1;
}

static bool
next_run(const Cuda *cuda, const Batch *batch, Run *run)
{
	if (run->end == batch->nrows)
		return false;
	run->first = run->end++;
	while (run->end < batch->nrows && continues(batch, run->end))
		run->end++;
	run->rows = batch->rows + run->first;
	run->npages = batch->rows[run->end - 1].position / PAGE_TOKENS + 1;
	run->first_pages[KV_RECENT] = kv_first_recent_page(&cuda->layout, run->rows->position);
	return true;
}

static void
want_pages(Cuda *cuda, const Batch *batch)
{
	kv_slots_begin(&cuda->slots);
	for (Run run = {0}; next_run(cuda, batch, &run);)
		for (int tier = 0; tier < cuda->slots.ntiers; tier++)
			for (int page = run.first_pages[tier]; page < run.npages; page++)
				kv_slots_want(&cuda->slots, tier, run.rows->pages[tier][page]);
	kv_slots_settle(&cuda->slots);
}

static void
place_pages(Cuda *cuda, const Run *run, uint32_t *places)
{
	int ntiers = cuda->slots.ntiers;

	for (int tier = 0; tier < ntiers; tier++)
		for (int page = run->first_pages[tier]; page < run->npages; page++)
			places[page * ntiers + tier] =
				kv_slots_place(&cuda->slots, tier, run->rows->pages[tier][page],
							   page >= run->rows->position / PAGE_TOKENS);
}

static void
add_bundles(Cuda *cuda, int first_row, int end_row)
{
	int group = cuda->config->nheads / cuda->config->nkv_heads;
	Bundle *bundles = cuda->bundles.host;

	for (int first = first_row * group; first < end_row * group; first += BUNDLE_QUERIES)
		bundles[cuda->step.nbundles++] =
			(Bundle){first, MIN_OF(end_row * group - first, BUNDLE_QUERIES)};
}

static void
describe_run(Cuda *cuda, const Run *run, int table, const Handover *handover)
{
	DeviceToken *tokens = cuda->tokens.host;
	int window_start = run->first;

	for (int row = run->first; row < run->end; row++)
	{
		int position = run->rows[row - run->first].position;

		tokens[row] = (DeviceToken){position, handover->last_keys[row],
									kv_first_recent_page(&cuda->layout, position), table};
		if (tokens[row].first_recent == tokens[window_start].first_recent)
			continue;
		add_bundles(cuda, window_start, row);
		window_start = row;
	}
	add_bundles(cuda, window_start, run->end);
	cuda->step.ntiles = MAX_OF(cuda->step.ntiles, run->npages);
}

static void
send(Cuda *cuda, Mirror mirror, size_t count, size_t size)
{
	gpu_upload(cuda->gpu, mirror.device, mirror.host, count * size);
}

static void
send_tables(Cuda *cuda, const Batch *batch, const Handover *handover)
{
	int nplaces = 0;

	want_pages(cuda, batch);
	for (Run run = {0}; next_run(cuda, batch, &run);)
	{
		place_pages(cuda, &run, (uint32_t *) cuda->places.host + nplaces);
		describe_run(cuda, &run, nplaces, handover);
		nplaces += run.npages * cuda->slots.ntiers;
	}
	send(cuda, cuda->places, nplaces, sizeof(uint32_t));
	send(cuda, cuda->tokens, batch->nrows, sizeof(DeviceToken));
	send(cuda, cuda->bundles, cuda->step.nbundles, sizeof(Bundle));
}

static void
send_rows(Cuda *cuda, size_t nrows, const Handover *handover)
{
	size_t stride = hidden_rows(cuda).stride;
	size_t size = cuda->config->rope_size;

	for (size_t row = 0; row < nrows; row++)
	{
		memcpy((float *) cuda->hidden.host + row * stride,
			   handover->hidden + row * handover->hidden_stride, stride * sizeof(float));
		for (int kind = 0; kind < ROPE_KINDS && cuda->model->ropes[kind].turns != NULL; kind++)
		{
			float *to = (float *) cuda->rotations.host + (row * ROPE_KINDS + kind) * 2 * size;
			size_t from = row * handover->rotation_stride;

			memcpy(to, handover->cosines[kind] + from, size * sizeof(float));
			memcpy(to + size, handover->sines[kind] + from, size * sizeof(float));
		}
	}
	send(cuda, cuda->hidden, nrows * stride, sizeof(float));
	send(cuda, cuda->rotations, nrows * ROPE_KINDS * 2 * size, sizeof(float));
}

static void
send_order(Cuda *cuda, const Batch *batch)
{
	Step *step = &cuda->step;
	int32_t *order = cuda->order.host;

	for (const Pick *pick = batch->picks; pick < batch->picks + batch->npicks; pick++)
		if (pick->state == NULL)
			order[step->nlogits++] = pick->row;
	for (const Pick *pick = batch->picks; pick < batch->picks + batch->npicks; pick++)
		if (pick->state != NULL)
			order[step->nlogits + step->nstates++] = pick->row;
	send(cuda, cuda->order, batch->npicks, sizeof(int32_t));
	step->may_recur = step->nlogits == batch->nrows;
}

void
cuda_take_over(Backend *backend, const Batch *batch, const Handover *handover)
{
	Cuda *cuda = (Cuda *) backend;

	/* A step that nobody picked from must still end before its buffers are filled again. */
	if (cuda->step.is_open)
	{
		queue_send(&cuda->queue, false);
		kv_slots_wait(&cuda->slots);
	}
	cuda->step = (Step){.is_open = true, .nrows = batch->nrows, .layer = cuda->weights.first_layer};
	send_rows(cuda, batch->nrows, handover);
	send_tables(cuda, batch, handover);
	send_order(cuda, batch);
}
