/*
 * described_frames.h
 *		The worker's frames as a JSON array, with an object for each request.
 *
 * An object has the request's parameters and fields by name.  "cut" ends its first frame early,
 * "steps" is for a pause after it, "cancel" cancels it then, and "kv_limit" sends a share.
 */
#ifndef INFER_DESCRIBED_FRAMES_H
#define INFER_DESCRIBED_FRAMES_H

#include "test/fuzz/fuzz.h"
#include "wire/frame.h"

/* No worker sends this kind.  It stands for a pause of "total" steps. */
#define FRAME_PAUSE WIRE_STATUS

/* One after another.  Each has its request's kind as its slot. */
extern void append_frames(ByteBuffer *frames, const Json *description);

#endif
