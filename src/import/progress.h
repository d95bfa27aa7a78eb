/*
 * progress.h
 *		How an import says where it is, and learns that it should stop.
 */
#ifndef INFER_PROGRESS_H
#define INFER_PROGRESS_H

#include "base/clock.h"
#include "wire/import.h"

typedef struct Progress
{
	/* Called often, from every loop that can take long.  Returns false to cancel the import. */
	bool (*observe)(const WireImportProgress *state, void *context);
	void *context;
	WireImportProgress state;
	bool cancelled;
} Progress;

/* Begin a phase, such as "downloading" "config.json".  The total is 0 if it is unknown. */
static inline void
progress_start(Progress *progress, const char *verb, const char *object, uint64_t total)
{
	progress->state = (WireImportProgress){.total = total};
	infer_set_text(progress->state.phase, sizeof progress->state.phase, "%s %s", verb, object);
}

/* Fails once the import is cancelled. */
static inline bool
progress_update(Progress *progress, uint64_t done, InferError *err)
{
	progress->state.done = done;
	if (progress->observe != NULL && !progress->observe(&progress->state, progress->context))
		progress->cancelled = true;
	return !progress->cancelled || infer_fail(err, INFER_ERR_IO, "the import was cancelled");
}

/* Sleep, but wake for a cancellation. */
static inline bool
progress_wait(Progress *progress, double seconds, InferError *err)
{
	const struct timespec tick = {.tv_nsec = 50L * 1000 * 1000};
	double end = clock_seconds() + seconds;

	while (progress_update(progress, progress->state.done, err))
	{
		if (clock_seconds() >= end)
			return true;
		nanosleep(&tick, NULL);
	}
	return false;
}

#endif
