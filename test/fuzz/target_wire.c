/*
 * target_wire.c
 *		Sends frames to an engine's own socket, intake thread and lanes, and runs the jobs.
 *
 * The input is a description, as in described_frames.h, or else the frames themselves.  This thread
 * sends them and runs the steps, and another reads the replies, as the worker would.
 */
#include <sched.h>
#include <semaphore.h>
#include <sys/socket.h>

#include "cli/serve/intake.h"
#include "cli/serve/report.h"
#include "test/fuzz/described_frames.h"
#include "test/unit/rig.h"
#include "text/utf8.h"

#define CLIENTS 2
#define MAX_FRAMES 24
#define MAX_STEPS 48
#define MARKER_JOB UINT64_MAX
#define UNKNOWN_SLOT WIRE_REQUEST_KINDS

typedef struct Server
{
	Gguf gguf;
	Engine *engine;
	Mailbox mailbox;
	Intake intake;
	int socket; /* the worker's end */
	sem_t markers;
} Server;

typedef struct Session
{
	Slice frames;
	bool is_described;
	int steps_left;
	int nsent;
	WireHeader sent[MAX_FRAMES];
} Session;

static Server server;

static void
check_reply(const WireFrame *frame)
{
	const InferError *err = (const InferError *) frame->payload;
	Slice payload = {frame->payload, frame->header.len};
	uint32_t kind = frame->header.slot;

	if (frame->header.kind == WIRE_FAILED && strstr(err->message, "malformed request") == NULL)
		fuzz_check_error(err);
	if (frame->header.kind != WIRE_OUTPUT ||
		!(wire_kind_generates(kind) || kind == WIRE_DETOKENIZE))
		return;
	assert_int_equal(utf8_valid_length(payload), payload.len);
	assert_null(memchr(payload.data, '\0', payload.len));
}

static void *
read_replies(void *unused)
{
	for (;;)
	{
		WireFrame frame;
		ssize_t got = recv(server.socket, &frame, sizeof frame, MSG_TRUNC);

		if (got < 0) /* libFuzzer's alarm */
			continue;
		assert_int_equal(got, WIRE_FRAME_BYTES(&frame));
		check_reply(&frame);
		if (frame.header.job == MARKER_JOB)
			sem_post(&server.markers);
	}
	return NULL;
}

static void
start_server(void)
{
	static const RandomModel shape = {TENSOR_Q8_0, TENSOR_Q8_0, 32, 32, 1, 1, 32, .biases = false};
	EngineOptions options = rig_options();
	pthread_t reader;
	InferError err;
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	assert_int_equal(dup2(ends[0], WIRE_FD_SOCKET), WIRE_FD_SOCKET);
	server.socket = ends[1];
	open_random_model(&shape, &server.gguf);
	options.kv_cache_size = 1 << 20;
	server.engine = engine_create(&server.gguf, &options, &err);
	assert_non_null(server.engine);
	sem_init(&server.markers, false, 0);
	mailbox_init(&server.mailbox);
	assert_true(intake_start(&server.intake, &server.mailbox, engine_info(server.engine),
							 &server.gguf, &err));
	assert_int_equal(pthread_create(&reader, NULL, read_replies, NULL), 0);
}

static void
send_frame(WireHeader header, const void *payload)
{
	struct iovec parts[] = {{&header, sizeof header}, {(void *) payload, header.len}};

	while (sendmsg(server.socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0) < 0)
		continue;
}

/* A client's requests keep their order, so the reply to an empty one marks their end. */
static void
await_intake(void)
{
	for (int client = 0; client < CLIENTS; client++)
		send_frame((WireHeader){.job = MARKER_JOB, .client = client, .kind = WIRE_BEGIN}, NULL);
	for (int answered = 0; answered < CLIENTS;)
		answered += sem_wait(&server.markers) == 0;
	while (lanes_tend(&server.intake.lanes) >= 0)
		sched_yield();
}

static void
open_letters(void)
{
	InferError err;
	Letter letter;

	await_intake();
	while (mailbox_take(&server.mailbox, 0, &letter))
		if (letter.kind == WIRE_CANCEL)
			engine_cancel(server.engine, letter.id);
		else if (letter.kind == WIRE_SHARE)
			engine_set_share(server.engine, &letter.share);
		else if (letter.kind == WIRE_BEGIN && !engine_submit(server.engine, letter.job, &err))
			job_free(letter.job);
	report_changes(server.engine);
}

static void
run_steps(Session *session, uint32_t count)
{
	for (; count > 0 && session->steps_left > 0 && engine_step(server.engine); count--)
	{
		session->steps_left--;
		report_changes(server.engine);
	}
}

/* A frame whose length is not its header's would end the process, as it should. */
static bool
play_frame(Session *session)
{
	Slice *rest = &session->frames;
	WireHeader header;

	if (rest->len < sizeof header || session->nsent == MAX_FRAMES)
		return false;
	memcpy(&header, rest->data, sizeof header);
	header.job %= MARKER_JOB;
	header.client %= CLIENTS;
	header.slot = session->is_described ? header.slot : UNKNOWN_SLOT;
	header.len = MIN_OF(header.len, MIN_OF(rest->len - sizeof header, WIRE_PAYLOAD_BYTES));
	send_frame(session->sent[session->nsent++] = header, rest->data + sizeof header);
	*rest =
		(Slice){rest->data + sizeof header + header.len, rest->len - sizeof header - header.len};
	if (header.kind == FRAME_PAUSE)
	{
		run_steps(session, 1); /* while the lanes are at work */
		open_letters();
		run_steps(session, header.total);
	}
	return true;
}

static void
cancel_all(const Session *session)
{
	for (int i = 0; i < session->nsent; i++)
	{
		const WireHeader *sent = &session->sent[i];

		if (sent->kind == WIRE_BEGIN)
			send_frame((WireHeader){.job = sent->job, .client = sent->client, .kind = WIRE_CANCEL},
					   NULL);
	}
	open_letters();
	assert_int_equal(engine_status(server.engine).kv_needed, 0);
	assert_int_equal(engine_status(server.engine).pages_active, 0);
}

static bool
play(void *state, InferError *err)
{
	Session session = *(Session *) state;

	/* The first empties the cache. */
	engine_set_share(server.engine, &(WireShare){.kv_limit = 0});
	engine_set_share(server.engine, &(WireShare){.kv_limit = 1 << 20, .busy_engines = 1});
	while (play_frame(&session))
		continue;
	open_letters();
	run_steps(&session, MAX_STEPS);
	cancel_all(&session);
	return true;
}

static void
run(Slice input)
{
	Arena arena = {0};
	const Json *description = fuzz_description(input, JSON_ARRAY, &arena);
	Session session = {input, description != NULL, .steps_left = MAX_STEPS};
	ByteBuffer frames = {0};

	if (server.engine == NULL)
		start_server();
	if (description != NULL)
	{
		append_frames(&frames, description);
		session.frames = buffer_slice(&frames);
	}
	fuzz_attempt(input, 8, play, &session);
	buffer_free(&frames);
	arena_free(&arena);
}

static void
make_seeds(SeedTaker take)
{
	Arena arena = {0};
	const Json *descriptions = read_json_file("test/fuzz/requests.json", &arena);

	for (size_t i = 0; i < descriptions->count; i++)
	{
		ByteBuffer seed = {0};

		append_json(&seed, &descriptions->items[i]);
		give_seed(take, &seed);
		append_frames(&seed, &descriptions->items[i]);
		give_seed(take, &seed);
	}
	arena_free(&arena);
}

const FuzzTarget wire_target = {"wire", run, make_seeds, mutate_json};
