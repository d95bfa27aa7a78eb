/*
 * rig.c
 *		An engine on a small random model, whose jobs' results are kept by id.
 */
#include "test/unit/rig.h"

#include <stdlib.h>

#include "test/unit/family_model.h"

EngineOptions
rig_options(void)
{
	EngineOptions options = engine_defaults;

	options.threads = 1;
	options.device = "cpu";
	options.step_tokens = 128;
	options.kv_cache_size = 64 << 20;
	return options;
}

static Rig *
start_engine(Rig *rig, const EngineOptions *options)
{
	InferError err;

	rig->engine = engine_create(&rig->gguf, options, &err);
	if (rig->engine == NULL)
		fail_msg("%s", err.message);
	prompter_init(&rig->prompter, engine_info(rig->engine), &rig->gguf);
	return rig;
}

Rig *
rig_open_shape(const RandomModel *shape, const EngineOptions *options)
{
	Rig *rig = test_calloc(1, sizeof(Rig));

	open_random_model(shape, &rig->gguf);
	return start_engine(rig, options);
}

Rig *
rig_open(const EngineOptions *options)
{
	return rig_open_shape(&small_model, options);
}

Rig *
rig_open_family(const char *family, const EngineOptions *options)
{
	Rig *rig = test_calloc(1, sizeof(Rig));

	open_family_model(json_get(family_fixtures(), family), "q8_0", &rig->gguf);
	return start_engine(rig, options);
}

void
rig_add_draft_model(Rig *rig)
{
	RandomModel shape = small_model;
	InferError err;

	shape.blur = 0x1f;
	open_random_model(&shape, &rig->draft);
	if (!engine_add_draft_model(rig->engine, &rig->draft, &err))
		fail_msg("%s", err.message);
}

void
rig_close(Rig *rig)
{
	prompter_free(&rig->prompter);
	engine_free(rig->engine);
	gguf_close(&rig->draft);
	gguf_close(&rig->gguf);
	test_free(rig);
}

WireRequest
rig_request(Slice prompt, int max_tokens)
{
	return (WireRequest){
		.params = {.kind = WIRE_GENERATE,
				   .flags = WIRE_RAW | WIRE_IGNORE_EOS,
				   .sampling = {.top_p = 1, .repeat_penalty = 1, .max_tokens = max_tokens}},
		.fields[WIRE_INPUT] = prompt,
	};
}

bool
rig_try_submit(Rig *rig, int id, int client, const WireRequest *request, InferError *err)
{
	Job *job = prompter_make_job(&rig->prompter, request, err);

	if (job == NULL)
		return false;
	rig->outcomes[id] = (Outcome){0};
	job->origin = (WireHeader){.job = id, .client = client};
	if (engine_submit(rig->engine, job, err))
		return true;
	job_free(job);
	return false;
}

void
rig_submit(Rig *rig, int id, int client, const WireRequest *request)
{
	InferError err;

	if (!rig_try_submit(rig, id, client, request, &err))
		fail_msg("%s", err.message);
}

bool
rig_step(Rig *rig)
{
	bool ran = engine_step(rig->engine);
	Job *job;

	while ((job = engine_next_update(rig->engine)) != NULL)
	{
		Outcome *outcome = &rig->outcomes[job->origin.job];

		if (outcome->usage.output_tokens == 0 && job->usage.output_tokens > 0)
			outcome->first_token_step = engine_status(rig->engine).counters.steps;
		outcome->usage = job->usage;
		outcome->finished = job->finished;
		if (wire_kind_generates(job->params.kind))
			memcpy(outcome->output, job->sequence.tokens + job->usage.prompt_tokens,
				   job->usage.output_tokens * sizeof(Token));
		for (Slice bytes; (bytes = job_next_output(job)).len > 0; outcome->nbytes += bytes.len)
		{
			assert_true(outcome->nbytes + bytes.len <= sizeof outcome->bytes);
			memcpy(outcome->bytes + outcome->nbytes, bytes.data, bytes.len);
			outcome->cuts = outcome->cuts * 1000003 + bytes.len;
		}
		if (job->failure != NULL)
			outcome->failure = *job->failure;
		if (job->finished)
			job_free(job);
	}
	return ran;
}

const Outcome *
rig_run(Rig *rig, int id, const WireRequest *request)
{
	rig_submit(rig, id, 0, request);
	while (rig_step(rig))
		;
	assert_true(rig->outcomes[id].finished);
	return &rig->outcomes[id];
}

void
random_text(uint64_t seed, char *text, size_t len)
{
	for (size_t i = 0; i < len; i++)
		text[i] = (char) ('a' + random_below(&seed, 26));
}
