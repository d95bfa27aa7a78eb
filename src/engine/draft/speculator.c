/*
 * speculator.c
 *		Decides how many guesses a step tries, and when the draft model is worth asking.
 *
 * The aim is the most useful rows for the time.  A guess's row is as useful as the guess is likely,
 * so it is added only while it would raise that rate.  One stream, whose step waits for memory,
 * takes even doubtful guesses.  In a full batch a row costs what it is worth, and none is taken.
 */
#include "engine/draft/speculator.h"

#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"

/* For masks and penalties.  Drafts stop where it runs out. */
#define MEMORY_BYTES (2 << 20)
/* The estimates are rough, so a gain must clear its cost by this factor. */
#define MARGIN 1.1
/* Steps further apart than this are not compared. */
#define NEIGHBOUR_SECONDS 0.1

/* More of the jobs' own rows for the draft model would hold one step up for too long. */
#define CATCH_UP_ROWS 64
/* A step bears the cost of catching up for this many of its job's remaining tokens. */
#define CATCH_UP_TOKENS 4
/* A prefix that was cached for the target is likely to serve about this many jobs more. */
#define PREFIX_USES 8
#define FIRST_ANSWER_TOKENS 64
#define AVERAGED_ANSWERS 4
/* Of what is known against the draft model, in each step that does without it. */
#define FORGOTTEN_SHARE (1.0f / 256)

Speculator *
speculator_create(Scheduler *scheduler, const Model *target, int fixed_rows, InferError *err)
{
	Speculator *speculator = infer_alloc(1, sizeof(Speculator), err);

	if (speculator == NULL)
		return NULL;
	speculator->scheduler = scheduler;
	speculator->fixed_rows = fixed_rows;
	speculator->answer_tokens = FIRST_ANSWER_TOKENS;
	step_cost_init(&speculator->cost, target);
	if ((speculator->memory = infer_alloc(1, MEMORY_BYTES, err)) != NULL)
		return speculator;
	infer_free(speculator);
	return NULL;
}

void
speculator_free(Speculator *speculator)
{
	if (speculator == NULL)
		return;
	draft_model_free(speculator->model);
	infer_free(speculator->memory);
	infer_free(speculator);
}

/* What the draft model should cost, going by its size. */
static double
nominal_unit(const Speculator *speculator)
{
	return speculator->model_cost.weight_bytes / speculator->cost.weight_bytes;
}

void
speculator_set_model(Speculator *speculator, DraftModel *model)
{
	if (speculator->model != NULL)
		draft_model_fit(speculator->model, &speculator->scheduler->jobs, 0, 0);
	draft_model_free(speculator->model);
	speculator->model = model;
	if (model == NULL)
		return;
	step_cost_init(&speculator->model_cost, &model->model);
	speculator->model_cost.unit = nominal_unit(speculator);
}

static void
start_chains(Speculator *speculator, Plan *plan, int budget)
{
	KvCache *cache = speculator->scheduler->cache;
	int room = speculator->fixed_rows > 0 ? speculator->fixed_rows : DRAFT_MAX_ROWS;
	int nrows = 0;
	int npicks = 0;
	double load;

	speculator->memory_left = (DraftMemory){speculator->memory, MEMORY_BYTES};
	speculator->nchains = 0;
	for (PlanEntry *entry = plan->entries; entry < plan->entries + plan->nentries; entry++)
	{
		Job *job = entry->job;
		int end = job->sequence.ncomputed + entry->nrows;

		nrows += entry->nrows;
		npicks += MAX_OF(MIN_OF(end - job->first_pick, entry->nrows), 0);
		if ((job->params.flags & WIRE_SPECULATE) == 0 || job->kind->suppose == NULL ||
			end < job->sequence.ntokens)
			continue;
		entry->chain = &speculator->chains[speculator->nchains++];
		chain_start(entry->chain, job, MIN_OF(room, sequence_room_ahead(cache, &job->sequence)),
					&speculator->memory_left, &speculator->odds);
	}
	load = step_cost_load(&speculator->cost, nrows, npicks);
	speculator->outlay = (Outlay){
		.load = load,
		.useful = load,
		.rows_left = budget - nrows,
		.picks_left = cache->backend->max_picks - npicks,
		.catch_up_left = CATCH_UP_ROWS,
	};
}

/* Would that many more rows, of which so many are useful, be worth their time and the extra? */
static bool
pays(const Speculator *speculator, int nrows, double useful, double extra)
{
	const Outlay *outlay = &speculator->outlay;
	double time = step_cost_of(&speculator->cost, outlay->load);
	double more = step_cost_of(&speculator->cost, outlay->load + nrows) - time + extra;

	return nrows <= MIN_OF(outlay->rows_left, outlay->picks_left) &&
		   (speculator->fixed_rows > 0 ||
			useful * (time + outlay->spent) > MARGIN * more * outlay->useful);
}

static double
guess_time(const Speculator *speculator, const Chain *chain)
{
	return chain->draft.job->drafting.guess_seconds / speculator->cost.unit;
}

static Chain *
likeliest_chain(Speculator *speculator, bool waits_for_model)
{
	Chain *best = NULL;

	for (Chain *chain = speculator->chains; chain < speculator->chains + speculator->nchains;
		 chain++)
		if (!chain->is_closed && chain->next != NO_TOKEN &&
			!(waits_for_model && chain->awaits_model) &&
			(best == NULL || chain->chance * chain->next_chance > best->chance * best->next_chance))
			best = chain;
	return best;
}

static void
extend(Speculator *speculator, Chain *chain)
{
	Outlay *outlay = &speculator->outlay;
	int before = chain->draft.nrows;
	int nrows;
	double load;

	chain_extend(chain, speculator->scheduler->cache, outlay->rows_left);
	if ((nrows = chain->draft.nrows - before) == 0)
		return;
	load = step_cost_load(&speculator->cost, nrows, 1);
	outlay->load += load;
	outlay->useful += load * chain->chance;
	outlay->spent += guess_time(speculator, chain);
	outlay->rows_left -= nrows;
	outlay->picks_left--;
}

static void
extend_chains(Speculator *speculator, bool waits_for_model)
{
	Chain *chain;

	while ((chain = likeliest_chain(speculator, waits_for_model)) != NULL &&
		   pays(speculator, 1, chain->chance * chain->next_chance, guess_time(speculator, chain)))
		extend(speculator, chain);
}

/* The draft model's rows that one more answer about this chain should be charged with. */
static double
rows_to_answer(const Speculator *speculator, const Chain *chain)
{
	const Job *job = chain->draft.job;
	int ncomputed = job->drafting.sequence.ncomputed;
	int nwritten = job->usage.output_tokens;
	double shared = MAX_OF(job->usage.cached_tokens - ncomputed, 0);
	double behind =
		MAX_OF(job->sequence.ntokens - 1 - ncomputed, 0) - shared + shared / PREFIX_USES;
	double remaining = fmin(fmax(speculator->answer_tokens - nwritten, nwritten),
							job->longest + 1 - job->sequence.ntokens);

	return MAX_OF(chain->draft.nrows - chain->question.nahead, 1) +
		   behind * fmin(CATCH_UP_TOKENS / remaining, 1);
}

static double
model_time(const Speculator *speculator, double nrows)
{
	return speculator->model_cost.unit * step_cost_of(&speculator->model_cost, nrows);
}

/* Lists the chains that are worth their own rows, if together they are worth a pass too. */
static int
choose_questions(Speculator *speculator, Chain **chosen)
{
	double row_time = speculator->model_cost.unit / speculator->model_cost.knee;
	double all_useful = 0;
	double all_rows = 0;
	double guessing = 0;
	int count = 0;

	for (Chain *chain = speculator->chains; chain < speculator->chains + speculator->nchains;
		 chain++)
	{
		double useful = chain->chance * chain_model_chance(chain);
		double nrows = rows_to_answer(speculator, chain);

		if (chain->is_closed || !chain->awaits_model || chain->question.pick < 0 ||
			!pays(speculator, 1, useful, nrows * row_time) ||
			!pays(speculator, count + 1, all_useful + useful, (all_rows + nrows) * row_time))
			continue;
		chosen[count++] = chain;
		all_useful += useful;
		all_rows += nrows;
		guessing += guess_time(speculator, chain);
	}
	return pays(speculator, count, all_useful, model_time(speculator, all_rows) + guessing) ? count
																							: 0;
}

static void
run_model(Speculator *speculator, Question *const *questions, int count)
{
	const Batch *batch = &speculator->model->batch;
	double load = step_cost_load(&speculator->model_cost, batch->nrows, batch->npicks);
	double started = clock_seconds();

	draft_model_answer(speculator->model, questions, count);
	if (speculator->cost.nsteps > 0)
		step_cost_learn(&speculator->model_cost, load,
						(clock_seconds() - started) / speculator->cost.unit, true);
	speculator->outlay.spent += model_time(speculator, count);
}

/* One pass of the draft model.  False if none was worth it. */
static bool
ask_model(Speculator *speculator)
{
	Chain *chosen[BATCH_MAX_ROWS];
	Question *questions[BATCH_MAX_ROWS];
	int nchosen = choose_questions(speculator, chosen);
	int count = 0;

	for (int i = 0; i < nchosen; i++)
	{
		Question *question = &chosen[i]->question;

		chosen[i]->awaits_model = false;
		if (!draft_model_ask(speculator->model, question, speculator->outlay.catch_up_left + 1))
			continue;
		speculator->outlay.catch_up_left -= MAX_OF(question->nown - 1, 0);
		chosen[count] = chosen[i];
		questions[count++] = question;
	}
	if (count == 0)
		return false;
	run_model(speculator, questions, count);
	for (int i = 0; i < count; i++)
		if (questions[i]->pick >= 0)
			chain_take_answer(chosen[i]);
	return true;
}

/* Else one bad stretch, of the text or of the machine, would rule the draft model out for good. */
static void
reconsider_model(Speculator *speculator)
{
	StepCost *cost = &speculator->model_cost;

	odds_forget(&speculator->odds, (Clue){CLUE_MODEL_ASKED, 0}, FORGOTTEN_SHARE);
	cost->unit += (fmin(nominal_unit(speculator), cost->unit) - cost->unit) * FORGOTTEN_SHARE;
}

static void
extend_with_model(Speculator *speculator)
{
	int npasses = 0;

	extend_chains(speculator, true);
	for (; !speculator->model->is_damaged && ask_model(speculator); npasses++)
		extend_chains(speculator, true);
	if (npasses == 0)
		reconsider_model(speculator);
}

void
speculator_plan(Speculator *speculator, Plan *plan, int budget)
{
	start_chains(speculator, plan, budget);
	if (speculator->model != NULL && speculator->nchains > 0)
		extend_with_model(speculator);
	extend_chains(speculator, false);
	for (int i = 0; i < speculator->nchains; i++)
		draft_finish(&speculator->chains[i].draft);
}

void
speculator_note_step(Speculator *speculator, const Batch *batch, double started)
{
	double now = clock_seconds();
	double idle =
		started - speculator->last_step - speculator->outlay.spent * speculator->cost.unit;

	step_cost_learn(&speculator->cost,
					step_cost_load(&speculator->cost, batch->nrows, batch->npicks), now - started,
					idle < NEIGHBOUR_SECONDS);
	speculator->last_step = now;
}

void
speculator_verify(Speculator *speculator, Chain *chain, const Pick *pick)
{
	Scheduler *scheduler = speculator->scheduler;
	Job *job = chain->draft.job;
	int nright;

	scheduler->counters.draft_tokens += chain->ntried;
	scheduler->counters.accepted_tokens += draft_verify(&chain->draft, scheduler->cache, pick);
	nright = chain_learn(chain);
	if (speculator->model != NULL)
		draft_model_follow(speculator->model, job, MIN_OF(nright, chain->question.nahead));
	if (job->finished)
		speculator->answer_tokens +=
			(job->usage.output_tokens - speculator->answer_tokens) / AVERAGED_ANSWERS;
}

void
speculator_forget(Speculator *speculator, Job *job)
{
	if (speculator->model != NULL)
		draft_model_forget(speculator->model, job);
}
