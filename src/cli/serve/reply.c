/*
 * reply.c
 *		Frames from the engine to the worker.
 */
#include "cli/serve/reply.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

const WireHeader about_engine = {0};

void
reply(const WireHeader *job, WireFrameKind kind, const void *payload, size_t len)
{
	WireHeader header = {job->job, job->client, job->slot, kind, (uint32_t) len, 0};
	struct iovec parts[] = {{&header, sizeof header}, {(void *) payload, len}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};

	while (sendmsg(WIRE_FD_SOCKET, &message, MSG_NOSIGNAL) < 0)
		if (errno != EINTR)
			_exit(EXIT_FAILURE);
}

void
reply_output(const WireHeader *job, Slice bytes)
{
	while (bytes.len > 0)
	{
		size_t len = MIN_OF(bytes.len, WIRE_PAYLOAD_BYTES);

		for (int i = 0; i < 3 && len < bytes.len && (bytes.data[len] & 0xc0) == 0x80; i++)
			len--;
		reply(job, WIRE_OUTPUT, bytes.data, len);
		bytes = (Slice){bytes.data + len, bytes.len - len};
	}
}

void
reply_done(const WireHeader *job, WireUsage usage)
{
	reply(job, WIRE_DONE, &usage, sizeof usage);
}

void
reply_failed(const WireHeader *job, const InferError *err)
{
	reply(job, WIRE_FAILED, err, sizeof *err);
}
