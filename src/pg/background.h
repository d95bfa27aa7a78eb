/*
 * background.h
 *		What our background workers have in common.
 */
#ifndef INFER_PG_BACKGROUND_H
#define INFER_PG_BACKGROUND_H

#include "datatype/timestamp.h"
#include "postmaster/bgworker.h"

/* One that may connect to a database, starts once the server can write, and is not restarted. */
extern BackgroundWorker background_worker(const char *name, const char *function);

/* SIGTERM ends it with status 1, after which a restart is allowed.  SIGHUP asks for a reload. */
extern void background_handle_signals(void);

/* Sleeps until then or until the latch is set.  Handles interrupts, and a worker's reload. */
extern void background_sleep_until(TimestampTz time, uint32 wait_event);

#endif
