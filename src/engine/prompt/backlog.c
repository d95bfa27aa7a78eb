/*
 * backlog.c
 *		A line of requests for each connection.  The line served last stands last.
 */
#include "engine/prompt/backlog.h"

#include "base/alloc.h"

typedef struct Line
{
	Link link;
	uint32_t client;
	Parcel *out; /* NULL once that is cancelled, since nothing need wait for it */
	Link waiting;
} Line;

void
backlog_init(Backlog *backlog)
{
	list_init(&backlog->lines);
	backlog->large_out = false;
}

static Line *
find_line(Backlog *backlog, uint32_t client)
{
	LIST_EACH (Line, line, &backlog->lines, link)
		if (line->client == client)
			return line;
	return NULL;
}

static void
close_if_empty(Line *line)
{
	if (line->out != NULL || !list_is_empty(&line->waiting))
		return;
	list_remove(&line->link);
	infer_free(line);
}

static void
move_to_back(Backlog *backlog, Line *line)
{
	list_remove(&line->link);
	list_append(&backlog->lines, &line->link);
}

bool
backlog_add(Backlog *backlog, Parcel *parcel, InferError *err)
{
	Line *line = find_line(backlog, parcel->origin.client);

	if (line == NULL)
	{
		if ((line = infer_alloc(1, sizeof *line, err)) == NULL)
			return false;
		line->client = parcel->origin.client;
		list_init(&line->waiting);
		list_append(&backlog->lines, &line->link);
	}
	list_append(&line->waiting, &parcel->link);
	return true;
}

Parcel *
backlog_next(Backlog *backlog)
{
	LIST_EACH (Line, line, &backlog->lines, link)
	{
		Parcel *first = LIST_AT(&line->waiting, line->waiting.next, Parcel, link);

		if (first == NULL || line->out != NULL || (parcel_is_large(first) && backlog->large_out))
			continue;
		list_remove(&first->link);
		backlog->large_out |= parcel_is_large(first);
		line->out = first;
		return first;
	}
	return NULL;
}

void
backlog_finish(Backlog *backlog, Parcel *parcel)
{
	Line *line = find_line(backlog, parcel->origin.client);

	if (parcel_is_large(parcel))
		backlog->large_out = false;
	if (line != NULL && line->out == parcel)
	{
		line->out = NULL;
		move_to_back(backlog, line);
		close_if_empty(line);
	}
	infer_free(parcel);
}

static bool
cancel_in_line(Line *line, uint64_t id)
{
	if (line->out != NULL && line->out->origin.job == id)
	{
		atomic_store(&line->out->cancelled, true);
		line->out = NULL;
		return true;
	}
	LIST_EACH (Parcel, parcel, &line->waiting, link)
		if (parcel->origin.job == id)
		{
			list_remove(&parcel->link);
			infer_free(parcel);
			return true;
		}
	return false;
}

bool
backlog_cancel(Backlog *backlog, const WireHeader *origin)
{
	Line *line = find_line(backlog, origin->client);

	if (line == NULL || !cancel_in_line(line, origin->job))
		return false;
	close_if_empty(line);
	return true;
}
