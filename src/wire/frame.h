/*
 * frame.h
 *		The one unit that travels between a backend, the worker and an engine.
 *
 * Backend and worker exchange frames over shm_mq, worker and engine over a SOCK_SEQPACKET
 * pair.  All three run on one machine from one release, so structs go as they are.
 *
 *	to the engine, for a job:	BEGIN MORE... and perhaps CANCEL
 *	from the engine, for a job:	OUTPUT... then DONE or FAILED; nothing more once it has seen CANCEL
 *	about the engine (job 0):	it sends HELLO, STATUS while it loads, then READY or FAILED,
 *								and STATUS after each step, CANCEL or other change; DRAFT_LOST
 *								at most once; it is sent SHARE
 *
 * FAILED after READY means that its GPU is lost.
 * Jobs may be sent before READY.  An engine exits when its socket closes.
 */
#ifndef INFER_FRAME_H
#define INFER_FRAME_H

#include "base/error.h"

#define WIRE_PROTOCOL 1
#define WIRE_PAYLOAD_BYTES 8000

/* The descriptors that "infer-engine serve" is started with. */
enum
{
	WIRE_FD_SOCKET = 3,
	WIRE_FD_MODEL, /* read only */
	WIRE_FD_KV,	   /* an empty memfd, which the engine sizes */
	WIRE_FD_DRAFT, /* read only; open only with --draft-model */
	WIRE_FD_END
};

typedef enum WireFrameKind
{
	WIRE_HELLO,		/* WireHello; stays first, so that every release can recognize it */
	WIRE_BEGIN,		/* the first bytes of an encoded WireRequest */
	WIRE_MORE,		/* further bytes of it */
	WIRE_CANCEL,	/* no payload */
	WIRE_SHARE,		/* WireShare */
	WIRE_READY,		/* WireReady */
	WIRE_STATUS,	/* WireStatus, then as many WireProgress as the payload holds */
	WIRE_OUTPUT,	/* the next bytes of the result; request.h gives their form */
	WIRE_DONE,		/* WireUsage */
	WIRE_FAILED,	/* InferError */
	WIRE_DRAFT_LOST /* InferError: why it goes on without its draft model */
} WireFrameKind;

typedef struct WireHeader
{
	uint64_t job;	 /* unique in the cluster */
	uint32_t client; /* the connection, for fairness; set by the worker, echoed by the engine */
	uint16_t slot;	 /* echoed by the engine */
	uint16_t kind;
	uint32_t len;	/* payload bytes in this frame */
	uint32_t total; /* WIRE_BEGIN: bytes in the whole request */
} WireHeader;

typedef struct WireFrame
{
	WireHeader header;
	char payload[WIRE_PAYLOAD_BYTES];
} WireFrame;

#define WIRE_FRAME_BYTES(frame) (sizeof(WireHeader) + (frame)->header.len)

typedef struct WireHello
{
	uint32_t protocol;
	char version[28]; /* INFER_VERSION */
} WireHello;

/*
 * No release may change these.  The library names its own release in this environment variable.  A
 * program of another one does nothing but write this frame where its reports would have gone.
 */
#define WIRE_RELEASE_VARIABLE "INFER_LIBRARY_RELEASE"
#define WIRE_RELEASE_FORMAT "%s/%u" /* version and protocol */

typedef struct WireHelloFrame
{
	WireHeader header;
	WireHello hello;
} WireHelloFrame;

/* NULL unless these bytes are such a frame. */
static inline const WireHello *
wire_hello_in(const void *bytes, size_t size)
{
	const WireHelloFrame *frame = bytes;

	return size == sizeof *frame && frame->header.kind == WIRE_HELLO ? &frame->hello : NULL;
}

/* Where an engine runs. */
typedef struct WireSplit
{
	int32_t gpu_number;
	int32_t gpu_layers; /* 0 if it runs on the CPU alone */
	int32_t nlayers;
	int32_t sandboxed; /* it has given up the network and the file system */
} WireSplit;

typedef struct WireReady
{
	WireSplit split;
	InferError refusal; /* why it passed over a GPU; otherwise its message is empty */
} WireReady;

/* What an engine may use of the machine.  It runs no job until it has been sent one. */
typedef struct WireShare
{
	uint64_t kv_limit;		/* bytes */
	uint16_t busy_engines;	/* it uses its threads divided by this, and at least one */
	uint16_t place;			/* among those, which says which of its cores it keeps */
	uint32_t cold_after_ms; /* an idle engine gives back pages unused for this long; 0: never */
} WireShare;

/* These count up from the engine's start, as the work is done. */
typedef struct WireCounters
{
	uint64_t requests; /* that run the model, counted on arrival */
	uint64_t steps;
	uint64_t prompt_tokens; /* cached ones included */
	uint64_t cached_tokens;
	uint64_t output_tokens;
	uint64_t preemptions;
	uint64_t draft_tokens; /* guesses that were given a row */
	uint64_t accepted_tokens;
} WireCounters;

typedef struct WireStatus
{
	WireCounters counters;
	uint64_t kv_limit;	   /* the share in force: kv_held is within it */
	uint64_t kv_held;	   /* bytes taken from the operating system */
	uint64_t kv_needed;	   /* bytes that its oldest job needs to finish; 0 when it has no job */
	uint64_t kv_wanted;	   /* bytes that would let all its jobs run at once */
	uint32_t pages_active; /* used by jobs */
	uint32_t pages_cached; /* kept for their prefix alone */
} WireStatus;

typedef enum WireJobState
{
	WIRE_JOB_WAITING,
	WIRE_JOB_PREFILL,
	WIRE_JOB_DECODE,
	WIRE_JOB_PREEMPTED
} WireJobState;

/* Sent for each job that has changed.  Many such jobs take several STATUS frames. */
typedef struct WireProgress
{
	uint64_t job;
	uint32_t client;
	uint16_t slot;
	uint16_t state;
	int32_t prompt_tokens;
	int32_t cached_tokens;
	int32_t output_tokens;
	int32_t unused;
} WireProgress;

typedef enum WireFinish
{
	WIRE_FINISH_STOP,
	WIRE_FINISH_LENGTH /* at max_tokens or at the end of the context */
} WireFinish;

typedef struct WireUsage
{
	int32_t finish;
	int32_t prompt_tokens;
	int32_t cached_tokens;
	int32_t output_tokens;
} WireUsage;

#endif
