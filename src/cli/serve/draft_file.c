/*
 * draft_file.c
 *		Opens the draft model's file, and survives whatever becomes of it.
 *
 * Reading a mapped file that was cut short, or whose disk has failed, raises SIGBUS.  A draft
 * model's numbers decide no answer, so zeros can stand in for them until the step is over.
 */
#include "cli/serve/draft_file.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "cli/serve/reply.h"

static Gguf gguf;
static bool is_in_use;
static atomic_bool is_unreadable;

/* On return the read is tried again.  Any other then ends the process, as it always would. */
static void
on_bus_error(int number, siginfo_t *info, void *context)
{
	uintptr_t offset = (uintptr_t) info->si_addr - (uintptr_t) gguf.file.data;

	if (info->si_code > 0 && offset < gguf.file.len &&
		mmap((void *) gguf.file.data, gguf.file.len, PROT_READ,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
		is_unreadable = true;
	else
	{
		(void) signal(number, SIG_DFL);
		(void) raise(number);
	}
}

static void
give_up(Engine *engine, const InferError *err)
{
	engine_drop_draft_model(engine);
	gguf_close(&gguf);
	is_in_use = false;
	reply(&about_engine, WIRE_DRAFT_LOST, err, sizeof *err);
}

const Gguf *
draft_file_load(Engine *engine)
{
	InferError err;

	sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
			  NULL);
	is_in_use =
		gguf_open_fd(&gguf, WIRE_FD_DRAFT, &err) && engine_add_draft_model(engine, &gguf, &err);
	if (is_in_use)
		return &gguf;
	give_up(engine, &err);
	return NULL;
}

void
draft_file_check(Engine *engine)
{
	InferError err;

	if (!is_in_use)
		return;
	if (is_unreadable)
		infer_fail(&err, INFER_ERR_IO, "the draft model's file can no longer be read");
	if (is_unreadable || !engine_check_draft_model(engine, &err))
		give_up(engine, &err);
}
