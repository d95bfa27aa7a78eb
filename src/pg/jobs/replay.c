/*
 * replay.c
 *		Evaluates SQL that calls models without ever waiting for one inside a transaction.
 */
#include "postgres.h"

#include "pg/jobs/replay.h"
#include "pg/report.h"

typedef struct Answer
{
	Job *job;
	bool fresh; /* asked for by the last round that was interrupted */
	bool added; /* in this round */
	bool used;	/* likewise */
} Answer;

static Replay *current;

static const Job *
find_or_submit(const JobSpec *spec)
{
	MemoryContext caller;
	Answer *answer;
	ListCell *cell;
	Job *job;

	foreach (cell, current->answers)
	{
		answer = lfirst(cell);
		if (slice_equal(answer->job->spec.key, spec->key))
		{
			answer->used = true;
			return answer->job;
		}
	}
	job = job_submit_directly(spec, current->context);
	answer = MemoryContextAlloc(job->context, sizeof(Answer));
	*answer = (Answer){.job = job, .added = true, .used = true};
	caller = MemoryContextSwitchTo(current->context);
	current->answers = lappend(current->answers, answer);
	MemoryContextSwitchTo(caller);
	return job;
}

/* PL/pgSQL's WHEN OTHERS does not catch this code.  The flag deals with handlers that do. */
static void
interrupt_round(void)
{
	current->interrupted = true;
	ereport(ERROR, (errcode(ERRCODE_QUERY_CANCELED), errmsg("the model has not answered yet")));
}

static ErrorData *
try_diverted(const JobDiversion *diversion, Work work, void *arg)
{
	const JobDiversion *outer = job_diversion;
	ErrorData *error;

	job_diversion = diversion;
	PG_TRY();
	{
		error = try_work(work, arg);
	}
	PG_FINALLY();
	{
		job_diversion = outer;
	}
	PG_END_TRY();
	return error;
}

typedef struct Round
{
	Work work;
	void *arg;
} Round;

static void
play(void *arg)
{
	const Round *round = arg;

	round->work(round->arg);
	if (current->interrupted)
		interrupt_round();
}

/* Lets go of the answers that the round had no use for. */
static void
review_round(Replay *replay)
{
	bool had_fresh = false;
	bool used_fresh = false;
	ListCell *cell;

	foreach (cell, replay->answers)
	{
		Answer *answer = lfirst(cell);

		had_fresh |= answer->fresh;
		used_fresh |= answer->fresh && answer->used;
		answer->fresh = answer->added;
		if (!answer->used)
		{
			replay->answers = foreach_delete_current(replay->answers, cell);
			job_release(answer->job);
		}
	}
	replay->wasted_rounds = had_fresh && !used_fresh ? replay->wasted_rounds + 1 : 0;
}

ErrorData *
replay_round(Replay *replay, Work work, void *arg)
{
	static const JobDiversion diversion = {find_or_submit, interrupt_round};
	ErrorData *error;
	ListCell *cell;

	foreach (cell, replay->answers)
		((Answer *) lfirst(cell))->added = ((Answer *) lfirst(cell))->used = false;
	replay->interrupted = false;
	current = replay;
	error = try_diverted(&diversion, play, &(Round){work, arg});
	if (replay->interrupted)
		review_round(replay);
	return error;
}

bool
replay_is_ready(const Replay *replay)
{
	ListCell *cell;

	foreach (cell, replay->answers)
		if (!job_ended(((Answer *) lfirst(cell))->job))
			return false;
	return true;
}

static void
raise_failure(void *arg)
{
	const Job *job = arg;

	error_raise(job->error, job->spec.model, NULL);
}

ErrorData *
replay_take_failures(Replay *replay, bool (*matches)(const InferError *err))
{
	ErrorData *first = NULL;
	ListCell *cell;

	foreach (cell, replay->answers)
	{
		Job *job = ((Answer *) lfirst(cell))->job;

		if (job->state != JOB_FAILED || !matches(job->error))
			continue;
		if (first == NULL)
			first = try_work(raise_failure, job);
		replay->answers = foreach_delete_current(replay->answers, cell);
		job_release(job);
	}
	return first;
}

static const Job *
refuse_call(const JobSpec *spec)
{
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("cannot call a model here")));
}

ErrorData *
try_without_models(Work work, void *arg)
{
	static const JobDiversion diversion = {refuse_call};

	return try_diverted(&diversion, work, arg);
}
