/*
 * replay.h
 *		Evaluates SQL that calls models without ever waiting for one inside a transaction.
 *
 * A model call finds its answer among those of earlier rounds, by the whole of its request.  If it
 * is not there it is submitted, and where the call would wait, the round is rolled back.  The
 * engine works while no snapshot or lock is held, and the next round starts from the beginning.
 * A row that has changed meanwhile asks something else, so it cannot get the old answer.
 */
#ifndef INFER_PG_JOBS_REPLAY_H
#define INFER_PG_JOBS_REPLAY_H

#include "pg/call/job.h"
#include "pg/jobs/owner.h"

typedef struct Replay
{
	MemoryContext context; /* holds the answers; its end cancels those that are unfinished */
	List *answers;
	int wasted_rounds; /* in a row: they had no use for what the round before had asked */
	bool interrupted;
} Replay;

/* Returns the work's error or NULL.  If "interrupted" is then set, the error means nothing. */
extern ErrorData *replay_round(Replay *replay, Work work, void *arg);
/* Has every request ended? */
extern bool replay_is_ready(const Replay *replay);
/* Forgets the requests that failed with such an error.  Returns the first error, or NULL. */
extern ErrorData *replay_take_failures(Replay *replay, bool (*matches)(const InferError *err));

/* Like try_work(), but a model call is an error. */
extern ErrorData *try_without_models(Work work, void *arg);

#endif
