/*
 * window.c
 *		The rows of one job, or the requests of one role, that a runner has in hand.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/clock.h"
#include "pg/jobs/window.h"
#include "pg/settings.h"

/* A transaction keeps the rows that it writes locked, and each write is a subtransaction. */
#define STEP_TASKS 32
#define STEP_SECONDS 0.02

/* Tasks that were set back keep their answers but not their places, so others get past them. */
#define MAX_TASKS 512
#define FIRST_SETBACK_MS 50
#define MAX_DOUBLINGS 5
/* Each try of a locked row costs a lock_timeout, and many would leave no time for other rows. */
#define CONTENTION_REST_MS 80

/* So many in a row are taken to be the task's own doing. */
#define MAX_LOST_ENGINES 10
#define MAX_WASTED_ROUNDS 3

/* No task begins while those of all this runner's windows hold more in requests and answers. */
#define MAX_HELD_BYTES (64 << 20)

static size_t held_bytes;

static Task *
task_at(dlist_node *node)
{
	return dlist_container(Task, node, node);
}

bool
window_has_room(const Window *window)
{
	return window->count - window->set_back < settings.max_in_flight && window->count < MAX_TASKS;
}

void
window_add(Window *window, int64 id)
{
	MemoryContext context;
	dlist_iter iter;
	Task *task;

	dlist_foreach (iter, &window->tasks)
		if (task_at(iter.cur)->id == id)
			return;
	context = AllocSetContextCreate(TopMemoryContext, "infer task", ALLOCSET_SMALL_SIZES);
	task = MemoryContextAlloc(context, sizeof(Task));
	*task = (Task){.id = id, .replay.context = context};
	dlist_push_tail(&window->tasks, &task->node);
	window->count++;
}

static void
set_not_before(Window *window, Task *task, TimestampTz time)
{
	window->set_back += (time != 0) - (task->not_before != 0);
	task->not_before = time;
}

static void
set_bytes(Task *task, size_t bytes)
{
	held_bytes += bytes - task->bytes;
	task->bytes = bytes;
}

static void
remove_task(Window *window, Task *task)
{
	set_bytes(task, 0);
	set_not_before(window, task, 0);
	window->count--;
	dlist_delete(&task->node);
	MemoryContextDelete(task->replay.context);
}

void
window_clear(Window *window)
{
	while (!dlist_is_empty(&window->tasks))
		remove_task(window, task_at(dlist_head_node(&window->tasks)));
}

static bool
has_begun(const Task *task)
{
	return task->replay.answers != NIL;
}

void
window_shed(Window *window, int most)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify (iter, &window->tasks)
		if (!has_begun(task_at(iter.cur)) || most-- <= 0)
			remove_task(window, task_at(iter.cur));
}

static bool
can_go_on(const Task *task)
{
	return has_begun(task) ? replay_is_ready(&task->replay) : held_bytes <= MAX_HELD_BYTES;
}

/* 0 for a task that was not set back. */
static TimestampTz
task_due_at(const Window *window, const Task *task)
{
	return task->not_before != 0 ? Max(task->not_before, window->resting_until) : 0;
}

TimestampTz
window_ready_at(Window *window)
{
	TimestampTz soonest = DT_NOEND;
	dlist_iter iter;

	dlist_foreach (iter, &window->tasks)
		if (can_go_on(task_at(iter.cur)))
			soonest = Min(soonest, task_due_at(window, task_at(iter.cur)));
	return soonest;
}

/* The jitter parts a task that kills engines from those that merely ran beside it. */
static Verdict
set_back(Window *window, Task *task)
{
	double delay_ms = (FIRST_SETBACK_MS << Min(task->setbacks, MAX_DOUBLINGS)) *
					  (0.5 + pg_prng_double(&pg_global_prng_state));

	task->setbacks++;
	set_not_before(window, task,
				   TimestampTzPlusMilliseconds(GetCurrentTimestamp(), (int) delay_ms));
	return VERDICT_LATER;
}

static Verdict
give_way(Window *window, Task *task)
{
	window->resting_until = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), CONTENTION_REST_MS);
	return set_back(window, task);
}

static bool
is_model_fault(const InferError *err)
{
	return err->code == INFER_ERR_NOT_FOUND || err->code == INFER_ERR_PERMISSION ||
		   err->code == INFER_ERR_CORRUPT || err->code == INFER_ERR_IO;
}

static bool
is_lost_engine(const InferError *err)
{
	return err->code == INFER_ERR_ENGINE_LOST;
}

static void
raise_unstable(void *unused)
{
	ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("a model call's arguments change each time that they are evaluated"),
					errdetail("In a job they cannot depend on now(), random() or the like.")));
}

/* Faults of the engine are looked for first, so that no exception handler can make them a value. */
Verdict
task_attempt(Window *window, Task *task, Work work, void *arg, ErrorData **error)
{
	Replay *replay = &task->replay;

	if ((*error = replay_take_failures(replay, is_model_fault)) != NULL)
		return VERDICT_STOPPED;
	if ((*error = replay_take_failures(replay, is_lost_engine)) != NULL)
		return ++task->lost_engines < MAX_LOST_ENGINES ? set_back(window, task) : VERDICT_FAILED;

	set_not_before(window, task, 0);
	if ((*error = replay_round(replay, work, arg)) == NULL)
		return VERDICT_DONE;
	if (!replay->interrupted)
		return error_is_contention(*error) ? give_way(window, task) : VERDICT_FAILED;
	if (replay->wasted_rounds >= MAX_WASTED_ROUNDS)
	{
		*error = try_work(raise_unstable, NULL);
		return VERDICT_FAILED;
	}
	jobs_advance();
	return VERDICT_LATER;
}

/* Tasks that were set back go first, oldest first: new ones would otherwise starve them. */
static bool
goes_before(const Task *a, const Task *b)
{
	return a->not_before != 0 && (b->not_before == 0 || a->not_before < b->not_before);
}

static Task *
due_task(Window *window)
{
	TimestampTz now = GetCurrentTimestamp();
	Task *found = NULL;
	dlist_iter iter;

	dlist_foreach (iter, &window->tasks)
	{
		Task *task = task_at(iter.cur);

		if (task_due_at(window, task) <= now && (found == NULL || goes_before(task, found)) &&
			can_go_on(task))
			found = task;
	}
	return found;
}

TimestampTz
window_serve(Window *window, const TaskSource *source, void *arg)
{
	double deadline = clock_seconds() + STEP_SECONDS;
	int ended = 0;

	do
	{
		Task *task = due_task(window);
		Verdict verdict;

		if (task == NULL)
		{
			TimestampTz more = source->claim(window, arg);

			if ((task = due_task(window)) == NULL)
				return more;
		}
		/* It may be slow or locked again, so it begins a transaction that holds no finished row. */
		if (task->setbacks > 0 && ended > 0)
			break;
		verdict = source->serve(window, task, arg);
		if (verdict == VERDICT_LATER)
			set_bytes(task,
					  has_begun(task) ? MemoryContextMemAllocated(task->replay.context, true) : 0);
		else
		{
			remove_task(window, task);
			ended++;
		}
		if (verdict == VERDICT_STOPPED)
			break;
	} while (ended < STEP_TASKS && clock_seconds() < deadline);
	return DT_NOBEGIN;
}
