/*
 * import.c
 *		infer-engine import: runs an import for a person, or for a backend.
 *
 * A signal only sets a flag, so that the import stops by its ordinary path and cleans up.
 */
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/slice.h"
#include "cli/command.h"
#include "cli/options.h"
#include "import/import.h"
#include "wire/frame.h"

#define UPDATE_SECONDS 0.25
#define LOG_SECONDS 5 /* between lines, when they cannot overwrite each other */
#define CLEAR_LINE "\r\033[K"

typedef struct Audience
{
	bool is_backend;
	bool is_terminal;
	double last_update;
	WireImportProgress shown;
} Audience;

static volatile sig_atomic_t stop_requested;

static void
request_stop(int signal_number)
{
	stop_requested = true;
}

static void
catch_signals(bool has_backend)
{
	static const int stoppers[] = {SIGTERM, SIGINT, SIGHUP};
	const struct sigaction stop = {.sa_handler = request_stop, .sa_flags = SA_RESTART};
	sigset_t none;

	/* Under nohup, or in a script's background, a signal is ignored on purpose. */
	for (size_t i = 0; i < COUNT_OF(stoppers); i++)
	{
		struct sigaction inherited;

		sigaction(stoppers[i], NULL, &inherited);
		if (has_backend || inherited.sa_handler != SIG_IGN)
			sigaction(stoppers[i], &stop, NULL);
	}
	(void) signal(SIGPIPE, SIG_IGN);
	(void) signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	/* If the backend is gone already, the first report finds nobody reading. */
	if (has_backend)
		prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* A report is smaller than PIPE_BUF, so it is written whole or not at all. */
static bool
send_report(WireImportKind kind, const void *body, size_t size)
{
	WireImportReport report;

	memset(&report, 0, sizeof report);
	report.protocol = WIRE_PROTOCOL;
	report.kind = kind;
	memcpy((char *) &report + offsetof(WireImportReport, progress), body, size);
	return write(STDOUT_FILENO, &report, sizeof report) == sizeof report;
}

static void
print_progress(const Audience *audience, const WireImportProgress *state)
{
	char amount[64] = "";

	if (state->total >= MEGABYTE)
		infer_set_text(amount, sizeof amount, ": %" PRIu64 " of %" PRIu64 " MB",
					   state->done / MEGABYTE, state->total / MEGABYTE);
	(void) fprintf(stderr, audience->is_terminal ? CLEAR_LINE "%s%s" : "%s%s\n", state->phase,
				   amount);
}

static bool
observe(const WireImportProgress *state, void *context)
{
	Audience *audience = context;
	bool same_phase = strcmp(state->phase, audience->shown.phase) == 0;
	bool is_log = !audience->is_backend && !audience->is_terminal;
	double now = clock_seconds();

	if (now - audience->last_update < (is_log && same_phase ? LOG_SECONDS : UPDATE_SECONDS))
		return !stop_requested;
	audience->last_update = now;
	audience->shown = *state;
	if (!audience->is_backend)
		print_progress(audience, state);
	else if (!send_report(WIRE_IMPORT_PROGRESS, state, sizeof *state))
		return false;
	return !stop_requested;
}

/* An output path is a directory and a name. */
static bool
choose_target(ImportRequest *request, const char *output, char directory[PATH_MAX], InferError *err)
{
	struct stat existing;

	if ((output == NULL) == (request->directory == NULL))
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "give either --directory or --output");
	if (output == NULL)
		return true;
	request->name = basename(output);
	if (request->name[0] == '\0' || strlen(request->name) > NAME_MAX || strlen(output) >= PATH_MAX)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"%s\" is not a file name", output);
	/* The result is renamed into place, which would replace a device or a pipe. */
	if (stat(output, &existing) == 0 && !S_ISREG(existing.st_mode))
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "\"%s\" is not a regular file", output);
	infer_set_text(directory, PATH_MAX, "%.*s", (int) (request->name - output), output);
	request->directory = directory[0] != '\0' ? directory : ".";
	return true;
}

static void
print_path(const char *directory, const char *file)
{
	printf("%s%s%s\n", directory, directory[strlen(directory) - 1] == '/' ? "" : "/", file);
}

static bool
run_import(int argc, char **argv, InferError *err)
{
	ImportRequest request = {.quantization = "q8_0"};
	Audience audience = {.is_terminal = isatty(STDERR_FILENO)};
	Progress progress = {.observe = observe, .context = &audience};
	const char *output = NULL;
	const Option options[] = {
		{"--report", .flag = &audience.is_backend},
		{"--directory", .text = &request.directory},
		{"--output", .text = &output},
		{"--quantize", .text = &request.quantization},
		{"--sha256", .text = &request.sha256},
		{"--revision", .text = &request.revision},
		{"SOURCE", .text = &request.source},
		{0},
	};
	char directory[PATH_MAX];
	WireImportResult result;
	bool ok =
		options_parse(options, argc, argv, err) && choose_target(&request, output, directory, err);

	catch_signals(audience.is_backend);
	ok = ok && import_model(&request, &progress, &result, err);
	if (audience.is_backend && ok)
		return send_report(WIRE_IMPORT_DONE, &result, sizeof result) ||
			   infer_fail_errno(err, "could not report the import");
	if (audience.is_backend)
	{
		send_report(WIRE_IMPORT_FAILED, err, sizeof *err);
		exit(EXIT_FAILURE); /* the backend logs it */
	}
	if (audience.is_terminal && audience.last_update > 0)
		(void) fputs(CLEAR_LINE, stderr);
	if (ok)
		print_path(request.directory, result.file);
	return ok;
}

const Command import_command = {
	.name = "import",
	.summary = "download, convert or copy a model into one GGUF file",
	.usage = "(--directory DIR | --output FILE) [OPTION]... SOURCE\n"
			 "SOURCE is a GGUF file, a Hugging Face folder, or "
			 "hf://owner/repo[@revision][/file.gguf].\n"
			 "  --directory DIR    put the file there, under a name made from its content\n"
			 "  --output FILE      put the file at this path\n"
			 "  --quantize TYPE    convert safetensors to f16, q8_0 (the default) or q4_0\n"
			 "  --sha256 HEX       refuse a result with another checksum\n"
			 "  --revision COMMIT  take an hf:// source from this commit\n"
			 "  --report           write binary reports for a PostgreSQL backend\n",
	.run = run_import,
};
