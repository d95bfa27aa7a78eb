/*
 * bench.c
 *		infer-engine bench: times the engine alone, on made-up tokens or on a file of jobs.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cli/ceilings.h"
#include "cli/command.h"
#include "cli/engine_options.h"
#include "cli/session.h"
#include "engine/job/kinds.h"

typedef struct Bench
{
	Session session;
	int prefill_tokens;
	int context;
	int steps;
	int concurrency;
	int rounds;
	const char *jobs_path;
	Ceilings ceilings;
	double started;
} Bench;

/* The ceilings move from minute to minute on a shared machine, so each test has its own. */
static bool
start_clock(Bench *bench, InferError *err)
{
	Session *session = &bench->session;

	if (!ceilings_measure(&bench->ceilings, session->gguf.file, engine_info(session->engine), err))
		return false;
	engine_take_profile(session->engine);
	bench->started = clock_seconds();
	return true;
}

/* Prints where the time went, and returns it. */
static double
stop_clock(Bench *bench, const char *test)
{
	double seconds = clock_seconds() - bench->started;
	Profile profile = engine_take_profile(bench->session.engine);

	ceilings_print_phases(&bench->ceilings, test, &profile, seconds);
	return seconds;
}

/* Runs a step, throws its text away, and returns the number of jobs that finished. */
static int
step(Engine *engine)
{
	int nfinished = 0;
	Job *job;

	engine_step(engine);
	while ((job = engine_next_update(engine)) != NULL)
	{
		while (job_next_output(job).len > 0)
			;
		nfinished += job->finished;
		if (job->finished)
			job_free(job);
	}
	return nfinished;
}

static bool
submit_made_up(Bench *bench, int id, int nprompt, int max_tokens, InferError *err)
{
	Session *session = &bench->session;
	const EngineInfo *info = engine_info(session->engine);
	const Vocabulary *vocabulary = tokenizer_vocabulary(info->tokenizer);
	WireRequest request = session_request(max_tokens);
	ByteBuffer *prompt = &session->prompter.tokens;
	Job *job;

	if (nprompt < 1 || max_tokens > info->context_length - nprompt)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "the test does not fit the context");
	request.params.flags = WIRE_IGNORE_EOS | WIRE_NO_PREFIX_CACHE;
	prompt->len = 0;
	for (int64_t i = 0; i < nprompt; i++)
	{
		Token token = (Token) ((id + i * 7919) % vocabulary->size);

		if (!buffer_append(prompt, &token, sizeof token, err))
			return false;
	}
	job = text_job_create(
		&(JobSource){&request, info->tokenizer, (Token *) prompt->data, .nprompt = nprompt}, err);
	if (job != NULL)
		job->origin.job = id;
	return session_submit(session, job, err);
}

static bool
time_prefill(Bench *bench, double *rate, InferError *err)
{
	if (!start_clock(bench, err) || !submit_made_up(bench, 0, bench->prefill_tokens, 1, err))
		return false;
	while (step(bench->session.engine) == 0)
		;
	*rate = bench->prefill_tokens / stop_clock(bench, "prefill");
	return true;
}

/* The clock starts once a step has decoded for every job, or for as many as a step holds. */
static bool
time_decode(Bench *bench, int njobs, double *rate, InferError *err)
{
	Engine *engine = bench->session.engine;
	uint64_t prompt_tokens =
		engine_status(engine).counters.prompt_tokens + (uint64_t) njobs * bench->context;
	int max_tokens = bench->steps + njobs * DIVIDE_UP(bench->context, 16) + 2;
	uint64_t before;

	max_tokens = MIN_OF(max_tokens, engine_info(engine)->context_length - bench->context);
	for (int id = 0; id < njobs; id++)
		if (!submit_made_up(bench, id, bench->context, max_tokens, err))
			return false;
	do
	{
		before = engine_status(engine).counters.output_tokens;
		if (step(engine) > 0)
			return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "%d jobs do not fit a step", njobs);
	} while (engine_status(engine).counters.prompt_tokens < prompt_tokens ||
			 engine_status(engine).counters.output_tokens < before + njobs);
	before = engine_status(engine).counters.output_tokens;
	if (!start_clock(bench, err))
		return false;
	for (int i = 0; i < bench->steps; i++)
		step(engine);
	*rate = (double) (engine_status(engine).counters.output_tokens - before) /
			stop_clock(bench, njobs == 1 ? "decode_one" : "decode_batch");
	for (int id = 0; id < njobs; id++)
		engine_cancel(engine, id);
	return true;
}

static bool
time_made_up(Bench *bench, InferError *err)
{
	for (int round = 0; round < bench->rounds; round++)
	{
		double prefill, single, batched;

		if (!time_prefill(bench, &prefill, err) || !time_decode(bench, 1, &single, err))
			return false;
		batched = single;
		if (bench->concurrency > 1 && !time_decode(bench, bench->concurrency, &batched, err))
			return false;
		printf("{\"prefill\": %.1f, \"decode_one\": %.1f, \"decode_batch\": %.1f}\n", prefill,
			   single, batched);
	}
	return true;
}

static Slice
optional_text(const Json *object, const char *key)
{
	const Json *value = json_get(object, key);

	return json_is(value, JSON_STRING) ? value->text : (Slice){0};
}

static bool
submit_described(Session *session, const Json *line, InferError *err)
{
	int64_t max_tokens = 512;
	WireRequest request;

	json_to_int(json_get(line, "max_tokens"), &max_tokens);
	request = session_request((int) MAX_OF(MIN_OF(max_tokens, INT32_MAX), 0));
	request.fields[WIRE_INPUT] = optional_text(line, "prompt");
	request.fields[WIRE_SYSTEM_PROMPT] = optional_text(line, "system_prompt");
	if (json_is(json_get(line, "ignore_eos"), JSON_TRUE))
		request.params.flags |= WIRE_IGNORE_EOS;
	if (request.fields[WIRE_INPUT].data == NULL)
		return infer_fail(err, INFER_ERR_INVALID_INPUT, "a job has no \"prompt\"");
	return session_submit(session, prompter_make_job(&session->prompter, &request, err), err);
}

/* Submits the next line that is not blank, if there is one, and counts it. */
static bool
submit_next(Session *session, FILE *file, int *nsubmitted, InferError *err)
{
	char *line = NULL;
	size_t capacity = 0;
	ssize_t len;
	bool succeeded = true;

	while ((len = getline(&line, &capacity, file)) > 0 && line[strspn(line, " \t\r\n")] == '\0')
		;
	if (len > 0)
	{
		Arena arena = {0};
		const Json *job = json_parse((Slice){line, len}, "a job", &arena, err);

		succeeded = job != NULL && submit_described(session, job, err);
		++*nsubmitted;
		arena_free(&arena);
	}
	free(line);
	return succeeded;
}

static bool
time_jobs(Bench *bench, FILE *file, InferError *err)
{
	int nsubmitted = 0;
	int nfinished = 0;
	WireCounters counters;
	double seconds;

	if (!start_clock(bench, err))
		return false;
	do
	{
		while (nsubmitted - nfinished < bench->concurrency && !feof(file) && !ferror(file))
			if (!submit_next(&bench->session, file, &nsubmitted, err))
				return false;
		nfinished += step(bench->session.engine);
	} while (nfinished < nsubmitted || (!feof(file) && !ferror(file)));
	seconds = stop_clock(bench, "jobs");
	counters = engine_status(bench->session.engine).counters;
	printf("{\"jobs\": %d, \"jobs_per_second\": %.3f, \"steps\": %" PRIu64
		   ", \"prompt_tokens\": %" PRIu64 ", \"cached_tokens\": %" PRIu64
		   ", \"output_tokens\": %" PRIu64 "}\n",
		   nfinished, nfinished / seconds, counters.steps, counters.prompt_tokens,
		   counters.cached_tokens, counters.output_tokens);
	return !ferror(file) || infer_fail_errno(err, "could not read \"%s\"", bench->jobs_path);
}

static bool
time_all(Bench *bench, InferError *err)
{
	const EngineInfo *info = engine_info(bench->session.engine);
	FILE *file;
	bool timed;

	printf("{\"isa\": \"%s\", \"threads\": %d}\n", info->isa, info->threads);
	if (bench->jobs_path == NULL)
		return time_made_up(bench, err);
	file = fopen(bench->jobs_path, "re");
	if (file == NULL)
		return infer_fail_errno(err, "could not open \"%s\"", bench->jobs_path);
	timed = time_jobs(bench, file, err);
	(void) fclose(file);
	return timed;
}

static bool
run(int argc, char **argv, InferError *err)
{
	EngineOptions engine_options = engine_defaults;
	Bench bench = {
		.prefill_tokens = 512, .context = 64, .steps = 32, .concurrency = 32, .rounds = 1};
	const char *path = NULL;
	const Option options[] = {
		{"MODEL", .text = &path},
		{"--jobs", .text = &bench.jobs_path},
		{"--concurrency", .integer = &bench.concurrency},
		{"--prefill", .integer = &bench.prefill_tokens},
		{"--context", .integer = &bench.context},
		{"--steps", .integer = &bench.steps},
		{"--rounds", .integer = &bench.rounds},
		ENGINE_OPTIONS(&engine_options),
		{0},
	};
	bool timed;

	if (!options_parse(options, argc, argv, err))
		return false;
	if (bench.concurrency < 1 || bench.concurrency > BATCH_MAX_ROWS)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "--concurrency must be from 1 to %d",
						  BATCH_MAX_ROWS);
	timed = session_open(&bench.session, path, &engine_options, err) && time_all(&bench, err);
	timed = timed && engine_check_device(bench.session.engine, err);
	session_close(&bench.session);
	return timed;
}

const Command bench_command = {
	.name = "bench",
	.summary = "time the engine, and its phases against the machine's limits",
	.usage = "MODEL [OPTION]...\n"
			 "  --concurrency N       jobs at once (32)\n"
			 "  --jobs FILE           run these, a JSON object a line, with the keys prompt,\n"
			 "                        system_prompt, max_tokens and ignore_eos; otherwise:\n"
			 "  --prefill N           tokens in the prompt that is timed (512)\n"
			 "  --context N           tokens before decoding is timed (64)\n"
			 "  --steps N             steps of decoding (32)\n"
			 "  --rounds N            times to do all that (1)\n" ENGINE_USAGE,
	.run = run,
};
