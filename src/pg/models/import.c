/*
 * import.c
 *		Runs "infer-engine import", which brings a model's file into the model directory.
 *
 * The backend parses nothing of the model.  It reads the child's reports, and however the wait
 * ends, it reaps the child and learns whether a file was made, so that abort can remove it.
 */
#include "postgres.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "catalog/pg_authid.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "utils/acl.h"

#include "base/clock.h"
#include "pg/compat.h"
#include "pg/encoding.h"
#include "pg/models/directory.h"
#include "pg/models/files.h"
#include "pg/models/import.h"
#include "pg/program.h"
#include "pg/report.h"
#include "wire/frame.h"
#include "wire/import.h"

#define HUB_SCHEME "hf://"
#define NOTICE_INTERVAL_S 2
#define EXIT_GRACE_MS 3000

typedef struct Importer
{
	pid_t pid;
	int pipe;
	int status; /* once it has been reaped */
	WireImportReport report;
	size_t filled; /* bytes of the report */
	bool at_end;   /* of the pipe */
} Importer;

static bool
is_on_hub(const char *source)
{
	return strncmp(source, HUB_SCHEME, strlen(HUB_SCHEME)) == 0;
}

void
import_check_source(const char *source)
{
	if (is_absolute_path(source))
	{
		if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
			ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
							errmsg("permission denied to read a model from an absolute path"),
							errdetail("Only roles with the privileges of \"pg_read_server_files\" "
									  "may do so.")));
	}
	else if (!is_on_hub(source) && !directory_name_is_valid(source))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("invalid model source \"%s\"", source),
						errhint("Give the name of a file in infer.model_directory, an absolute "
								"path, or hf://owner/repo.")));
}

static void
start_importer(Importer *importer, const Model *model)
{
	const char *directory = directory_prepare();
	const char *argv[16] = {PROGRAM_NAME, "import",		"--report",		"--directory",
							directory,	  "--quantize", model->quantize};
	int argc = 7;
	int ends[2];
	InferError err;
	bool started;

	if (model->sha256 != NULL)
	{
		argv[argc++] = "--sha256";
		argv[argc++] = model->sha256;
	}
	if (model->revision != NULL)
	{
		argv[argc++] = "--revision";
		argv[argc++] = model->revision;
	}
	argv[argc++] = "--";
	argv[argc] = is_absolute_path(model->source) || is_on_hub(model->source)
					 ? model->source
					 : psprintf("%s/%s", directory, model->source);

	if (pipe2(ends, O_CLOEXEC) != 0)
		ereport(ERROR, (errcode_for_file_access(), errmsg("could not create a pipe: %m")));
	started = program_start(argv, &ends[1], 1, STDOUT_FILENO, &importer->pid, &err);
	close(ends[1]);
	if (!started)
	{
		close(ends[0]);
		error_raise(&err, model->name, NULL);
	}
	importer->pipe = ends[0];
	(void) pg_set_noblock(importer->pipe);
}

/* Has the report come that is the last to be read? */
static bool
has_outcome(const Importer *importer)
{
	return importer->filled == sizeof importer->report &&
		   (importer->report.protocol != WIRE_PROTOCOL ||
			importer->report.kind != WIRE_IMPORT_PROGRESS);
}

/* Reads on without waiting.  Returns true if that completed a report of progress. */
static bool
read_progress(Importer *importer)
{
	if (has_outcome(importer))
		return false;
	importer->filled %= sizeof importer->report;
	while (importer->filled < sizeof importer->report)
	{
		ssize_t got = read(importer->pipe, (char *) &importer->report + importer->filled,
						   sizeof importer->report - importer->filled);

		if (got <= 0)
		{
			importer->at_end = got == 0 || (errno != EAGAIN && errno != EINTR);
			return false;
		}
		importer->filled += got;
	}
	return !has_outcome(importer);
}

static void
show_progress(const WireImportProgress *progress)
{
	const char *phase = UNTRUSTED_TEXT(progress->phase);
	unsigned long long done_mb = progress->done / MEGABYTE;
	unsigned long long total_mb = progress->total / MEGABYTE;

	if (total_mb > 0)
		ereport(NOTICE, (errmsg("%s: %llu of %llu MB", phase, done_mb, total_mb)));
	else if (done_mb > 0)
		ereport(NOTICE, (errmsg("%s: %llu MB", phase, done_mb)));
	else
		ereport(NOTICE, (errmsg("%s", phase)));
}

static void
follow_importer(Importer *importer)
{
	uint32 wait_event = named_wait_event("InferImport");
	double next_notice = 0;

	while (!has_outcome(importer) && !importer->at_end)
	{
		(void) WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_SOCKET_READABLE | WL_EXIT_ON_PM_DEATH,
								 importer->pipe, -1, wait_event);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if (read_progress(importer) && clock_seconds() >= next_notice)
		{
			show_progress(&importer->report.progress);
			next_notice = clock_seconds() + NOTICE_INTERVAL_S;
		}
	}
}

static bool
has_result(const Importer *importer)
{
	const WireImportReport *report = &importer->report;

	return has_outcome(importer) && report->protocol == WIRE_PROTOCOL &&
		   report->kind == WIRE_IMPORT_DONE &&
		   memchr(report->result.file, '\0', sizeof report->result.file) != NULL &&
		   directory_name_is_valid(report->result.file);
}

/* Runs after success, an error or a FATAL alike. */
static void
end_importer(int code, Datum arg)
{
	Importer *importer = (Importer *) DatumGetPointer(arg);

	if (!has_outcome(importer))
		kill(importer->pid, SIGTERM);
	if (!program_reap(importer->pid, EXIT_GRACE_MS, &importer->status))
	{
		kill(importer->pid, SIGKILL);
		(void) program_reap(importer->pid, EXIT_GRACE_MS, &importer->status);
	}
	while (read_progress(importer))
		;
	close(importer->pipe);
	if (has_result(importer) && importer->report.result.created)
		files_note_made(importer->report.result.file);
}

static void
raise_failure(const Importer *importer, const Model *model)
{
	const WireHello *hello = wire_hello_in(&importer->report, importer->filled);
	InferError err;

	if (hello != NULL)
		program_mismatch(hello, &err);
	else if (!has_outcome(importer))
	{
		infer_fail(&err, INFER_ERR_ENGINE_LOST, "the import ended unexpectedly");
		infer_detail(&err, "The %s.", wait_result_to_str(importer->status));
		infer_hint(&err, "Check the server log, and that the machine has memory to spare.");
	}
	else if (importer->report.protocol == WIRE_PROTOCOL &&
			 importer->report.kind == WIRE_IMPORT_FAILED)
		err = importer->report.error;
	else
		program_mismatch(NULL, &err);
	error_raise(&err, model->name, NULL);
}

static void
describe_file(Model *model, const WireImportResult *result)
{
	/* Like every path in PostgreSQL, the name is not converted. */
	pg_verifymbstr(result->file, (int) strlen(result->file), false);
	model->file = pstrdup(result->file);
	model->sha256 = UNTRUSTED_TEXT(result->sha256);
	model->revision = result->revision[0] != '\0' ? UNTRUSTED_TEXT(result->revision) : NULL;
	model->architecture = UNTRUSTED_TEXT(result->architecture);
	model->quantization = UNTRUSTED_TEXT(result->quantization);
	model->size = (int64) result->size;
	model->trained_context = result->context_length;
	model->dimensions = result->dimensions;
	model->is_for_embedding = result->is_for_embedding;
}

void
import_model(Model *model)
{
	Importer *importer = palloc0(sizeof(Importer));

	start_importer(importer, model);
	PG_ENSURE_ERROR_CLEANUP(end_importer, PointerGetDatum(importer));
	{
		follow_importer(importer);
	}
	PG_END_ENSURE_ERROR_CLEANUP(end_importer, PointerGetDatum(importer));
	end_importer(0, PointerGetDatum(importer));

	if (!has_result(importer))
		raise_failure(importer, model);
	describe_file(model, &importer->report.result);
}
