/*
 * examine.c
 *		Has a child compile a chat template or compare two models, because the backend parses none.
 *
 * Its input and output are files in memory, so there is nothing to wait for but its exit.
 */
#include "postgres.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"

#include "pg/encoding.h"
#include "pg/models/directory.h"
#include "pg/models/examine.h"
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

/* One check by infer-engine. */
typedef struct Examination
{
	const char *subject;
	const char *const *argv;
	Slice input;
	const char *hint; /* in place of the child's, unless it is NULL */
} Examination;

static bool
run_child(const Examination *examination, const int fds[2], InferError *err)
{
	Slice input = examination->input;
	union
	{
		InferError error;
		WireHelloFrame refusal;
	} output;
	ssize_t size;
	pid_t pid;

	if (fds[0] < 0 || fds[1] < 0 || pwrite(fds[0], input.data, input.len, 0) != (ssize_t) input.len)
		return infer_fail_errno(err, "could not prepare the check of the %s", examination->subject);
	if (!program_start(examination->argv, fds, 2, STDIN_FILENO, &pid, err))
		return false;
	if (wait_for_exit(pid) == 0)
		return true;
	size = pread(fds[1], &output, sizeof output, 0);
	if (wire_hello_in(&output, size) != NULL)
		return program_mismatch(&output.refusal.hello, err);
	if (size == sizeof output.error)
	{
		*err = output.error;
		return examination->hint != NULL && infer_hint(err, "%s", examination->hint);
	}
	infer_fail(err, INFER_ERR_ENGINE_LOST, "the check of the %s ended unexpectedly",
			   examination->subject);
	return infer_hint(err, "Check the server log.");
}

static void
examine(const Model *model, const Examination *examination)
{
	InferError err;
	int fds[2];
	bool ok;

	for (int i = 0; i < 2; i++)
		fds[i] = memfd_create("infer-check", MFD_CLOEXEC);
	ok = run_child(examination, fds, &err);
	for (int i = 0; i < 2; i++)
		if (fds[i] >= 0)
			close(fds[i]);
	CHECK_FOR_INTERRUPTS();
	if (!ok)
		error_raise(&err, model->name, NULL);
}

void
examine_template(const Model *model)
{
	const char *const argv[] = {PROGRAM_NAME, "check-template", "--report", NULL};
	Examination examination = {"chat template", argv,
							   .hint = "Correct the template, or use null for the model's own."};

	if (model->chat_template == NULL)
		return;
	if (!encoding_to_utf8(slice_of(model->chat_template), &examination.input))
		ereport(ERROR, (errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
						errmsg("option \"chat_template\" cannot be converted to UTF-8")));
	examine(model, &examination);
}

/* The name comes from a table, and so from whoever supplied a dump. */
static char *
path_of(const char *name, const char *file)
{
	struct stat status;

	if (!directory_name_is_valid(file) || !directory_stat(file, &status))
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_FILE), errmsg("model \"%s\" has no file", name),
				 errhint("Put it back in infer.model_directory, or call infer_fetch_model.")));
	return psprintf("%s/%s", directory_prepare(), file);
}

void
examine_draft(const Model *model)
{
	const char *argv[] = {PROGRAM_NAME, "check-draft", NULL, NULL, "--report", NULL};

	if (model->draft_model == NULL)
		return;
	argv[2] = path_of(model->name, model->file);
	argv[3] = path_of(model->draft_model, model->draft_file);
	examine(model, &(Examination){"draft model", argv, slice_of("")});
}
