/*
 * serve.c
 *		infer-engine serve: the process that the background worker starts for a model.
 *
 * This thread loads the model and then runs steps.  The process holds nothing that outlives it,
 * so it is ended by being killed or by its socket closing, and never cleans up.
 */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/engine_options.h"
#include "cli/release.h"
#include "cli/serve/draft_file.h"
#include "cli/serve/intake.h"
#include "cli/serve/reply.h"
#include "cli/serve/report.h"
#include "machine/sandbox.h"

#define NICENESS 5
#define LOAD_BYTES_PER_STATUS ((size_t) 64 << 20)
/* While jobs wait for memory, the worker must still be able to tell that we are alive. */
#define HEARTBEAT_SECONDS 0.5
/* Pages go cold one after another; they need not each have a wake-up of their own. */
#define MIN_IDLE_SECONDS 0.1

typedef struct Server
{
	Gguf gguf;
	Engine *engine;
	Mailbox mailbox;
	Intake intake;
} Server;

/* Queries come first, for the CPU and for memory.  Threads inherit this, so it runs before any. */
static void
become_expendable(void)
{
	int fd;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	closefrom(WIRE_FD_END);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	setpriority(PRIO_PROCESS, 0, NICENESS);
	fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	if (fd >= 0)
	{
		(void) !write(fd, "1000", 4);
		close(fd);
	}
}

static bool
check_started_by_worker(InferError *err)
{
	struct stat status;

	if (fstat(WIRE_FD_SOCKET, &status) == 0 && S_ISSOCK(status.st_mode))
		return true;
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"serve\" is started by PostgreSQL");
	return infer_hint(err, "To run a model by hand, use \"infer-engine run\".");
}

static void
read_in(Engine *engine, const Gguf *gguf)
{
	for (size_t at = 0; at < gguf->file.len; at += LOAD_BYTES_PER_STATUS)
	{
		engine_warm(engine, gguf, at, LOAD_BYTES_PER_STATUS);
		report_changes(engine);
	}
}

/* There is no engine to report on yet. */
static void
show_life(void)
{
	reply(&about_engine, WIRE_STATUS, &(WireStatus){0}, sizeof(WireStatus));
}

/*
 * Comes before any request is read.  A GPU's driver opens files as it goes, and may have left
 * threads behind even if the GPU was passed over.
 */
static bool
enter_sandbox(const Device *device)
{
	InferError err;

	if (device->gpu != NULL || device->refusal.message[0] != '\0')
		return false;
	if (sandbox_enter(&err))
		return true;
	(void) fprintf(stderr, "infer-engine: running without a sandbox: %s\n", err.message);
	return false;
}

static void
become_ready(const Engine *engine)
{
	const EngineInfo *info = engine_info(engine);
	const Device *device = info->device;
	WireReady ready = {
		{device->gpu_number, device->gpu_layers, info->model->nlayers, enter_sandbox(device)},
		device->refusal};

	reply(&about_engine, WIRE_READY, &ready, sizeof ready);
}

/* Ahead of the jobs' own failures, so that the worker treats them as it does after a crash. */
static void
exit_if_device_failed(const Engine *engine)
{
	InferError err;

	if (engine_check_device(engine, &err))
		return;
	reply_failed(&about_engine, &err);
	_exit(EXIT_FAILURE);
}

static bool
load(Server *server, const EngineOptions *options, InferError *err)
{
	const Gguf *draft;

	/* Without a draft model, that number may be some file that the worker had open. */
	if (options->draft_model[0] == '\0')
		close(WIRE_FD_DRAFT);
	if (!gguf_open_fd(&server->gguf, WIRE_FD_MODEL, err) ||
		(server->engine = engine_create(&server->gguf, options, err)) == NULL)
		return false;
	engine_set_share(server->engine, &(WireShare){.kv_limit = 0});
	read_in(server->engine, &server->gguf);
	if (options->draft_model[0] != '\0' && (draft = draft_file_load(server->engine)) != NULL)
		read_in(server->engine, draft);
	return true;
}

static void
open_letter(Engine *engine, const Letter *letter)
{
	InferError err;

	if (letter->kind == WIRE_CANCEL)
		engine_cancel(engine, letter->id);
	else if (letter->kind == WIRE_SHARE)
		engine_set_share(engine, &letter->share);
	else if (letter->kind == WIRE_BEGIN && !engine_submit(engine, letter->job, &err))
	{
		reply_failed(&letter->job->origin, &err);
		job_free(letter->job);
	}
}

static _Noreturn void
run_steps(Server *server)
{
	Engine *engine = server->engine;
	double patience = INFINITY;

	for (;;)
	{
		Letter letter;
		int nletters = 0;

		while (nletters < MAILBOX_LETTERS && mailbox_take(&server->mailbox, patience, &letter))
		{
			open_letter(engine, &letter);
			nletters++;
			patience = 0;
		}
		if (nletters > 0)
			report_changes(engine);

		if (engine_step(engine))
			patience = 0;
		else if (engine_status(engine).kv_needed > 0)
			patience = HEARTBEAT_SECONDS;
		else
			patience = fmax(engine_release_cold(engine), MIN_IDLE_SECONDS);
		exit_if_device_failed(engine);
		draft_file_check(engine);
		report_changes(engine);
	}
}

static bool
run(int argc, char **argv, InferError *err)
{
	static Server server;
	EngineOptions engine_options = engine_defaults;
	const Option options[] = {ENGINE_OPTIONS(&engine_options), {0}};

	if (!check_started_by_worker(err))
		return false;
	become_expendable();
	release_say_hello(WIRE_FD_SOCKET);
	engine_options.kv_fd = WIRE_FD_KV;
	engine_options.on_progress = show_life;
	if (!options_parse(options, argc, argv, err) || !load(&server, &engine_options, err))
	{
		reply_failed(&about_engine, err);
		exit(EXIT_FAILURE); /* the backends log it */
	}
	become_ready(server.engine);
	mailbox_init(&server.mailbox);
	if (!intake_start(&server.intake, &server.mailbox, engine_info(server.engine), &server.gguf,
					  err))
		return false;
	run_steps(&server);
}

const Command serve_command = {
	.name = "serve",
	.summary = "run a model for the background worker, which starts this itself",
	.usage = "[OPTION]...\n" ENGINE_USAGE,
	.run = run,
};
