/*
 * intake.c
 *		Puts requests together from frames, and sends each cancellation to where its request is.
 */
#include "cli/serve/intake.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/serve/reply.h"

#define HEARTBEAT_SECONDS 0.25
/* No request within the limits takes this long, so its lane is hung. */
#define HUNG_SECONDS 300

static Parcel *
find_unfinished(Intake *intake, uint64_t id)
{
	LIST_EACH (Parcel, parcel, &intake->unfinished, link)
		if (parcel->origin.job == id)
			return parcel;
	return NULL;
}

/* The request may have failed or been cancelled since its last frame. */
static void
take_more(Intake *intake, const WireFrame *frame)
{
	Parcel *parcel = find_unfinished(intake, frame->header.job);
	InferError err;
	size_t len;

	if (parcel == NULL)
		return;
	len = MIN_OF(frame->header.len, parcel->origin.total - parcel->len);
	memcpy(parcel->bytes + parcel->len, frame->payload, len);
	parcel->len += len;
	if (parcel->len < parcel->origin.total)
		return;
	list_remove(&parcel->link);
	if (lanes_add(&intake->lanes, parcel, &err))
		return;
	reply_failed(&parcel->origin, &err);
	infer_free(parcel);
}

static void
take_begin(Intake *intake, const WireFrame *frame)
{
	InferError err;
	Parcel *parcel = infer_alloc(1, sizeof(Parcel) + frame->header.total, &err);

	if (parcel == NULL)
	{
		reply_failed(&frame->header, &err);
		return;
	}
	parcel->origin = frame->header;
	list_append(&intake->unfinished, &parcel->link);
	take_more(intake, frame);
}

/*
 * If no lane has the request, its job is in the mailbox or beyond, ahead of this letter.  The
 * letter goes in any case, for the status that it draws.
 */
static void
take_cancel(Intake *intake, const WireHeader *header)
{
	Parcel *parcel = find_unfinished(intake, header->job);

	if (parcel != NULL)
	{
		list_remove(&parcel->link);
		infer_free(parcel);
	}
	else
		(void) lanes_cancel(&intake->lanes, header);
	mailbox_post(intake->mailbox, (Letter){.kind = WIRE_CANCEL, .id = header->job});
}

static void
take_frame(Intake *intake, const WireFrame *frame)
{
	Letter letter = {.kind = WIRE_SHARE};

	if (frame->header.kind == WIRE_BEGIN)
		take_begin(intake, frame);
	else if (frame->header.kind == WIRE_MORE)
		take_more(intake, frame);
	else if (frame->header.kind == WIRE_CANCEL)
		take_cancel(intake, &frame->header);
	else if (frame->header.kind == WIRE_SHARE && frame->header.len == sizeof letter.share)
	{
		memcpy(&letter.share, frame->payload, sizeof letter.share);
		mailbox_post(intake->mailbox, letter);
	}
}

/*
 * Returns whether any lane has work.  The engine must not look stalled while one has, or frames
 * come. The sign of life is from the thread that runs steps, so that it cannot hide a stall there.
 */
static bool
tend_lanes(Intake *intake)
{
	double longest = lanes_tend(&intake->lanes);
	double now = clock_seconds();

	if (longest > HUNG_SECONDS)
	{
		(void) fputs("infer-engine: error: the preparation of a request does not end\n", stderr);
		_exit(EXIT_FAILURE);
	}
	if (now - intake->last_heartbeat >= HEARTBEAT_SECONDS)
	{
		intake->last_heartbeat = now;
		mailbox_post(intake->mailbox, (Letter){.kind = WIRE_STATUS});
	}
	return longest >= 0;
}

static void *
intake_main(void *argument)
{
	Intake *intake = argument;
	struct pollfd readable = {.fd = WIRE_FD_SOCKET, .events = POLLIN};
	WireFrame frame;

	for (;;)
	{
		bool preparing = tend_lanes(intake);
		ssize_t got = recv(WIRE_FD_SOCKET, &frame, sizeof frame, preparing ? MSG_DONTWAIT : 0);

		if (got >= (ssize_t) sizeof(WireHeader) && (size_t) got == WIRE_FRAME_BYTES(&frame))
			take_frame(intake, &frame);
		else if (got < 0 && errno == EAGAIN)
			(void) poll(&readable, 1, LANE_PATIENCE_MS);
		else if (got >= 0 || errno != EINTR)
			_exit(got == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
	}
}

static Job *
prepare(void *intake, int lane, const Parcel *parcel)
{
	return desk_prepare(&((Intake *) intake)->desks[lane], parcel);
}

static void
post_job(void *intake, Job *job)
{
	mailbox_post(((Intake *) intake)->mailbox, (Letter){.kind = WIRE_BEGIN, .job = job});
}

bool
intake_start(Intake *intake, Mailbox *mailbox, const EngineInfo *info, const Gguf *gguf,
			 InferError *err)
{
	EngineInfo spare = *info;
	pthread_t thread;

	intake->mailbox = mailbox;
	list_init(&intake->unfinished);
	spare.tokenizer = NULL;
	for (int lane = 0; lane < NLANES; lane++)
		desk_init(&intake->desks[lane], lane == 0 ? *info : spare, gguf);
	if (!lanes_start(&intake->lanes, (LaneWork){prepare, post_job, intake}, err))
		return false;
	errno = pthread_create(&thread, NULL, intake_main, intake);
	return errno == 0 || infer_fail_errno(err, "could not start a thread");
}
