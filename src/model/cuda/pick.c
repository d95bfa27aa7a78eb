/*
 * pick.c
 *		Ends a step on the GPU: sends what each pick asks for, and fetches the answers.
 *
 * A draft's rows have picks like any others, each with its own mask and penalties, so verifying a
 * draft costs the host one comparison of token ids for each.
 */
#include <math.h>

#include "kernels/portable_math.h"
#include "model/cuda/state.h"

#define GREEDY_BELOW 1e-6f /* temperature */
#define SCORE_HEADER_WORDS 2

/* The picks that go to the GPU together: all of a step's, unless their lists are very long. */
typedef struct Parcel
{
	Pick *picks[BATCH_CAPACITY];
	int count;
	size_t list_words;
	size_t result_words;
} Parcel;

static Range
add_list(Cuda *cuda, Parcel *parcel, const void *words, int count)
{
	Range range = {(int32_t) parcel->list_words, count};

	if (count > 0 && parcel->list_words + count <= cuda->list_words)
		memcpy((uint32_t *) cuda->lists.host + range.first, words, count * sizeof(uint32_t));
	parcel->list_words += count;
	return range;
}

static void
describe_choice(Cuda *cuda, Parcel *parcel, const Pick *pick, DevicePick *out)
{
	const WireSampling *sampling = pick->sampling;

	out->noise_key = pick->noise_key;
	out->seen = add_list(cuda, parcel, pick->seen, 2 * pick->nseen);
	out->banned = add_list(cuda, parcel, pick->banned, pick->nbanned);
	if (pick->allowed != NULL)
		out->allowed =
			add_list(cuda, parcel, pick->allowed, DIVIDE_UP(cuda->config->vocabulary, 32));
	out->repeat_penalty = sampling->repeat_penalty;
	out->presence_penalty = sampling->presence_penalty;
	out->frequency_penalty = sampling->frequency_penalty;
	out->kind = sampling->temperature < GREEDY_BELOW ? PICK_LIKELIEST : PICK_DRAWS;
	if (out->kind == PICK_LIKELIEST)
		return;
	out->scale /= sampling->temperature;
	out->top_k = sampling->top_k;
	out->top_p = sampling->top_p;
	out->least_gap =
		sampling->min_p > 0 ? (float) portable_log2(sampling->min_p) / out->scale : -INFINITY;
}

/* False, leaving the parcel as it was, if there is no room. */
static bool
add_pick(Cuda *cuda, Parcel *parcel, Pick *pick, int row)
{
	size_t list_words = parcel->list_words;
	size_t result_words = pick->sampling != NULL ? 1 : SCORE_HEADER_WORDS + (size_t) pick->nscored;
	DevicePick described = {
		.result = (int32_t) parcel->result_words, .scale = (float) PORTABLE_LOG2E, .row = row};

	if (pick->sampling != NULL)
		describe_choice(cuda, parcel, pick, &described);
	else
		described.scored = add_list(cuda, parcel, pick->scored, pick->nscored);
	if (parcel->list_words > cuda->list_words ||
		parcel->result_words + result_words > cuda->result_words)
	{
		parcel->list_words = list_words;
		return false;
	}
	((DevicePick *) cuda->picks.host)[parcel->count] = described;
	parcel->picks[parcel->count++] = pick;
	parcel->result_words += result_words;
	return true;
}

static void
take_scores(Pick *pick, const float *result)
{
	double log_total = portable_log2(result[1]) * PORTABLE_LN2;

	for (int i = 0; i < pick->nscored; i++)
		pick->logprobs[i] =
			(float) ((double) result[SCORE_HEADER_WORDS + i] - result[0] - log_total);
}

/* A token out of range would be read past the end of a table, and so counts as a fault. */
static void
take_results(Cuda *cuda, const Parcel *parcel)
{
	for (int i = 0; i < parcel->count; i++)
	{
		const uint32_t *result =
			(uint32_t *) cuda->results.host + ((DevicePick *) cuda->picks.host)[i].result;

		if (parcel->picks[i]->sampling == NULL)
			take_scores(parcel->picks[i], (const float *) result);
		else if (*result < (uint32_t) cuda->config->vocabulary)
			parcel->picks[i]->token = (int32_t) *result;
		else
			gpu_fail(cuda->gpu, INFER_ERR_DEVICE_FAULT,
					 "the GPU chose a token that does not exist");
	}
}

static void
run_parcel(Cuda *cuda, Parcel *parcel)
{
	Gpu *gpu = cuda->gpu;
	const Step *step = &cuda->step;
	size_t stride = cuda->normed.stride;
	PickArguments arguments = {cuda->logits,	   cuda->kept,			 cuda->picks.device,
							   cuda->lists.device, cuda->results.device, cuda->config->vocabulary};

	gpu_upload(gpu, cuda->picks.device, cuda->picks.host, parcel->count * sizeof(DevicePick));
	gpu_upload(gpu, cuda->lists.device, cuda->lists.host, parcel->list_words * sizeof(uint32_t));
	if (parcel->count > 0)
		QUEUE_ADD(&cuda->queue, pick_tokens, &arguments, {parcel->count}, PICK_THREADS,
				  PICK_SHARED_BYTES);
	queue_send(&cuda->queue, step->may_recur);
	gpu_download(gpu, cuda->results.host, cuda->results.device,
				 parcel->result_words * sizeof(uint32_t));
	gpu_download(gpu, cuda->states, cuda->normed.floats + step->nlogits * stride,
				 step->nstates * stride * sizeof(float));
	if (kv_slots_wait(&cuda->slots))
		take_results(cuda, parcel);
	parcel->count = 0;
	parcel->list_words = parcel->result_words = 0;
}

static void
add_states(const Cuda *cuda, Batch *batch)
{
	const float *normed = cuda->states;

	for (Pick *pick = batch->picks; pick < batch->picks + batch->npicks; pick++)
		if (pick->state != NULL)
		{
			for (int i = 0; i < cuda->config->width; i++)
				pick->state[i] += normed[i];
			normed += cuda->normed.stride;
		}
}

void
cuda_pick(Cuda *cuda, Batch *batch)
{
	Parcel parcel = {0};
	int row = 0;

	for (Pick *pick = batch->picks; pick < batch->picks + batch->npicks; pick++)
	{
		if (pick->state != NULL || add_pick(cuda, &parcel, pick, row++))
			continue;
		run_parcel(cuda, &parcel);
		if (!add_pick(cuda, &parcel, pick, row - 1))
			gpu_fail(cuda->gpu, INFER_ERR_INTERNAL, "a pick names more tokens than there are");
	}
	run_parcel(cuda, &parcel);
	if (!cuda->gpu->failed)
		add_states(cuda, batch);
}
