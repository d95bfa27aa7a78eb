/*
 * settings.c
 *		Defines the infer.* settings.
 */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"

#include "pg/channel.h"
#include "pg/jobs/board.h"
#include "pg/settings.h"
#include "wire/device_name.h"
#include "wire/isa.h"

#define SECONDS_PER_DAY 86400

Settings settings;

/* Each value is its own position. */
/* clang-format off */
#define ISA_VALUE(name) , ISA_##name
#define ISA_ENTRY(name) , {#name, ISA_##name, false}
enum { ISA_AUTO FOR_EACH_ISA(ISA_VALUE) };
static const struct config_enum_entry isa_levels[] = {
	{"auto", ISA_AUTO, false} FOR_EACH_ISA(ISA_ENTRY), {NULL}};
/* clang-format on */

const char *
settings_max_isa_name(void)
{
	return isa_levels[settings.max_isa].name;
}

static bool
check_model_directory(char **value, void **extra, GucSource source)
{
	if (**value != '\0')
		return true;
	GUC_check_errdetail("The model directory cannot be empty.");
	return false;
}

static bool
check_device(char **value, void **extra, GucSource source)
{
	if (device_named(*value) != DEVICE_INVALID)
		return true;
	GUC_check_errhint(DEVICE_NAME_HINT);
	return false;
}

static void
define_call_settings(void)
{
	DefineCustomStringVariable("infer.model", "Sets the model for calls that name none.",
							   "An empty string selects the database's default model.",
							   &settings.model, "", PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomStringVariable("infer.embedding_model",
							   "Sets the model for calls of infer_embed that name none.",
							   "An empty string selects the database's default embedding model.",
							   &settings.embedding_model, "", PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("infer.max_tokens", "Sets the default limit on an answer's tokens.",
							NULL, &settings.max_tokens, 512, 1, INT_MAX, PGC_USERSET, 0, NULL, NULL,
							NULL);
	DefineCustomBoolVariable("infer.prefix_cache", "Reuses the work done for earlier prompts.",
							 "This never changes an answer.", &settings.prefix_cache, true,
							 PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("infer.speculation", "Tries guesses at an answer's next tokens.",
							 "This never changes an answer.", &settings.speculation, true,
							 PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("infer.read_ahead", "Runs the model calls of many rows together.",
							 "This never changes an answer.", &settings.read_ahead, true,
							 PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomIntVariable("infer.max_in_flight",
							"Sets the most calls that one plan node runs together.",
							"This never changes an answer.", &settings.max_in_flight, 64, 1,
							CHANNEL_SLOTS, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomIntVariable("infer.max_calls_per_statement",
							"Sets the most model calls that one statement may make.",
							"0 turns the limit off.", &settings.max_calls_per_statement, 0, 0,
							INT_MAX, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("infer.hide_statements",
							 "Leaves statements that call a model out of logged errors.",
							 "Their text may hold prompts.", &settings.hide_statements, true,
							 PGC_SUSET, 0, NULL, NULL, NULL);
}

static void
define_server_settings(void)
{
	DefineCustomStringVariable("infer.model_directory", "Sets the directory of model files.",
							   "A relative path starts at the data directory.",
							   &settings.model_directory, "infer_models", PGC_SIGHUP,
							   GUC_SUPERUSER_ONLY, check_model_directory, NULL, NULL);
	DefineCustomIntVariable(
		"infer.kv_cache_size", "Sets the memory for attention keys and values, over all engines.",
		"It is taken only as it is used.", &settings.kv_cache_kb, 2 * 1024 * 1024, 1024, INT_MAX,
		PGC_SIGHUP, GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomIntVariable("infer.threads", "Sets the threads that busy engines share.",
							"0 chooses by the number of cores.", &settings.threads, 0, 0, 256,
							PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("infer.pin_threads", "Keeps each thread of an engine to one core.",
							 "This never changes an answer.", &settings.pin_threads, false,
							 PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomEnumVariable("infer.max_isa", "Sets the highest instruction set for engines.",
							 "This never changes an answer.", &settings.max_isa, 0, isa_levels,
							 PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomStringVariable("infer.device", "Sets where models run: auto, cpu, cuda or cuda:N.",
							   "This never changes an answer.", &settings.device, "auto",
							   PGC_SIGHUP, 0, check_device, NULL, NULL);
	DefineCustomIntVariable("infer.idle_unload", "Sets the idle time before a model is unloaded.",
							"0 keeps models loaded.", &settings.idle_unload_s, 900, 0, INT_MAX,
							PGC_SIGHUP, GUC_UNIT_S, NULL, NULL, NULL);
	DefineCustomIntVariable("infer.kv_idle_release",
							"Sets how long an idle engine keeps cache pages that nothing uses.",
							"0 keeps them until the model is unloaded.",
							&settings.kv_idle_release_ms, 60 * 1000, 0, INT_MAX, PGC_SIGHUP,
							GUC_UNIT_MS, NULL, NULL, NULL);
	/* An engine reports after each step and twice a second, so the minimum is above that. */
	DefineCustomIntVariable("infer.stall_timeout",
							"Sets the silence after which a busy engine is killed.", NULL,
							&settings.stall_timeout_s, 60, 2, SECONDS_PER_DAY, PGC_SIGHUP,
							GUC_UNIT_S, NULL, NULL, NULL);
}

static void
define_job_settings(void)
{
	DefineCustomIntVariable("infer.max_job_runners", "Sets the most processes that run jobs.",
							"Each serves one role in one database. 0 halts jobs and requests.",
							&settings.max_job_runners, 3, 0, MAX_RUNNERS, PGC_SIGHUP, 0, NULL, NULL,
							NULL);
	DefineCustomIntVariable("infer.job_timeout",
							"Sets the time that a job's SQL may take for a row.",
							"The model's own time does not count.", &settings.job_timeout_ms,
							60 * 1000, 100, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomIntVariable("infer.max_pending_requests",
							"Sets the most unanswered requests of a role in a database.",
							"0 forbids infer_submit.", &settings.max_pending_requests, 100000, 0,
							INT_MAX, PGC_SUSET, 0, NULL, NULL, NULL);
}

void
settings_define(void)
{
	define_call_settings();
	define_server_settings();
	define_job_settings();
	MarkGUCPrefixReserved("infer");
}
