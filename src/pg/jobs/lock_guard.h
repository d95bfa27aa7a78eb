/*
 * lock_guard.h
 *		Refuses a LOCK that would keep other roles from their requests.
 */
#ifndef INFER_PG_JOBS_LOCK_GUARD_H
#define INFER_PG_JOBS_LOCK_GUARD_H

#include "nodes/nodes.h"

/* Even waiting for the lock would hold others up. */
extern void lock_guard_before(const Node *command);
/* A view may have been redefined while the command waited. */
extern void lock_guard_after(const Node *command);

#endif
