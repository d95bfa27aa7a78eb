/*
 * runner.h
 *		A CPU back end with pages for a few sequences, for tests that make their own batches.
 */
#ifndef INFER_RUNNER_H
#define INFER_RUNNER_H

#include "model/cpu/cpu.h"

#define RUNNER_SEQUENCES 6
#define RUNNER_TOKENS 512 /* in each */

typedef struct Runner
{
	Pool *pool;
	KvMemory memory;
	Backend *backend;
	int32_t pages[RUNNER_SEQUENCES][RUNNER_TOKENS / PAGE_TOKENS];
} Runner;

/* Each value of "shuffle" deals the pages out differently. */
extern void runner_open(Runner *runner, const Model *model, const Kernels *kernels, int threads,
						KvType kv_type, int window, int shuffle);
extern void runner_close(Runner *runner);

static inline BatchRow
runner_row(const Runner *runner, int sequence, int token, int position)
{
	return (BatchRow){token, position, {runner->pages[sequence], runner->pages[sequence]}};
}

#endif
