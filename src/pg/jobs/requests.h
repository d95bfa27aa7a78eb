/*
 * requests.h
 *		infer_submit, and the runner's side of it: the table behind infer_requests.
 */
#ifndef INFER_PG_JOBS_REQUESTS_H
#define INFER_PG_JOBS_REQUESTS_H

#include "pg/jobs/window.h"

/* The roles that have pending requests.  Those of a role that was dropped fail here. */
extern List *requests_owners(void);

/* One transaction's worth of the current role's requests, like fill_step(). */
extern TimestampTz requests_step(Window *window, bool winding_down);

#endif
