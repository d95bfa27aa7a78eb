/*
 * backlog.h
 *		Requests that have arrived whole, and which of them is prepared next.
 *
 * Connections take turns.  Each has one request out at a time, so its requests keep their order
 * and it cannot fill every lane.  Only one large request is out at a time, because preparing one
 * takes many times its size in memory.  The caller does the locking.
 */
#ifndef INFER_BACKLOG_H
#define INFER_BACKLOG_H

#include <stdatomic.h>

#include "base/list.h"
#include "wire/frame.h"

#define LARGE_REQUEST_BYTES (256 << 10)

/* An encoded request, in one block from infer_alloc(). */
typedef struct Parcel
{
	Link link;
	WireHeader origin;
	atomic_bool cancelled; /* while it was out */
	size_t len;
	char bytes[];
} Parcel;

typedef struct Backlog
{
	Link lines;		/* one for each connection that has requests here */
	bool large_out; /* even if it is cancelled */
} Backlog;

extern void backlog_init(Backlog *backlog);
/* Takes over the parcel, unless it fails. */
extern bool backlog_add(Backlog *backlog, Parcel *parcel, InferError *err);
/* NULL if none may go out now. */
extern Parcel *backlog_next(Backlog *backlog);
/* Frees a parcel that was out. */
extern void backlog_finish(Backlog *backlog, Parcel *parcel);
/* Frees the request if it waits, and marks it if it is out.  False if it is neither. */
extern bool backlog_cancel(Backlog *backlog, const WireHeader *origin);

static inline bool
parcel_is_large(const Parcel *parcel)
{
	return parcel->len > LARGE_REQUEST_BYTES;
}

#endif
