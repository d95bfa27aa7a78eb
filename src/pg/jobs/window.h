/*
 * window.h
 *		The rows of one job, or the requests of one role, that a runner has in hand.
 *
 * A window lives only in the runner's memory.  Its tasks stay in their tables until the transaction
 * that completes them, so nothing is lost with it.
 */
#ifndef INFER_PG_JOBS_WINDOW_H
#define INFER_PG_JOBS_WINDOW_H

#include "datatype/timestamp.h"

#include "pg/jobs/replay.h"

typedef struct Task
{
	int64 id;
	Replay replay; /* its context holds the task too */
	int entries;   /* in the queue, at the last attempt */

	/* The rest is private to window.c. */
	dlist_node node;
	TimestampTz not_before; /* 0 unless it was set back */
	int setbacks;
	int lost_engines;
	size_t bytes;
} Task;

typedef enum Verdict
{
	VERDICT_DONE,
	VERDICT_LATER,	/* it waits for an answer, a lock or a new engine */
	VERDICT_FAILED, /* through its own fault */
	VERDICT_STOPPED /* as any other task would: the model's file is missing, say */
} Verdict;

/* All zeroes is an empty window. */
typedef struct Window
{
	dlist_head tasks;
	int count;
	int set_back;
	TimestampTz resting_until; /* no task that was set back is tried before this */
} Window;

/* Where a window's tasks come from, and what becomes of them. */
typedef struct TaskSource
{
	/* Fills the window.  Returns when more will be due, or DT_NOEND. */
	TimestampTz (*claim)(Window *window, void *arg);
	/* Calls task_attempt(), and records how the task has ended, if it has. */
	Verdict (*serve)(Window *window, Task *task, void *arg);
} TaskSource;

/* One transaction's worth of work.  Returns when to come again, answers aside. */
extern TimestampTz window_serve(Window *window, const TaskSource *source, void *arg);
/* Sets *error if the verdict is one of the last two. */
extern Verdict task_attempt(Window *window, Task *task, Work work, void *arg, ErrorData **error);

extern bool window_has_room(const Window *window);
/* Does nothing if the task is there already. */
extern void window_add(Window *window, int64 id);
extern void window_clear(Window *window);
/* Keeps only tasks that have asked a model something, and only so many of the oldest. */
extern void window_shed(Window *window, int most);
/* When some task can be attempted; DT_NOEND while they all wait for answers. */
extern TimestampTz window_ready_at(Window *window);

#endif
