/*
 * forward.c
 *		The forward pass, for every architecture and every device.
 */
#include "model/backend.h"

static int
count_states(const Batch *batch)
{
	int count = 0;

	for (int i = 0; i < batch->npicks; i++)
		count += batch->picks[i].state != NULL;
	return count;
}

void
model_forward(const Model *model, Backend *backend, const Batch *batch)
{
	const BackendOps *ops = backend->ops;
	const Layer *last = &model->layers[model->config.nlayers - 1];
	int nstates = count_states(batch);

	ops->embed(backend, &model->embedding, batch);
	for (const Layer *layer = model->layers; layer <= last; layer++)
	{
		ops->normalize(backend, &layer->attention_norm);
		ops->project_qkv(backend, layer);

		/* All that other tokens need of a row is now in the cache. */
		if (layer == last && batch->npicks == 0)
			return;
		if (layer == last)
			ops->keep_picked_rows(backend, batch);
		ops->attend(backend, layer);

		if (layer->ffn_norm.weights != NULL)
			ops->normalize(backend, &layer->ffn_norm);
		ops->feed_forward(backend, layer);
	}
	ops->normalize(backend, &model->output_norm);
	if (nstates > 0)
		ops->take_states(backend, batch);
	if (nstates < batch->npicks)
		ops->project_logits(backend, &model->head);
}
