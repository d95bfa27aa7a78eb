/*
 * lock_probe.h
 *		Asks whether another session holds a lock, without waiting for it or keeping it.
 */
#ifndef INFER_PG_LOCK_PROBE_H
#define INFER_PG_LOCK_PROBE_H

#include "storage/lock.h"

/* It takes a session's lock, since the worker asks outside any transaction. */
static inline bool
lock_would_wait(LOCKTAG tag, LOCKMODE mode)
{
	if (LockAcquire(&tag, mode, true, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, mode, true);
	return false;
}

#endif
