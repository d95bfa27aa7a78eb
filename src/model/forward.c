/*
 * forward.c
 *		The forward pass, for every architecture and every device.
 */
#include "model/backend.h"

void
model_forward(const Model *model, Backend *backend, const Batch *batch)
{
	const BackendOps *ops = backend->ops;
	int last = model->config.nlayers - 1;

	ops->embed(backend, &model->embedding, batch);
	for (int i = 0; i <= last; i++)
	{
		const Layer *layer = &model->layers[i];

		ops->normalize(backend, layer->attention_norm);
		ops->project_qkv(backend, i, &layer->query, &layer->key, &layer->value);

		/* All that later tokens need of a row is now in the cache. */
		if (i == last && batch->npicks == 0)
			return;
		if (i == last)
			ops->keep_picked_rows(backend, batch);
		ops->attend(backend, i, &layer->attention_output);

		ops->normalize(backend, layer->ffn_norm);
		ops->feed_forward(backend, &layer->gate, &layer->up, &layer->down);
	}
	ops->normalize(backend, model->output_norm);
	ops->project_logits(backend, &model->head);
}
