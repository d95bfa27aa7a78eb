/*
 * runner.c
 *		A CPU back end with pages for a few sequences, for tests that make their own batches.
 */
#include "test/unit/runner.h"

#include "base/alloc.h"
#include "test/unit/support.h"

void
runner_open(Runner *runner, const Model *model, const Kernels *kernels, int threads, KvType kv_type,
			int window, int shuffle)
{
	KvLayout layout = kv_layout(&model->config, kv_type, window);
	int each = COUNT_OF(runner->pages[0]);
	int npages = RUNNER_SEQUENCES * each;
	InferError err;

	for (int i = 0; i < npages; i++)
		runner->pages[i / each][i % each] = (i * 7 + shuffle) % npages;
	for (int tier = 0; tier < KV_TIERS; tier++)
	{
		runner->memory.page_stride[tier] = layout.page_bytes[tier];
		runner->memory.pages[tier] = infer_alloc(npages, layout.page_bytes[tier], &err);
		assert_non_null(runner->memory.pages[tier]);
	}
	assert_non_null(runner->pool = pool_create(threads, &err));
	runner->backend =
		cpu_backend_create(model, kernels, runner->pool, &layout, &runner->memory, &err);
	assert_non_null(runner->backend);
}

void
runner_close(Runner *runner)
{
	runner->backend->ops->free(runner->backend);
	pool_free(runner->pool);
	for (int tier = 0; tier < KV_TIERS; tier++)
		infer_free(runner->memory.pages[tier]);
}
