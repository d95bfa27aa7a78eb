/*
 * cpu.c
 *		The CPU back end's operations.
 */
#include "base/alloc.h"
#include "base/clock.h"
#include "model/cpu/state.h"

static void
end_phase(Cpu *cpu, StepPhase phase)
{
	PhaseCost *cost = &cpu->backend.profile.phases[phase];
	double now = clock_seconds();

	cost->seconds += now - cpu->phase_started;
	cost->bytes += cpu->unbooked.bytes;
	cost->products += cpu->unbooked.products;
	cpu->unbooked = (PhaseCost){0};
	cpu->phase_started = now;
}

static void
embed(Backend *backend, const Embedding *embedding, const Batch *batch)
{
	Cpu *cpu = (Cpu *) backend;
	bool is_encoder = cpu->config->architecture->is_encoder;

	cpu->phase_started = clock_seconds();
	cpu->nrows = batch->nrows;
	memcpy(cpu->rows, batch->rows, batch->nrows * sizeof(BatchRow));
	for (int row = cpu->nrows - 1; row >= 0; row--)
	{
		bool sees_on = is_encoder && row + 1 < cpu->nrows && cpu->rows[row + 1].position > 0;

		cpu->last_keys[row] = sees_on ? cpu->last_keys[row + 1] : cpu->rows[row].position;
	}
	cpu_embed(cpu, embedding);
}

static void
normalize(Backend *backend, const Norm *norm)
{
	cpu_normalize((Cpu *) backend, norm);
	end_phase((Cpu *) backend, STEP_NORMS);
}

static void
project_qkv(Backend *backend, const Layer *layer)
{
	Cpu *cpu = (Cpu *) backend;
	Projection all[] = {
		{&layer->query, cpu->queries}, {&layer->key, cpu->keys}, {&layer->value, cpu->values}};

	cpu_project(cpu, &cpu->normed, all, COUNT_OF(all));
	end_phase(cpu, STEP_PRODUCTS);
	cpu_store_kv(cpu, layer);
	end_phase(cpu, STEP_ATTENTION);
}

static void
move_row(Rows rows, int from, int to)
{
	if (from != to)
		memcpy(row_at(rows, to), row_at(rows, from), rows.stride * sizeof(float));
}

static void
keep_picked_rows(Backend *backend, const Batch *batch)
{
	Cpu *cpu = (Cpu *) backend;
	bool needs_normed = cpu->config->architecture->norms == NORMS_SHARED;

	cpu->nrows = batch->npicks;
	for (int to = 0; to < batch->npicks; to++)
	{
		int from = batch->picks[to].row;

		cpu->rows[to] = cpu->rows[from];
		cpu->last_keys[to] = cpu->last_keys[from];
		move_row(cpu->hidden, from, to);
		move_row(cpu->queries, from, to);
		if (needs_normed)
			move_row(cpu->normed.rows, from, to);
		for (int kind = 0; kind < ROPE_KINDS && cpu->model->ropes[kind].turns != NULL; kind++)
		{
			move_row(cpu->cosines[kind], from, to);
			move_row(cpu->sines[kind], from, to);
		}
	}
	/* Where a block lies depends on the number of rows. */
	if (needs_normed)
		cpu_quantize(cpu, &cpu->normed);
}

static void
add_branch(Cpu *cpu, const Input *input, const Matrix *matrix, const Norm *post_norm)
{
	if (post_norm->weights == NULL)
	{
		cpu_add_product(cpu, input, matrix);
		return;
	}
	cpu_project(cpu, input, &(Projection){matrix, cpu->branch}, 1);
	cpu_add_normed_branch(cpu, post_norm);
}

static void
attend(Backend *backend, const Layer *layer)
{
	Cpu *cpu = (Cpu *) backend;

	cpu_attend(cpu, layer);
	end_phase(cpu, STEP_ATTENTION);
	cpu_quantize(cpu, &cpu->attended);
	end_phase(cpu, STEP_NORMS);
	add_branch(cpu, &cpu->attended, &layer->attention_output, &layer->attention_post_norm);
	end_phase(cpu, STEP_PRODUCTS);
}

static void
feed_forward(Backend *backend, const Layer *layer)
{
	Cpu *cpu = (Cpu *) backend;

	cpu_gate(cpu, layer);
	add_branch(cpu, &cpu->gated, &layer->down, &layer->ffn_post_norm);
	end_phase(cpu, STEP_PRODUCTS);
}

static void
take_states(Backend *backend, const Batch *batch)
{
	Cpu *cpu = (Cpu *) backend;

	cpu->nrows = 0;
	for (int row = 0; row < batch->npicks; row++)
	{
		float *state = batch->picks[row].state;
		const float *normed = row_at(cpu->normed.rows, row);

		if (state == NULL)
			move_row(cpu->normed.rows, row, cpu->nrows++);
		for (int i = 0; state != NULL && i < cpu->config->width; i++)
			state[i] += normed[i];
	}
	cpu_quantize(cpu, &cpu->normed);
}

static void
project_logits(Backend *backend, const Matrix *head)
{
	Cpu *cpu = (Cpu *) backend;

	cpu_project(cpu, &cpu->normed, &(Projection){head, cpu->logits}, 1);
	if (cpu->config->logit_cap > 0)
		cpu_cap_logits(cpu);
	end_phase(cpu, STEP_HEAD);
}

/* The picks that have logits, in the order of those. */
typedef struct PickPass
{
	const Cpu *cpu;
	Pick *picks[BATCH_CAPACITY];
} PickPass;

static void
pick_one(void *context, int task, int thread)
{
	const PickPass *pass = context;
	const Cpu *cpu = pass->cpu;

	cpu_pick(&cpu->kernels, pass->picks[task], row_at(cpu->logits, task), cpu->config->vocabulary,
			 cpu->scratch[thread].logits);
}

static void
pick(Backend *backend, Batch *batch)
{
	PickPass pass = {.cpu = (Cpu *) backend};
	int count = 0;

	for (int i = 0; i < batch->npicks; i++)
		if (batch->picks[i].state == NULL)
			pass.picks[count++] = &batch->picks[i];
	pool_run(pass.cpu->pool, count, pick_one, &pass);
	end_phase((Cpu *) backend, STEP_SAMPLING);
}

static const float *
logits(Backend *backend, int pick_number)
{
	return row_at(((Cpu *) backend)->logits, pick_number);
}

static void
copy_page(Backend *backend, KvTier tier, int from, int to)
{
	const Cpu *cpu = (Cpu *) backend;
	char *pages = cpu->memory.pages[tier];
	size_t stride = cpu->memory.page_stride[tier];

	memcpy(pages + to * stride, pages + from * stride, cpu->layout.page_bytes[tier]);
}

static void
free_backend(Backend *backend)
{
	infer_free_aligned(((Cpu *) backend)->buffers);
	infer_free(backend);
}

static const BackendOps cpu_ops = {
	.embed = embed,
	.normalize = normalize,
	.project_qkv = project_qkv,
	.keep_picked_rows = keep_picked_rows,
	.attend = attend,
	.feed_forward = feed_forward,
	.take_states = take_states,
	.project_logits = project_logits,
	.pick = pick,
	.logits = logits,
	.copy_page = copy_page,
	.free = free_backend,
};

Backend *
cpu_backend_create(const Model *model, const Kernels *kernels, Pool *pool, const KvLayout *layout,
				   const KvMemory *memory, InferError *err)
{
	Cpu *cpu = infer_alloc(1, sizeof(Cpu), err);

	if (cpu == NULL)
		return NULL;
	cpu->backend.ops = &cpu_ops;
	cpu->model = model;
	cpu->config = &model->config;
	cpu->kernels = *kernels;
	cpu->pool = pool;
	cpu->layout = *layout;
	cpu->memory = *memory;
	if (cpu_allocate_buffers(cpu, model, err))
		return &cpu->backend;
	infer_free(cpu);
	return NULL;
}
