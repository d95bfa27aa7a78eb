/*
 * program.h
 *		Starts and ends infer-engine, which is installed beside postgres.
 */
#ifndef INFER_PG_PROGRAM_H
#define INFER_PG_PROGRAM_H

#include <sys/types.h>

#include "wire/frame.h"

#define PROGRAM_NAME "infer-engine"
#define PROGRAM_MAX_FDS 4

/* "argv" ends with NULL.  The child gets "fds" under the numbers from "first_fd" up. */
extern bool program_start(const char *const *argv, const int *fds, int nfds, int first_fd,
						  pid_t *pid, InferError *err);

/*
 * Waits a bounded time for a child's exit, and returns whether it came.  Raises no error.
 *
 * Every child must be reaped before its parent exits: a postmaster that is PID 1 inherits an
 * orphan, and takes its death by a signal for the crash of a backend.
 */
extern bool program_reap(pid_t pid, int timeout_ms, int *status);

/* Says that the program belongs to another release, and which unless that is NULL.  Gives false. */
extern bool program_mismatch(const WireHello *its, InferError *err);

#endif
