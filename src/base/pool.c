/*
 * pool.c
 *		Threads that share out a numbered set of tasks.
 *
 * Each seat is dealt a range, which its thread eats from the front; one that has finished steals
 * from the back of the others', nearest first.  A run ends when its tasks are done, not when every
 * thread has come by, so a thread that is asleep or has lost its CPU to a query holds nothing up
 * unless it is in the middle of a task.  Such a thread may come late and find the next run's tasks.
 *
 * Thread n has seat n.  The caller, thread 0, stands in for the thread of the first seat in use.
 */
#include "base/pool.h"

#include <errno.h>
#include <pthread.h>

#include "base/alloc.h"
#include "base/teams.h"
#include "base/waiter.h"

/* Waking takes a system call, so each thread that is called wakes some more. */
#define WAKES_PER_THREAD 8

/* The seats in use. */
typedef struct Share
{
	_Alignas(4) uint16_t first;
	uint16_t stride;
} Share;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps workers a cache line apart */
typedef struct Worker
{
	_Alignas(CACHE_LINE) atomic_uint_least64_t range; /* end << 32 | next */
	Waiter waiter;
	uint64_t seen; /* the last run that it came to */
	pthread_t thread;
	Pool *pool;
	int number;
	int team;
} Worker;

/* How far the tasks that were dealt to a team have got. */
typedef struct Progress
{
	_Alignas(CACHE_LINE) atomic_int unfinished;
	atomic_uint_least64_t drained; /* a run in which they have all been claimed */
} Progress;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has lines of its own */
struct Pool
{
	Seating seating;
	Team teams[POOL_MAX_THREADS];
	int nteams;
	int nstarted;
	_Atomic Share share;
	atomic_bool stopping;

	int callers_seat; /* -1 until it takes one */
	cpu_set_t callers_cpus;

	_Alignas(CACHE_LINE) atomic_uint_least64_t runs;
	/* A thread reads these only once it holds a task, and so while they cannot change. */
	PoolTask run;
	void *context;

	Progress progress[POOL_MAX_THREADS];
	Worker workers[];
};

/* How many seats in use come before this one. */
static int
rank_of(Share share, int seat)
{
	return DIVIDE_UP(MAX_OF(seat - share.first, 0), share.stride);
}

static bool
claim(Worker *owner, bool from_back, int *task)
{
	uint_least64_t range = atomic_load(&owner->range);

	while ((uint32_t) range < range >> 32)
	{
		uint_least64_t rest = from_back ? range - (UINT64_C(1) << 32) : range + 1;

		if (atomic_compare_exchange_weak(&owner->range, &range, rest))
		{
			*task = (int) (from_back ? rest >> 32 : (uint32_t) range);
			return true;
		}
	}
	return false;
}

static void
report_done(Pool *pool, Progress *progress, int done)
{
	if (done > 0 && atomic_fetch_sub(&progress->unfinished, done) == done)
		waiter_wake(&pool->workers[0].waiter);
}

/* Does tasks until the team has none left.  It gives up its CPU only when it holds none. */
static void
help_team(Worker *self, int seat, int number, uint64_t run)
{
	Pool *pool = self->pool;
	const Team *team = &pool->teams[number];
	Progress *progress = &pool->progress[number];
	int size = team->end - team->first;
	int done = 0;
	int task;

	for (int i = 0; i < size; i++)
	{
		int owner = team->first + (seat + i + size - team->first % size) % size;

		while (claim(&pool->workers[owner], owner != seat, &task))
		{
			pool->run(pool->context, task, self->number);
			done++;
			if (waiter_should_yield(&self->waiter))
			{
				report_done(pool, progress, done);
				done = 0;
				waiter_yield(&self->waiter);
			}
		}
	}
	if (pool->nteams > 1 && atomic_load(&progress->drained) < run)
		atomic_store_explicit(&progress->drained, run, memory_order_relaxed);
	report_done(pool, progress, done);
}

static void
wake_others(Pool *pool, int seat)
{
	Share share = atomic_load(&pool->share);
	int next = share.first + (rank_of(share, seat) * WAKES_PER_THREAD + 1) * share.stride;

	for (int i = 0; i < WAKES_PER_THREAD && next < pool->seating.count; i++, next += share.stride)
		waiter_wake(&pool->workers[next].waiter);
}

/* Its own team comes first and is never passed over, so that its own range is its first read. */
static void
work(Worker *self, int seat, uint64_t run)
{
	Pool *pool = self->pool;
	const uint8_t *nearest = pool->teams[pool->workers[seat].team].nearest;

	wake_others(pool, seat);
	waiter_begin_run(&self->waiter);
	for (int i = 0; i < pool->nteams; i++)
		if (i == 0 || atomic_load(&pool->progress[nearest[i]].drained) < run)
			help_team(self, seat, nearest[i], run);
}

static bool
is_called(const void *argument)
{
	const Worker *worker = argument;
	Pool *pool = worker->pool;
	Share share;

	if (atomic_load(&pool->runs) == worker->seen)
		return atomic_load(&pool->stopping);
	share = atomic_load(&pool->share);
	return (worker->number > share.first && (worker->number - share.first) % share.stride == 0) ||
		   atomic_load(&pool->stopping);
}

/* If the CPUs have been taken from the process since, the thread stays wherever it may run. */
static void
take_seat(const Pool *pool, int seat)
{
	if (pool->seating.binds)
		(void) sched_setaffinity(0, sizeof(cpu_set_t), &pool->seating.seats[seat].cpus);
}

static void *
worker_main(void *argument)
{
	Worker *worker = argument;
	Pool *pool = worker->pool;

	take_seat(pool, worker->number);
	for (;;)
	{
		waiter_await(&worker->waiter, is_called, worker);
		if (atomic_load(&pool->stopping))
			return NULL;
		worker->seen = atomic_load(&pool->runs);
		work(worker, worker->number, worker->seen);
	}
}

static uint64_t
first_task(int rank, uint64_t ntasks, int nactive)
{
	return DIVIDE_UP(rank * ntasks, nactive);
}

static void
deal(Pool *pool, Share share, int ntasks, uint64_t run)
{
	int nactive = rank_of(share, pool->seating.count);

	for (int team = 0; team < pool->nteams; team++)
	{
		Progress *progress = &pool->progress[team];
		int rank = rank_of(share, pool->teams[team].first);
		int end = rank_of(share, pool->teams[team].end);
		uint64_t from = first_task(rank, ntasks, nactive);
		int count = (int) (first_task(end, ntasks, nactive) - from);

		atomic_store_explicit(&progress->unfinished, count, memory_order_relaxed);
		if (count == 0)
			atomic_store_explicit(&progress->drained, run, memory_order_relaxed);
		for (uint64_t to; rank < end; rank++, from = to)
			if ((to = first_task(rank + 1, ntasks, nactive)) > from)
				atomic_store_explicit(&pool->workers[share.first + rank * share.stride].range,
									  to << 32 | from, memory_order_release);
	}
}

static bool
is_finished(const void *progress)
{
	return atomic_load(&((Progress *) progress)->unfinished) == 0;
}

static void
run_alone(Waiter *waiter, int ntasks, PoolTask run, void *context)
{
	waiter_begin_run(waiter);
	for (int task = 0; task < ntasks; task++)
	{
		run(context, task, 0);
		if (waiter_should_yield(waiter))
			waiter_yield(waiter);
	}
}

void
pool_run(Pool *pool, int ntasks, PoolTask run, void *context)
{
	Share share = atomic_load(&pool->share);
	Worker *self = &pool->workers[0];

	if (pool->callers_seat != share.first)
		take_seat(pool, pool->callers_seat = share.first);
	if (ntasks <= 1 || pool_active(pool) == 1)
	{
		run_alone(&self->waiter, ntasks, run, context);
		return;
	}
	pool->run = run;
	pool->context = context;
	deal(pool, share, ntasks, ++self->seen);
	atomic_store(&pool->runs, self->seen);
	work(self, share.first, self->seen);
	for (int team = 0; team < pool->nteams; team++)
		waiter_await(&self->waiter, is_finished, &pool->progress[team]);
}

static bool
start_worker(Worker *worker, InferError *err)
{
	errno = pthread_create(&worker->thread, NULL, worker_main, worker);
	if (errno == 0)
		return true;
	infer_fail_errno(err, "could not start a thread");
	return infer_hint(err, "Lower infer.threads, or raise the limit on processes.");
}

static void
prepare_workers(Pool *pool)
{
	pool->nteams = teams_form(&pool->seating, pool->teams);
	for (int team = 0; team < pool->nteams; team++)
		for (int seat = pool->teams[team].first; seat < pool->teams[team].end; seat++)
		{
			Worker *worker = &pool->workers[seat];

			worker->pool = pool;
			worker->number = seat;
			worker->team = team;
			waiter_init(&worker->waiter);
		}
}

Pool *
pool_create_seated(const Seating *seating, InferError *err)
{
	Pool *pool = infer_alloc_aligned(1, sizeof(Pool) + seating->count * sizeof(Worker), err);

	if (pool == NULL)
		return NULL;
	pool->seating = *seating;
	pool->seating.binds &= sched_getaffinity(0, sizeof(cpu_set_t), &pool->callers_cpus) == 0;
	pool->callers_seat = -1;
	pool_share(pool, 0, 1);
	prepare_workers(pool);
	for (pool->nstarted = 1; pool->nstarted < seating->count; pool->nstarted++)
		if (!start_worker(&pool->workers[pool->nstarted], err))
		{
			pool_free(pool);
			return NULL;
		}
	return pool;
}

Pool *
pool_create(int nthreads, InferError *err)
{
	cpu_set_t cpus;

	if (nthreads == 0)
		nthreads = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : INT32_MAX;
	return pool_create_seated(&(Seating){.count = MIN_OF(nthreads, POOL_MAX_THREADS)}, err);
}

void
pool_free(Pool *pool)
{
	if (pool == NULL)
		return;
	atomic_store(&pool->stopping, true);
	for (int i = 1; i < pool->nstarted; i++)
	{
		waiter_wake(&pool->workers[i].waiter);
		pthread_join(pool->workers[i].thread, NULL);
	}
	for (int i = 0; i < pool->seating.count; i++)
		waiter_destroy(&pool->workers[i].waiter);
	if (pool->seating.binds)
		(void) sched_setaffinity(0, sizeof(cpu_set_t), &pool->callers_cpus);
	infer_free_aligned(pool);
}

int
pool_size(const Pool *pool)
{
	return pool->seating.count;
}

int
pool_active(const Pool *pool)
{
	return rank_of(atomic_load(&pool->share), pool->seating.count);
}

void
pool_share(Pool *pool, int part, int nparts)
{
	int stride = MAX_OF(MIN_OF(nparts, pool->seating.count), 1);

	atomic_store(&pool->share, ((Share){(uint16_t) (part % stride), (uint16_t) stride}));
}

bool
pool_spans_nodes(const Pool *pool)
{
	return pool->seating.seats[0].node != pool->seating.seats[pool->seating.count - 1].node;
}

int
pool_node_of(const Pool *pool, int task, int ntasks)
{
	return pool->seating.seats[(int64_t) task * pool->seating.count / ntasks].node;
}
