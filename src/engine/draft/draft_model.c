/*
 * draft_model.c
 *		Loads a draft model, and keeps its cache in step with the jobs that it is asked about.
 *
 * It answers with the job's own pick: the same penalties, mask and noise.  Two models that draw
 * with one noise choose alike far more often than two that draw on their own.
 */
#include "engine/draft/draft_model.h"

#include <float.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "engine/draft/common_tokens.h"
#include "kernels/portable_math.h"

#define MOST_CACHE_PART 0.25

/* It is cut down to the tokens that both models have, so it never guesses another. */
static bool
load_checked(Model *model, const Gguf *target, const Gguf *gguf, InferError *err)
{
	int ncommon;

	if (!model_load(model, gguf, err))
		return false;
	if (model->config.is_for_embedding)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "an embedding model cannot draft");
		return infer_hint(err, "Use a smaller model that generates text.");
	}
	if (!common_tokens_count(target, gguf, model->config.vocabulary, &ncommon, err))
		return false;
	model->config.vocabulary = model->head.rows = ncommon;
	return true;
}

bool
draft_model_check(const Gguf *target, const Gguf *gguf, InferError *err)
{
	Model model = {0};
	bool suits = load_checked(&model, target, gguf, err);

	model_free(&model);
	return suits;
}

/* The two caches get room for as many tokens each, unless that would take too much. */
static bool
open_cache(DraftModel *model, const KvCache *target, InferError *err)
{
	KvCache *cache = &model->cache;
	int fd = memfd_create("infer-draft-kv", MFD_CLOEXEC);
	double own;
	bool opened;

	if (fd < 0)
		return infer_fail_errno(err, "could not create the draft model's KV cache");
	cache->layout = kv_layout(&model->model.config, KV_F16, 0);
	own = (double) cache->layout.page_bytes[KV_STORED];
	model->cache_part =
		fmin(own / (own + (double) target->layout.page_bytes[KV_STORED]), MOST_CACHE_PART);
	opened =
		prefix_tree_open(&cache->tree, &cache->layout, fd,
						 (uint64_t) (model->cache_part * (double) target->tree.pool.capacity), err);
	close(fd);
	if (opened)
		prefix_tree_set_limit(&cache->tree, 0);
	return opened;
}

static bool
start_backend(DraftModel *model, const DraftHost *host, InferError *err)
{
	KvCache *cache = &model->cache;
	BackendSetup setup = *host->setup;

	setup.model = &model->model;
	setup.layout = cache->layout;
	setup.memory = cache->tree.pool.memory;
	setup.kv_capacity = cache->tree.pool.capacity;
	setup.context_length = MIN_OF(setup.context_length, model->model.config.context_length);
	model_limit_context(&model->model, setup.context_length);
	if ((cache->backend = device_add_draft(host->device, &setup, err)) == NULL)
		return false;
	if (host->device->is_whole)
		cache->tree.pool.device = cache->backend;
	return true;
}

DraftModel *
draft_model_create(const Gguf *gguf, const DraftHost *host, InferError *err)
{
	DraftModel *model = infer_alloc(1, sizeof(DraftModel), err);

	if (model == NULL)
		return NULL;
	model->kernels = *host->setup->kernels;
	if (load_checked(&model->model, host->gguf, gguf, err) && open_cache(model, host->cache, err) &&
		start_backend(model, host, err))
		return model;
	draft_model_free(model);
	return NULL;
}

void
draft_model_free(DraftModel *model)
{
	if (model == NULL)
		return;
	if (model->cache.backend != NULL)
		model->cache.backend->ops->free(model->cache.backend);
	prefix_tree_close(&model->cache.tree);
	model_free(&model->model);
	infer_free(model);
}

uint64_t
draft_model_fit(DraftModel *model, Link *jobs, uint64_t share, uint64_t spare)
{
	PrefixTree *tree = &model->cache.tree;
	uint64_t limit = MIN_OF((uint64_t) (model->cache_part * (double) share), spare);

	for (Link *link = jobs->previous; prefix_tree_used_bytes(tree) > limit; link = link->previous)
		draft_model_forget(model, LIST_ITEM(link, Job, in_engine));
	prefix_tree_set_limit(tree, limit);
	return tree->pool.limit;
}

/* One that cannot grow gives its pages up to the others. */
static bool
reserve(DraftModel *model, const JobDraft *draft)
{
	Job *job = draft->job;
	Sequence *sequence = &job->drafting.sequence;

	sequence->ntokens = job->sequence.ntokens;
	if (sequence->ntokens + draft->nrows > model->model.config.context_length ||
		(sequence->npages == 0 && sequence_open(&model->cache, sequence, 0) != SEQUENCE_OPENED))
		return false;
	if (sequence_reserve_ahead(&model->cache, sequence, draft->nrows))
		return true;
	draft_model_forget(model, job);
	return false;
}

bool
draft_model_ask(DraftModel *model, Question *question, int most_own)
{
	const JobDraft *draft = question->draft;
	const Sequence *sequence = &draft->job->drafting.sequence;
	const Backend *backend = model->cache.backend;
	Batch *batch = &model->batch;
	int room = backend->max_rows - batch->nrows - draft->nrows;
	int first;
	int end;

	if (room < 1 || batch->npicks == backend->max_picks || !reserve(model, draft))
		return false;
	question->nown = MIN_OF(sequence->ntokens - sequence->ncomputed, MIN_OF(most_own, room));
	first = sequence->ncomputed + question->nahead;
	end = sequence->ncomputed + question->nown;
	question->pick = end == sequence->ntokens ? batch->npicks : -1;
	if (question->pick >= 0)
		end += draft->nrows;
	for (int at = first; at < end; at++)
		sequence_add_row(sequence, at, question->pick >= 0 && at == end - 1 ? &draft->next : NULL,
						 batch);
	return first < end;
}

/* The last few logits are left out, since the kernels take whole blocks. */
static float
confidence_of(DraftModel *model, int pick)
{
	Backend *backend = model->cache.backend;
	const float *logits = backend->ops->logits(backend, pick);
	int count = model->model.config.vocabulary / BLOCK_SIZE * BLOCK_SIZE;
	Weighting weighting = {-FLT_MAX, logits[model->kernels.argmax(logits, count)],
						   (float) PORTABLE_LOG2E};

	if (isfinite(weighting.top))
		return 1 / fmaxf(model->kernels.total_weight(logits, count, weighting), 1);
	model->is_damaged = true;
	return 0;
}

void
draft_model_answer(DraftModel *model, Question *const *questions, int count)
{
	Backend *backend = model->cache.backend;

	common_tokens_confine(&model->batch, model->model.config.vocabulary);
	model_forward(&model->model, backend, &model->batch);
	for (int i = 0; i < count; i++)
		if (questions[i]->pick >= 0)
			questions[i]->confidence = confidence_of(model, questions[i]->pick);
	backend->ops->pick(backend, &model->batch);
	for (int i = 0; i < count; i++)
	{
		Question *question = questions[i];

		sequence_advance(&model->cache, &question->draft->job->drafting.sequence, question->nown);
		if (question->pick < 0)
			continue;
		question->token = model->batch.picks[question->pick].token;
		question->nahead = question->draft->nrows;
	}
	model->batch.nrows = model->batch.npicks = 0;
}

/* The job's last token is left for the next question, which needs its logits. */
void
draft_model_follow(DraftModel *model, Job *job, int nright)
{
	Sequence *sequence = &job->drafting.sequence;

	if (sequence->npages == 0)
		return;
	sequence->ntokens = job->sequence.ntokens;
	for (int i = 0; i < nright && sequence->ncomputed < sequence->ntokens - 1; i++)
		sequence_keep_ahead(&model->cache, sequence);
}

void
draft_model_forget(DraftModel *model, Job *job)
{
	sequence_close(&model->cache, &job->drafting.sequence);
}
