/*
 * shared.c
 *		Creates our part of the main shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "pg/shared.h"

#define SHARED_NAME "infer"

Shared *shared;

static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static Size
shared_size(void)
{
	return offsetof(Shared, backends) + MaxBackends * sizeof(SharedBackend);
}

static void
request_shared(void)
{
	if (next_request_hook != NULL)
		next_request_hook();
	RequestAddinShmemSpace(shared_size());
	RequestNamedLWLockTranche(SHARED_NAME, 2);
}

static void
initialize_shared(void)
{
	memset(shared, 0, shared_size());
	SpinLockInit(&shared->mutex);
	shared->stats_lock = &GetNamedLWLockTranche(SHARED_NAME)[0].lock;
	shared->board_lock = &GetNamedLWLockTranche(SHARED_NAME)[1].lock;
	pg_atomic_init_u64(&shared->next_job, 1);
	pg_atomic_init_u32(&shared->knock, 0);
	for (int i = 0; i < MaxBackends; i++)
	{
		pg_atomic_init_u32(&shared->backends[i].offer, 0);
		pg_atomic_init_u32(&shared->backends[i].channel, 0);
		pg_atomic_init_u64(&shared->backends[i].prompted_statement, 0);
	}
}

static void
attach_shared(void)
{
	bool found;

	if (next_startup_hook != NULL)
		next_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared = ShmemInitStruct(SHARED_NAME, shared_size(), &found);
	if (!found)
		initialize_shared();
	LWLockRelease(AddinShmemInitLock);
}

void
shared_install_hooks(void)
{
	next_request_hook = shmem_request_hook;
	shmem_request_hook = request_shared;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_shared;
}

void
require_preload(void)
{
	if (shared == NULL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("library \"infer\" was not preloaded"),
						errhint("Add infer to shared_preload_libraries and restart the server.")));
}

PGPROC *
shared_worker(uint64 *generation)
{
	PGPROC *worker;

	SpinLockAcquire(&shared->mutex);
	worker = shared->worker;
	*generation = shared->generation;
	SpinLockRelease(&shared->mutex);
	return worker;
}

void
shared_set_worker(PGPROC *worker)
{
	SpinLockAcquire(&shared->mutex);
	shared->worker = worker;
	shared->generation++;
	SpinLockRelease(&shared->mutex);
}
