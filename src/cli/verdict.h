/*
 * verdict.h
 *		How a command that checks something answers a PostgreSQL backend.
 */
#ifndef INFER_VERDICT_H
#define INFER_VERDICT_H

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

#define VERDICT_USAGE "  --report  write an error in binary, for a PostgreSQL backend\n"

/* Returns "ok", unless it has handed the error over: the backend logs that. */
static inline bool
give_verdict(bool ok, bool for_backend, const InferError *err)
{
	if (!ok && for_backend && write(STDOUT_FILENO, err, sizeof *err) == sizeof *err)
		exit(EXIT_FAILURE);
	return ok;
}

#endif
