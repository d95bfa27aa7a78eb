/*
 * offer.c
 *		The keys and items that a container may hold next and still be closed.
 */
#include "grammar/step.h"

static void
offer_extras(const Machine *machine, State *state, const Thread *from)
{
	const Objects *objects = &from->shape->objects;
	Thread thread = {from->shape, .position = MAX_OF(from->position, objects->nmembers) + 1,
					 .distinct = true};

	if (objects->nextras == 0 ||
		objects->members[MIN_OF(from->position, objects->nmembers)].nrequired > 0 ||
		!can_close(state, from->shape, thread.position))
		return;
	for (const Extra *extra = objects->extras; extra < objects->extras + objects->nextras; extra++)
	{
		thread.awaited = extra->value;
		if (extra->key_size < UNBOUNDED && fits(state, extra->value) &&
			begin_string(machine, state, &thread, &extra->keys))
			add_thread(machine, state, &thread);
	}
}

bool
offer_keys(const Machine *machine, State *state, Phase phase)
{
	Threads old = renew_threads(state);

	state->count++;
	state->start = state->len;
	state->phase = phase;
	for (const Thread *from = old.begin; from < old.end; from++)
	{
		Thread thread = {from->shape, .position = from->position};

		if (from->position < from->shape->objects.nmembers &&
			begin_string(machine, state, &thread, &from->shape->objects.names))
			add_thread(machine, state, &thread);
		offer_extras(machine, state, from);
	}
	return state->nthreads > 0;
}

static bool
has_unused_string(const Machine *machine, const State *state, const Node *node)
{
	for (int i = 0; i < node->shapes.count; i++)
	{
		Thread thread = {node->shapes.items[i], .distinct = true};

		if (thread.shape->size < UNBOUNDED &&
			begin_string(machine, state, &thread, &thread.shape->strings))
			return true;
	}
	return false;
}

static void
offer_item(const Machine *machine, State *state, const Shape *shape, const Node *item, int hits)
{
	Thread thread = {shape, item, .position = hits, .distinct = shape->arrays.unique != NULL};

	if (fits(state, item) && can_close(state, shape, hits) &&
		(!thread.distinct || has_unused_string(machine, state, item)))
		add_thread(machine, state, &thread);
}

static bool
is_followed(const State *state, const Shape *shape, const Node *item, int hits)
{
	for (const Thread *thread = state->threads; thread < state->threads + state->nthreads; thread++)
		if (thread->shape == shape && thread->awaited == item && thread->position == hits)
			return true;
	return false;
}

bool
offer_items(const Machine *machine, State *state, Phase phase)
{
	Threads old = renew_threads(state);
	int index = state->count++;

	state->start = state->len;
	state->phase = phase;
	for (const Thread *from = old.begin; from < old.end; from++)
	{
		const Arrays *arrays = &from->shape->arrays;
		const Node *item = index < arrays->nprefix ? arrays->prefix[index] : arrays->rest;
		int hits = from->position + 1;

		if (arrays->hit == NULL || !is_followed(state, from->shape, item, from->position))
			offer_item(machine, state, from->shape, item, from->position);
		/* Hits past those that are needed make no difference, unless there is a most. */
		if (arrays->max_hits == UNBOUNDED)
			hits = MIN_OF(hits, arrays->min_hits);
		if (index >= arrays->nprefix && arrays->hit != NULL &&
			!is_followed(state, from->shape, arrays->hit, hits))
			offer_item(machine, state, from->shape, arrays->hit, hits);
	}
	return state->nthreads > 0;
}
