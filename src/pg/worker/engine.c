/*
 * engine.c
 *		One engine process, as the worker sees it: its start, its socket and its end.
 *
 * Nothing that it sends is trusted, because it may have corrupted itself.  Nothing here waits for
 * it, and it is always ended by SIGKILL: it has no state to save.
 */
#include "postgres.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "pg/models/directory.h"
#include "pg/program.h"
#include "pg/report.h"
#include "pg/settings.h"
#include "pg/worker/engine.h"
#include "pg/worker/kept_split.h"
#include "pg/worker/stats.h"
#include "wire/device_name.h"

/* Enough for a full window of read-ahead to arrive between two steps. */
#define SOCKET_BUFFER_BYTES (2 << 20)

EngineSettings
engine_current_settings(void)
{
	return (EngineSettings){settings_kv_cache_bytes(), settings.threads, settings.pin_threads,
							settings.max_isa, device_named(settings.device)};
}

static bool
open_model(Engine *engine, InferError *err)
{
	const char *file = engine->key.file;

	engine->model_fd = directory_open(file);
	if (engine->model_fd < 0 || fstat(engine->model_fd, &engine->file) != 0)
	{
		infer_fail_errno(err, "could not open model file \"%s\"", file);
		return infer_hint(err, "Put it back in infer.model_directory, or call infer_fetch_model.");
	}
	if (!S_ISREG(engine->file.st_mode))
		return infer_fail(err, INFER_ERR_CORRUPT, "model file \"%s\" is not a regular file", file);
	return true;
}

struct stat
engine_stat_draft(const EngineKey *key)
{
	struct stat status;

	if (directory_name_is_valid(key->draft_file) && directory_stat(key->draft_file, &status))
		return status;
	return (struct stat){0};
}

static void
log_lost_draft(const Engine *engine, const InferError *err)
{
	char *cause = error_summary(err);

	ereport(LOG, (errmsg("infer: model file \"%s\" runs without its draft \"%s\": %s",
						 engine->key.file, engine->key.draft_file, cause)));
	pfree(cause);
}

/* Returns -1 if the engine is to do without. */
static int
open_draft(Engine *engine)
{
	const char *file = engine->key.draft_file;
	InferError err;
	int fd = -1;

	if (file[0] == '\0')
		return -1;
	engine->draft_file = engine_stat_draft(&engine->key);
	errno = EINVAL;
	if (directory_name_is_valid(file) && (fd = directory_open(file)) >= 0)
		return fd;
	infer_fail_errno(&err, "could not open it");
	log_lost_draft(engine, &err);
	return -1;
}

static bool
run_program(Engine *engine, int its_socket, int kv_fd, int draft_fd, InferError *err)
{
	char threads[16];
	char cache_size[24];
	char context[16];
	char window[16];
	char gpu_layers[16];
	int wanted_layers = kept_split_layers(engine);
	const char *const argv[] = {
		PROGRAM_NAME,
		"serve",
		"--threads",
		threads,
		"--pin-threads",
		engine->settings.pin_threads ? "1" : "0",
		"--max-isa",
		settings_max_isa_name(),
		"--kv-cache-size",
		cache_size,
		"--context-length",
		context,
		"--kv-type",
		engine->key.kv_type,
		"--kv-recent-window",
		window,
		"--draft-model",
		draft_fd >= 0 ? engine->key.draft_file : "",
		"--device",
		engine->isolated ? "cpu" : settings.device,
		wanted_layers >= 0 ? "--gpu-layers" : NULL,
		gpu_layers,
		NULL,
	};
	const int fds[WIRE_FD_END] = {[WIRE_FD_SOCKET] = its_socket,
								  [WIRE_FD_MODEL] = engine->model_fd,
								  [WIRE_FD_KV] = kv_fd,
								  [WIRE_FD_DRAFT] = draft_fd};
	int end_fd = draft_fd >= 0 ? WIRE_FD_END : WIRE_FD_DRAFT;

	snprintf(threads, sizeof threads, "%d", engine->settings.threads);
	snprintf(cache_size, sizeof cache_size, UINT64_FORMAT, engine->settings.kv_cache_bytes);
	snprintf(context, sizeof context, "%d", engine->key.context_length);
	snprintf(window, sizeof window, "%d", engine->key.kv_recent_window);
	snprintf(gpu_layers, sizeof gpu_layers, "%d", wanted_layers);
	return program_start(argv, &fds[WIRE_FD_SOCKET], end_fd - WIRE_FD_SOCKET, WIRE_FD_SOCKET,
						 &engine->pid, err);
}

static void
close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* The worker keeps no descriptor of the KV memory, so that the engine's exit frees it. */
static bool
spawn(Engine *engine, InferError *err)
{
	int buffer_bytes = SOCKET_BUFFER_BYTES;
	int pair[2] = {-1, -1};
	int draft_fd = open_draft(engine);
	int kv_fd = memfd_create("infer-kv", MFD_CLOEXEC);
	bool ok;

	if (kv_fd < 0)
		ok = infer_fail_errno(err, "could not create the KV cache");
	else if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
		ok = infer_fail_errno(err, "could not create a socket for the engine");
	else
	{
		for (int i = 0; i < 2; i++)
			(void) setsockopt(pair[i], SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
		ok = run_program(engine, pair[1], kv_fd, draft_fd, err);
	}
	engine->socket = pair[0];
	close_if_open(&pair[1]);
	close_if_open(&kv_fd);
	close_if_open(&draft_fd);
	return ok;
}

bool
engine_start(Engine *engine, const EngineKey *key, bool isolated, InferError *err)
{
	*engine = (Engine){.key = *key,
					   .settings = engine_current_settings(),
					   .socket = -1,
					   .isolated = isolated,
					   .kv_confirmed = true};
	if (!open_model(engine, err) || !spawn(engine, err))
	{
		close_if_open(&engine->model_fd);
		close_if_open(&engine->socket);
		return false;
	}
	engine->state = ENGINE_STARTING;
	engine->last_sign = engine->last_busy = engine->last_fed = clock_seconds();
	dlist_init(&engine->jobs);
	dlist_init(&engine->unloaders);
	engine->stats = stats_attach(key, engine->pid, !isolated);
	if (isolated)
		ereport(LOG, (errmsg("infer: requests that have lost engines run one at a time"),
					  errdetail("Their engine has PID %d and model file \"%s\".", (int) engine->pid,
								key->file)));
	return true;
}

/* A dead engine looks full here, until engine_receive() finds out. */
bool
engine_send(Engine *engine, const WireHeader *header)
{
	if (!engine->full &&
		send(engine->socket, header, sizeof *header + header->len, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		engine->full = true;
	return !engine->full;
}

void
engine_cancel_job(Engine *engine, const WireHeader *job)
{
	WireHeader *cancel;

	if (!engine_is_alive(engine))
		return;
	/* The job may yet kill it, and the next one would get the blame. */
	engine->retiring |= engine->isolated;
	engine->owes_status = true;
	cancel = palloc(sizeof(WireHeader));
	*cancel = (WireHeader){
		.job = job->job, .client = job->client, .slot = job->slot, .kind = WIRE_CANCEL};
	engine->cancels = lappend(engine->cancels, cancel);
	engine_send_cancels(engine);
}

void
engine_send_cancels(Engine *engine)
{
	while (engine->cancels != NIL && engine_send(engine, linitial(engine->cancels)))
	{
		pfree(linitial(engine->cancels));
		engine->cancels = list_delete_first(engine->cancels);
	}
}

void
engine_stop(Engine *engine)
{
	kill(engine->pid, SIGKILL);
	close_if_open(&engine->socket);
	close_if_open(&engine->model_fd);
	list_free_deep(engine->cancels);
	engine->cancels = NIL;
	engine->state = ENGINE_DYING;
	engine->killed_at = clock_seconds();
}

void
engine_lose(Engine *engine, const char *fault)
{
	bool has_culprit =
		engine->isolated && engine->state == ENGINE_READY && engine->runnable_jobs > 0;

	infer_fail(&engine->failure, has_culprit ? INFER_ERR_FATAL_INPUT : INFER_ERR_ENGINE_LOST,
			   "the engine %s", fault);
	if (has_culprit)
		infer_hint(&engine->failure, "It ran nothing but this input. Leave the input out, or pass "
									 "over it with on_error => 'null'.");
	else
		infer_hint(&engine->failure, "The next call starts a new engine. If this repeats, check "
									 "the server log and the machine's free memory.");
	engine_stop(engine);
}

bool
engine_reap(Engine *engine, int timeout_ms)
{
	bool lost = error_is_loss(&engine->failure);
	int status = 0;

	if (!program_reap(engine->pid, timeout_ms, &status))
		return false;
	if (lost)
	{
		char *how = wait_result_to_str(status);

		infer_detail(&engine->failure, "The %s.", how);
		ereport(LOG, (errmsg("infer: %s", engine->failure.message),
					  errdetail("Its PID was %d and its model file \"%s\". %s", (int) engine->pid,
								engine->key.file, engine->failure.detail)));
		pfree(how);
	}
	stats_detach(engine->stats, engine->pid, lost);
	return true;
}

static bool
is_well_formed(const WireFrame *frame, size_t size)
{
	const WireHeader *header = &frame->header;

	if (size < sizeof *header || size > sizeof *frame || size != WIRE_FRAME_BYTES(frame))
		return false;
	switch (header->kind)
	{
		case WIRE_READY:
			return header->job == 0 && header->len == sizeof(WireReady);
		case WIRE_STATUS:
			return header->job == 0 && header->len >= sizeof(WireStatus) &&
				   (header->len - sizeof(WireStatus)) % sizeof(WireProgress) == 0;
		case WIRE_OUTPUT:
			return header->job != 0;
		case WIRE_DONE:
			return header->job != 0 && header->len == sizeof(WireUsage);
		case WIRE_FAILED:
			return header->len == sizeof(InferError);
		case WIRE_DRAFT_LOST:
			return header->job == 0 && header->len == sizeof(InferError);
		default:
			return false;
	}
}

static void
take_hello(Engine *engine, const WireFrame *frame, size_t size)
{
	const WireHello *hello = wire_hello_in(frame, size);

	if (hello != NULL && hello->protocol == WIRE_PROTOCOL &&
		strncmp(hello->version, INFER_VERSION, sizeof hello->version) == 0)
		engine->state = ENGINE_LOADING;
	else
	{
		program_mismatch(hello, &engine->failure);
		engine_stop(engine);
	}
}

static void
take_load_failure(Engine *engine, const WireFrame *frame)
{
	memcpy(&engine->failure, frame->payload, sizeof engine->failure);
	/* It fails every row, so on_error must not pass over it.  Nor is it a loss. */
	if (error_is_of_row(&engine->failure) || error_is_loss(&engine->failure))
		engine->failure.code = INFER_ERR_UNSUPPORTED;
	engine_stop(engine);
}

static void
take_ready(Engine *engine, const WireReady *ready)
{
	char *cause;

	engine->state = ENGINE_READY;
	engine->uses_gpu = ready->split.gpu_layers > 0;
	if (!engine->isolated)
		stats_note_split(engine->stats, &ready->split);
	kept_split_note(engine, &ready->split);
	if (ready->refusal.message[0] == '\0')
		return;
	cause = error_summary(&ready->refusal);
	ereport(LOG, (errmsg("infer: model file \"%s\" runs on the CPU: %s", engine->key.file, cause)));
	pfree(cause);
}

static void
take_device_failure(Engine *engine, const InferError *err)
{
	char *cause = error_summary(err);
	char *fault = psprintf("lost its GPU: %s", cause);

	engine_lose(engine, fault);
	pfree(fault);
	pfree(cause);
}

static void
take_status(Engine *engine, const WireStatus *status)
{
	stats_update(engine->stats, engine->pid, &engine->status, status);
	engine->status = *status;
	engine->owes_status = false;
	if (status->kv_limit == engine->share.kv_limit)
	{
		engine->kv_confirmed = true;
		engine->kv_reserved = status->kv_limit;
	}
}

/* Returns the frame's size, 0 at the end of the stream, or -1 if nothing has come. */
static ssize_t
read_frame(Engine *engine, WireFrame *frame)
{
	ssize_t size;

	/* A reset means that it left our frames unread.  Its own last words follow. */
	do
		size = recv(engine->socket, frame, sizeof *frame, MSG_DONTWAIT | MSG_TRUNC);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	return size < 0 && errno != EAGAIN ? 0 : size;
}

bool
engine_receive(Engine *engine, WireFrame *frame)
{
	ssize_t size;

	while (engine_is_alive(engine) && (size = read_frame(engine, frame)) >= 0)
	{
		/* The threads that prepare requests answer some, even while the steps are stuck. */
		if (size >= (ssize_t) sizeof(WireHeader) && frame->header.job == 0)
			engine->last_sign = clock_seconds();
		if (size == 0)
			engine_lose(engine, "exited unexpectedly");
		else if (engine->state == ENGINE_STARTING)
			take_hello(engine, frame, size);
		else if (!is_well_formed(frame, size))
			engine_lose(engine, "sent a malformed message");
		else if (frame->header.kind == WIRE_READY)
			take_ready(engine, (const WireReady *) frame->payload);
		else if (frame->header.kind == WIRE_FAILED && frame->header.job == 0 &&
				 engine->state == ENGINE_READY)
			take_device_failure(engine, (const InferError *) frame->payload);
		else if (frame->header.kind == WIRE_FAILED && frame->header.job == 0)
			take_load_failure(engine, frame);
		else if (frame->header.kind == WIRE_DRAFT_LOST)
			log_lost_draft(engine, (const InferError *) frame->payload);
		else
		{
			if (frame->header.kind == WIRE_STATUS)
				take_status(engine, (const WireStatus *) frame->payload);
			return true;
		}
	}
	return false;
}
