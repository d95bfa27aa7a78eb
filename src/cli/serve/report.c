/*
 * report.c
 *		Tells the worker what has changed in the engine.
 *
 * The status goes first, so that a client that has its answer also finds it in the counters.
 */
#include "cli/serve/report.h"

#include "cli/serve/reply.h"

#define PROGRESS_PER_FRAME ((WIRE_PAYLOAD_BYTES - sizeof(WireStatus)) / sizeof(WireProgress))

typedef struct StatusFrame
{
	WireStatus status;
	WireProgress progress[PROGRESS_PER_FRAME];
} StatusFrame;

static void
send_output(Job *job)
{
	for (Slice bytes; (bytes = job_next_output(job)).len > 0;)
		reply_output(&job->origin, bytes);
	if (!job->finished)
		return;
	if (job->failure != NULL)
		reply_failed(&job->origin, job->failure);
	else
		reply_done(&job->origin, job->usage);
	job_free(job);
}

static WireProgress
progress_of(const Job *job)
{
	return (WireProgress){
		.job = job->origin.job,
		.client = job->origin.client,
		.slot = job->origin.slot,
		.state = job->state,
		.prompt_tokens = job->usage.prompt_tokens,
		.cached_tokens = job->usage.cached_tokens,
		.output_tokens = job->usage.output_tokens,
	};
}

void
report_changes(Engine *engine)
{
	StatusFrame frame = {.status = engine_status(engine)};
	Job *jobs[PROGRESS_PER_FRAME];
	size_t count;

	do
	{
		for (count = 0; count < PROGRESS_PER_FRAME; count++)
		{
			if ((jobs[count] = engine_next_update(engine)) == NULL)
				break;
			frame.progress[count] = progress_of(jobs[count]);
		}
		reply(&about_engine, WIRE_STATUS, &frame,
			  sizeof(WireStatus) + count * sizeof(WireProgress));
		for (size_t i = 0; i < count; i++)
			send_output(jobs[i]);
	} while (count == PROGRESS_PER_FRAME);
}
