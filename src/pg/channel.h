/*
 * channel.h
 *		The dynamic shared memory segment between one backend and the worker.
 *
 * The backend creates it at its first call and keeps it until either side exits.  Requests and
 * replies travel in two queues.  Cancelling goes around them, through a job's slot, because it
 * must work during abort and when the queues are full.
 */
#ifndef INFER_PG_CHANNEL_H
#define INFER_PG_CHANNEL_H

#include "datatype/timestamp.h"
#include "port/atomics.h"

#include "wire/frame.h"

#define CHANNEL_MAGIC UINT64CONST(0x696e6665722d6368)
#define CHANNEL_SLOTS 256 /* jobs in flight for each backend */
#define CHANNEL_QUEUE_BYTES (16 * 1024)

/* A frame kind that the worker answers itself, once the key's engine has stopped. */
#define CHANNEL_UNLOAD 0x8000

/* A frame kind from the worker: the backend paused within a request, and must send it anew. */
#define CHANNEL_SEND_AGAIN 0x8001

/* A WireProgress state: the reply is on its way to the backend. */
#define CHANNEL_JOB_ENDED 0x8000

/* Which engine runs a job.  It has no padding and its strings are zero filled. */
typedef struct EngineKey
{
	char file[256];		  /* within the model directory */
	char draft_file[256]; /* empty for none */
	char kv_type[8];
	int32 kv_recent_window;
	int32 context_length; /* 0: the model's own */
	int32 gpu_layers;	  /* -1: as many as fit */
	int32 unused;
} EngineKey;

static inline bool
engine_key_equal(const EngineKey *a, const EngineKey *b)
{
	return memcmp(a, b, sizeof(EngineKey)) == 0;
}

/* A message in the request queue.  A reply is a bare WireFrame. */
typedef struct ChannelRequest
{
	EngineKey engine;
	uint64 fingerprint; /* a hash of the key and the whole request */
	bool isolate;		/* it must have an engine to itself */
	int pauses;			/* how often it has been told to send it again */
	WireFrame frame;
} ChannelRequest;

#define CHANNEL_REQUEST_BYTES(request) \
	(offsetof(ChannelRequest, frame) + WIRE_FRAME_BYTES(&(request)->frame))

/* What infer_activity shows of a job. */
typedef struct JobLabel
{
	NameData model;
	Oid role;
	TimestampTz submitted;
} JobLabel;

typedef struct ChannelSlot
{
	pg_atomic_uint64 wanted; /* the job in this slot; storing 0 cancels it */
	JobLabel label;			 /* changed by the backend, only while "wanted" is 0 */
	WireProgress progress;	 /* changed by the worker; stale unless its job is "wanted" */
} ChannelSlot;

typedef struct Channel
{
	uint64 magic;
	int pid;
	Oid database;
	pg_atomic_uint32 cancelled; /* nonzero: look at the slots */
	ChannelSlot slots[CHANNEL_SLOTS];
	pg_attribute_aligned(MAXIMUM_ALIGNOF) char requests[CHANNEL_QUEUE_BYTES];
	char replies[CHANNEL_QUEUE_BYTES];
} Channel;

#endif
