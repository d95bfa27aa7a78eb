/*
 * reply.h
 *		Frames from the engine to the worker.
 *
 * Any thread may send, since a frame goes whole or not at all.  The worker always drains the
 * socket, so a send may block.  If the worker is gone the process ends: it has no other purpose.
 */
#ifndef INFER_REPLY_H
#define INFER_REPLY_H

#include "base/slice.h"
#include "wire/frame.h"

/* Stands for the job in a frame that is about the engine itself. */
extern const WireHeader about_engine;

extern void reply(const WireHeader *job, WireFrameKind kind, const void *payload, size_t len);
/* In as many frames as it takes, none of which ends inside a character of UTF-8. */
extern void reply_output(const WireHeader *job, Slice bytes);
extern void reply_done(const WireHeader *job, WireUsage usage);
extern void reply_failed(const WireHeader *job, const InferError *err);

#endif
