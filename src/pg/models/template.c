/*
 * template.c
 *		Has a child compile a chat template, because the backend parses none.
 *
 * Its input and output are files in memory, so there is nothing to wait for but its exit.
 */
#include "postgres.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "miscadmin.h"

#include "pg/encoding.h"
#include "pg/models/template.h"
#include "pg/program.h"
#include "pg/report.h"

#define POLL_MS 10
#define EXIT_GRACE_MS 3000

/* Returns the child's wait status.  A cancel kills it, and is left for the caller to raise. */
static int
wait_for_exit(pid_t pid)
{
	int status = -1;

	while (!program_reap(pid, POLL_MS, &status))
		if (QueryCancelPending || ProcDiePending)
		{
			kill(pid, SIGKILL);
			(void) program_reap(pid, EXIT_GRACE_MS, &status);
			break;
		}
	return status;
}

static bool
run_check(Slice source, const int fds[2], InferError *err)
{
	const char *const argv[] = {PROGRAM_NAME, "check-template", "--report", NULL};
	pid_t pid;

	if (fds[0] < 0 || fds[1] < 0 ||
		pwrite(fds[0], source.data, source.len, 0) != (ssize_t) source.len)
		return infer_fail_errno(err, "could not hold the chat template in memory");
	if (!program_start(argv, fds, 2, STDIN_FILENO, &pid, err))
		return false;
	if (wait_for_exit(pid) == 0)
		return true;
	if (pread(fds[1], err, sizeof *err, 0) == sizeof *err)
		return infer_hint(err, "Correct the template, or use null for the model's own.");
	infer_fail(err, INFER_ERR_ENGINE_LOST, "the check of the chat template ended unexpectedly");
	return infer_hint(err, "Check the server log.");
}

void
template_check(const Model *model)
{
	InferError err;
	Slice source;
	int fds[2];
	bool ok;

	if (model->chat_template == NULL)
		return;
	if (!encoding_to_utf8(slice_of(model->chat_template), &source))
		ereport(ERROR, (errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
						errmsg("option \"chat_template\" cannot be converted to UTF-8")));
	for (int i = 0; i < 2; i++)
		fds[i] = memfd_create("infer-template", MFD_CLOEXEC);
	ok = run_check(source, fds, &err);
	for (int i = 0; i < 2; i++)
		if (fds[i] >= 0)
			close(fds[i]);
	CHECK_FOR_INTERRUPTS();
	if (!ok)
		error_raise(&err, model->name, NULL);
}
