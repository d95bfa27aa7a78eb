/*
 * pool.c
 *		Threads that share out a numbered set of tasks.
 *
 * Each thread is dealt a range, which it eats from the front; one that has finished steals from
 * the back of the others'.  A run ends when its tasks are done, not when every thread has come
 * by, so a thread that is asleep or has lost its CPU to a query holds nothing up unless it is in
 * the middle of a task.
 */
#include "base/pool.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/clock.h"

#define CACHE_LINE 64
#define SPINS_BEFORE_YIELDING 400
#define SECONDS_BEFORE_SLEEPING 0.001 /* longer than the gap between two steps */

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps workers a cache line apart */
typedef struct Worker
{
	_Alignas(CACHE_LINE) atomic_uint_least64_t range; /* end << 32 | next */
	atomic_bool asleep;
	sem_t wake;
	pthread_t thread;
	Pool *pool;
	int number;
} Worker;

struct Pool
{
	/* A thread reads these only once it holds a task, and so while they cannot change. */
	PoolTask run;
	void *context;

	int nthreads;
	atomic_int nactive;
	atomic_bool stopping;
	_Alignas(CACHE_LINE) atomic_uint runs;
	_Alignas(CACHE_LINE) atomic_int unfinished;
	Worker workers[];
};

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
work(Pool *pool, int self)
{
	int nactive = atomic_load(&pool->nactive);
	int done = 0;
	int task;

	for (int i = 0; i < nactive; i++)
		for (; claim(&pool->workers[(self + i) % nactive], i > 0, &task); done++)
			pool->run(pool->context, task, self);
	if (done > 0)
		atomic_fetch_sub(&pool->unfinished, done);
}

/* Spinning answers fastest, but must soon give way: the awaited thread may need this CPU. */
static void
relax(int spins)
{
	if (spins >= SPINS_BEFORE_YIELDING)
		sched_yield();
	else
	{
#if defined(__x86_64__)
		__builtin_ia32_pause();
#elif defined(__aarch64__)
		__asm__ volatile("yield");
#endif
	}
}

static bool
is_called(Worker *worker, unsigned int seen)
{
	Pool *pool = worker->pool;

	return atomic_load(&pool->stopping) ||
		   (atomic_load(&pool->runs) != seen && worker->number < atomic_load(&pool->nactive));
}

/* Whoever clears "asleep" from outside owes one post, so no wake-up is lost or left over. */
static void
sleep_until_called(Worker *worker, unsigned int seen)
{
	atomic_store(&worker->asleep, true);
	if (is_called(worker, seen) && atomic_exchange(&worker->asleep, false))
		return;
	while (sem_wait(&worker->wake) != 0 && errno == EINTR)
		;
}

static void
wake(Worker *worker)
{
	if (atomic_load(&worker->asleep) && atomic_exchange(&worker->asleep, false))
		sem_post(&worker->wake);
}

static void
await_call(Worker *worker, unsigned int seen)
{
	double deadline = 0;

	for (int spins = 0; !is_called(worker, seen); spins++)
	{
		if (spins == SPINS_BEFORE_YIELDING)
			deadline = clock_seconds() + SECONDS_BEFORE_SLEEPING;
		if (spins > SPINS_BEFORE_YIELDING && clock_seconds() > deadline)
			sleep_until_called(worker, seen);
		else
			relax(spins);
	}
}

static void *
worker_main(void *argument)
{
	Worker *worker = argument;
	Pool *pool = worker->pool;

	for (unsigned int seen = 0;;)
	{
		await_call(worker, seen);
		if (atomic_load(&pool->stopping))
			return NULL;
		seen = atomic_load(&pool->runs);
		work(pool, worker->number);
	}
}

void
pool_run(Pool *pool, int ntasks, PoolTask run, void *context)
{
	uint64_t nactive = atomic_load(&pool->nactive);

	if (nactive == 1 || ntasks <= 1)
	{
		for (int task = 0; task < ntasks; task++)
			run(context, task, 0);
		return;
	}
	pool->run = run;
	pool->context = context;
	atomic_store_explicit(&pool->unfinished, ntasks, memory_order_relaxed);
	for (uint64_t i = 0; i < nactive; i++)
		atomic_store_explicit(&pool->workers[i].range,
							  (i + 1) * ntasks / nactive << 32 | i * ntasks / nactive,
							  memory_order_release);
	atomic_fetch_add(&pool->runs, 1);
	for (uint64_t i = 1; i < nactive; i++)
		wake(&pool->workers[i]);
	work(pool, 0);
	for (int spins = 0; atomic_load(&pool->unfinished) > 0; spins += spins < INT32_MAX)
		relax(spins);
}

static int
usable_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : POOL_MAX_THREADS;
}

static bool
start_worker(Pool *pool, InferError *err)
{
	Worker *worker = &pool->workers[pool->nthreads];

	worker->pool = pool;
	worker->number = pool->nthreads;
	sem_init(&worker->wake, 0, 0);
	errno = pthread_create(&worker->thread, NULL, worker_main, worker);
	if (errno != 0)
	{
		infer_fail_errno(err, "could not start a thread");
		return infer_hint(err, "Lower infer.threads, or raise the limit on processes.");
	}
	pool->nthreads++;
	return true;
}

Pool *
pool_create(int nthreads, InferError *err)
{
	int wanted = nthreads > 0 ? nthreads : usable_cpus();
	Pool *pool;

	wanted = MIN_OF(wanted, POOL_MAX_THREADS);
	pool = infer_alloc_aligned(1, sizeof(Pool) + wanted * sizeof(Worker), err);
	if (pool == NULL)
		return NULL;
	pool->nthreads = 1;
	atomic_store(&pool->nactive, wanted);
	while (pool->nthreads < wanted)
		if (!start_worker(pool, err))
		{
			pool_free(pool);
			return NULL;
		}
	return pool;
}

void
pool_free(Pool *pool)
{
	if (pool == NULL)
		return;
	atomic_store(&pool->stopping, true);
	for (int i = 1; i < pool->nthreads; i++)
	{
		wake(&pool->workers[i]);
		pthread_join(pool->workers[i].thread, NULL);
		sem_destroy(&pool->workers[i].wake);
	}
	infer_free_aligned(pool);
}

int
pool_size(const Pool *pool)
{
	return pool->nthreads;
}

int
pool_active(const Pool *pool)
{
	return atomic_load(&pool->nactive);
}

void
pool_limit(Pool *pool, int nthreads)
{
	atomic_store(&pool->nactive, MAX_OF(MIN_OF(nthreads, pool->nthreads), 1));
}
