/*
 * product.c
 *		Matrix products on the CPU, a task for each panel of weight rows and span of tokens.
 *
 * What follows a product is done to each panel's outputs while they are in the first cache.
 */
#include "model/cpu/state.h"

typedef struct Product
{
	Cpu *cpu;
	const Input *input;
	const Projection *projections;
	int count;
	Cut spans;
} Product;

/* Some consecutive rows of the batch. */
typedef struct Span
{
	int first;
	int count;
} Span;

static void
run_product(Product product, int npanels, PoolTask task)
{
	Cpu *cpu = product.cpu;

	for (int i = 0; i < product.count; i++)
	{
		const Matrix *matrix = product.projections[i].matrix;

		cpu->unbooked.bytes += (double) matrix->rows * (double) matrix->row_bytes;
		cpu->unbooked.products += (double) matrix->rows * matrix->columns * cpu->nrows;
	}
	product.spans = partition_product(npanels, cpu->nrows, pool_active(cpu->pool));
	pool_run(cpu->pool, npanels * product.spans.count, task, &product);
}

static int
panel_of_task(const Product *product, int task)
{
	return task / product->spans.count;
}

static Span
span_of_task(const Product *product, int task)
{
	int first = task % product->spans.count * product->spans.length;

	return (Span){first, MIN_OF(product->spans.length, product->cpu->nrows - first)};
}

/* Past the last panel this is the matrix's first, which is as harmless to prefetch as any. */
static const char *
panel_start(const Matrix *matrix, int panel)
{
	return matrix->data + (size_t) (panel % count_panels(matrix)) * PANEL_ROWS * matrix->row_bytes;
}

/* A panel that is short of rows or columns is copied, and filled up with zeros. */
static Panel
whole_panel(const Matrix *matrix, int index, const char *ahead, char *room)
{
	Panel panel = {matrix->type, panel_start(matrix, index), matrix->row_bytes, ahead};
	int nrows = MIN_OF(matrix->rows - index * PANEL_ROWS, PANEL_ROWS);

	if (nrows == PANEL_ROWS && matrix->columns % BLOCK_SIZE == 0)
		return panel;
	panel.row_bytes = tensor_row_bytes(matrix->type, padded(matrix->columns));
	memset(room, 0, PANEL_ROWS * panel.row_bytes);
	for (int row = 0; row < nrows; row++)
		memcpy(room + row * panel.row_bytes, panel.weights + row * matrix->row_bytes,
			   matrix->row_bytes);
	panel.weights = room;
	return panel;
}

static void
multiply(const Product *product, const Matrix *matrix, int index, const char *ahead, Span span,
		 const Scratch *scratch, PanelRow *out)
{
	const Cpu *cpu = product->cpu;
	const Input *input = product->input;
	size_t bytes = cpu->kernels.activation_bytes;
	Panel panel = whole_panel(matrix, index, ahead, scratch->padded_weights);
	Activations x = {
		.tokens = span.count,
		.columns = input->columns,
		.floats = row_at(input->rows, span.first),
		.token_stride = input->rows.stride,
		.blocks = input->blocks + span.first * bytes,
		.block_stride = block_stride(cpu, cpu->nrows),
		.block_bytes = bytes,
	};

	cpu->kernels.product[matrix->type](&panel, &x, out);
	for (int t = 0; matrix->bias != NULL && t < span.count; t++)
		cpu->kernels.add(out[t], matrix->bias + (size_t) index * PANEL_ROWS, PANEL_ROWS);
	if (matrix->scale != 1)
		cpu->kernels.scale((float *) out, matrix->scale, span.count * PANEL_ROWS);
}

static float *
panel_place(Rows rows, int row, int panel)
{
	return row_at(rows, row) + (size_t) panel * PANEL_ROWS;
}

/* Panels are numbered through all the projections. */
static const Projection *
find_projection(const Product *product, int *panel)
{
	const Projection *projection = product->projections;

	for (int i = 1; i < product->count && *panel >= count_panels(projection->matrix); i++)
		*panel -= count_panels(projection++->matrix);
	return projection;
}

static void
project_panel(void *context, int task, int thread)
{
	const Product *product = context;
	const Scratch *scratch = &product->cpu->scratch[thread];
	Span span = span_of_task(product, task);
	int panel = panel_of_task(product, task);
	int next = panel + 1;
	const Matrix *next_matrix = find_projection(product, &next)->matrix;
	const Projection *projection = find_projection(product, &panel);

	multiply(product, projection->matrix, panel, panel_start(next_matrix, next), span, scratch,
			 scratch->panels[0]);
	for (int t = 0; t < span.count; t++)
		memcpy(panel_place(projection->to, span.first + t, panel), scratch->panels[0][t],
			   sizeof(PanelRow));
}

void
cpu_project(Cpu *cpu, const Input *input, const Projection *projections, int count)
{
	int npanels = 0;

	for (int i = 0; i < count; i++)
		npanels += count_panels(projections[i].matrix);
	run_product((Product){cpu, input, projections, count, {0}}, npanels, project_panel);
}

static void
add_panel(void *context, int task, int thread)
{
	const Product *product = context;
	const Cpu *cpu = product->cpu;
	const Scratch *scratch = &cpu->scratch[thread];
	const Matrix *matrix = product->projections->matrix;
	Span span = span_of_task(product, task);
	int panel = panel_of_task(product, task);

	multiply(product, matrix, panel, panel_start(matrix, panel + 1), span, scratch,
			 scratch->panels[0]);
	for (int t = 0; t < span.count; t++)
		cpu->kernels.add(panel_place(cpu->hidden, span.first + t, panel), scratch->panels[0][t],
						 PANEL_ROWS);
}

void
cpu_add_product(Cpu *cpu, const Input *input, const Matrix *matrix)
{
	Projection projection = {.matrix = matrix};

	run_product((Product){cpu, input, &projection, 1, {0}}, count_panels(matrix), add_panel);
}

/* A panel of outputs is one block of the next product's input. */
static void
gate_panel(void *context, int task, int thread)
{
	const Product *product = context;
	const Cpu *cpu = product->cpu;
	const Scratch *scratch = &cpu->scratch[thread];
	Span span = span_of_task(product, task);
	int panel = panel_of_task(product, task);
	const Matrix *first = product->projections[0].matrix;
	const Matrix *last = product->projections[product->count - 1].matrix;
	const char *next = panel_start(first, panel + 1);
	PanelRow *gated = scratch->panels[0];
	PanelRow *factors = last != first ? scratch->panels[1] : NULL;

	multiply(product, first, panel, factors != NULL ? panel_start(last, panel) : next, span,
			 scratch, gated);
	if (factors != NULL)
		multiply(product, last, panel, next, span, scratch, factors);
	cpu->kernels.activate[cpu->config->architecture->activation]((float *) gated, (float *) factors,
																 span.count * PANEL_ROWS);
	for (int t = 0; t < span.count; t++)
	{
		quantize_input(cpu, &cpu->gated, span.first + t, panel * PANEL_ROWS, gated[t], PANEL_ROWS);
		if (cpu->has_float_weights)
			memcpy(panel_place(cpu->gated.rows, span.first + t, panel), gated[t], sizeof(PanelRow));
	}
}

/* Without a gate, the activation is of "up" itself. */
void
cpu_gate(Cpu *cpu, const Layer *layer)
{
	Projection both[] = {{.matrix = &layer->gate}, {.matrix = &layer->up}};
	int skipped = layer->gate.data == NULL;

	run_product((Product){cpu, &cpu->normed, both + skipped, 2 - skipped, {0}},
				count_panels(&layer->up), gate_panel);
}
