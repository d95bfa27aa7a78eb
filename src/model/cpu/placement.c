/*
 * placement.c
 *		Follows product.c in numbering panels, and asks the kernel to move their pages.
 *
 * The weights are in the page cache, where an earlier reader left them, so neither first touch
 * nor a memory policy would place them.  First touch does place the KV cache and each thread's
 * scratch, since a node is always dealt the same heads.
 */
#include "model/cpu/placement.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model/cpu/partition.h"

#define PAGES_PER_CALL 512

typedef struct Tour
{
	const Pool *pool;
	HomeVisitor visit;
	void *context;
} Tour;

typedef struct Move
{
	Slice part;
	size_t page_bytes;
	size_t at_home;
} Move;

/* The matrix's panels come after "before" others, in a product of "total". */
static void
visit_matrix(const Tour *tour, const Matrix *matrix, int before, int total)
{
	for (int panel = 0; panel < count_panels(matrix);)
	{
		int node = pool_node_of(tour->pool, before + panel, total);
		size_t first_row = (size_t) panel * PANEL_ROWS;
		size_t nrows;

		while (panel < count_panels(matrix) &&
			   pool_node_of(tour->pool, before + panel, total) == node)
			panel++;
		nrows = MIN_OF(panel * PANEL_ROWS, matrix->rows) - first_row;
		tour->visit(
			tour->context,
			(Slice){matrix->data + first_row * matrix->row_bytes, nrows * matrix->row_bytes}, node);
	}
}

static void
visit_product(const Tour *tour, const Matrix *const *matrices, int count)
{
	int total = 0;

	for (int i = 0; i < count; i++)
		total += count_panels(matrices[i]);
	for (int i = 0, before = 0; i < count; before += count_panels(matrices[i++]))
		visit_matrix(tour, matrices[i], before, total);
}

void
placement_visit(const Model *model, const Pool *pool, HomeVisitor visit, void *context)
{
	Tour tour = {pool, visit, context};

	for (const Layer *layer = model->layers; layer < model->layers + model->config.nlayers; layer++)
	{
		const Matrix *together[] = {&layer->query, &layer->key, &layer->value};
		const Matrix *alone[] = {&layer->attention_output, &layer->gate, &layer->up, &layer->down};

		visit_product(&tour, together, COUNT_OF(together));
		for (size_t i = 0; i < COUNT_OF(alone); i++)
			visit_product(&tour, &alone[i], 1);
	}
	visit_matrix(&tour, &model->head, 0, count_panels(&model->head));
}

/* A page goes with its first byte. */
static void
move_stretch(void *context, Slice weights, int node)
{
	Move *move = context;
	const char *start = MAX_OF(weights.data, move->part.data);
	uintptr_t at = ROUND_UP((uintptr_t) start, move->page_bytes);
	uintptr_t end =
		(uintptr_t) MIN_OF(weights.data + weights.len, move->part.data + move->part.len);

	while (at < end)
	{
		uintptr_t pages[PAGES_PER_CALL];
		int nodes[PAGES_PER_CALL];
		int outcomes[PAGES_PER_CALL];
		size_t count = 0;

		for (; count < PAGES_PER_CALL && at < end; count++, at += move->page_bytes)
		{
			pages[count] = at;
			nodes[count] = node;
			outcomes[count] = -1;
		}
		if (syscall(SYS_move_pages, 0, count, pages, nodes, outcomes, MPOL_MF_MOVE) < 0)
			return;
		for (size_t i = 0; i < count; i++)
			move->at_home += outcomes[i] == node;
	}
}

size_t
placement_move(const Model *model, const Pool *pool, Slice part)
{
	Move move = {part, sysconf(_SC_PAGESIZE), 0};

	placement_visit(model, pool, move_stretch, &move);
	return move.at_home;
}
