/*
 * target_gguf.c
 *		Opens a GGUF file, loads its tokenizer and its model, and has an engine answer a request.
 *
 * The input is a description, as in described_gguf.h, or else the start of the file itself.
 */
#include "engine/prompt/prompter.h"
#include "import/examine.h"
#include "import/tokenizer_file.h"
#include "test/fuzz/described_gguf.h"
#include "test/fuzz/tokenizers.h"
#include "test/unit/family_model.h"
#include "test/unit/rig.h"

/* These follow an input that is the file itself, unless its length is odd. */
#define ADDED_WEIGHT_BYTES (320 << 10)
#define HASHED_BYTES (16 << 10)

/* Each kind of job leans on the vocabulary and the context in its own way. */
static WireRequest
choose_request(const ModelConfig *model, uint64_t seed)
{
	static const WireRequestKind kinds[] = {WIRE_SCORES, WIRE_EMBED, WIRE_LOGPROBS, WIRE_GENERATE,
											WIRE_GENERATE};
	WireRequest request = rig_request(slice_of("a é"), 3);

	request.params.kind = kinds[random_below(&seed, model->is_for_embedding ? 2 : COUNT_OF(kinds))];
	request.params.flags = WIRE_TRUNCATE;
	request.fields[WIRE_TEMPLATE] = slice_of("{{ messages[-1].content[:1] }}");
	request.fields[WIRE_LABELS] = slice_of("[\"a\", \"é\"]");
	if (random_below(&seed, 2) == 0)
		request.fields[WIRE_REGEX] = slice_of("[^a]{1,2}");
	return request;
}

static bool
answer(Engine *engine, const Gguf *gguf, uint64_t seed, InferError *err)
{
	WireRequest request = choose_request(engine_info(engine)->model, seed);
	Prompter prompter;
	Job *job;
	bool ok;

	prompter_init(&prompter, engine_info(engine), gguf);
	job = prompter_make_job(&prompter, &request, err);
	ok = job != NULL && engine_submit(engine, job, err);
	if (job != NULL && !ok)
		job_free(job);
	while (engine_step(engine))
		continue;
	assert_true(!ok || job->finished);
	/* A job must not outlive its grammar's compiler. */
	while ((job = engine_next_update(engine)) != NULL)
	{
		while (job_next_output(job).len > 0)
			continue;
		job_free(job);
	}
	prompter_free(&prompter);
	return ok;
}

static bool
run_model(const Gguf *gguf, InferError *err)
{
	EngineOptions options = rig_options();
	uint64_t seed = fuzz_hash((Slice){gguf->file.data, MIN_OF(gguf->file.len, HASHED_BYTES)});
	Engine *engine;
	bool ok;

	/* Only the portable kernels are sanitized, and they are slow. */
	options.max_isa = random_below(&seed, 6) == 0 ? "scalar" : "auto";
	options.kv_type = kv_types[random_below(&seed, KV_TYPES)].name;
	options.kv_recent_window = 0;
	options.kv_cache_size = 4 << 20;
	examine_quantization(gguf);
	engine = engine_create(gguf, &options, err);
	ok = engine != NULL && answer(engine, gguf, seed, err);
	engine_free(engine);
	return ok;
}

static bool
load(void *fd, InferError *err)
{
	Gguf gguf;
	int nparts;
	bool ok = gguf_open_fd(&gguf, *(int *) fd, err) && gguf_count_parts(&gguf, &nparts, err) &&
			  (gguf.ntensors > 0 ? run_model(&gguf, err) : exercise_tokenizer(&gguf, err));

	gguf_close(&gguf);
	return ok;
}

static void
run(Slice input)
{
	Arena arena = {0};
	const Json *description = fuzz_description(input, JSON_OBJECT, &arena);
	size_t weight_bytes = input.len % 2 == 0 ? ADDED_WEIGHT_BYTES : 0;
	ByteBuffer header = {0};
	int fd;

	if (description != NULL)
		weight_bytes = append_gguf_header(&header, description);
	fd = gguf_file_of(description != NULL ? buffer_slice(&header) : input, weight_bytes);
	fuzz_attempt(input, 64, load, &fd);
	close(fd);
	buffer_free(&header);
	arena_free(&arena);
}

static void
give_description(SeedTaker take, Gguf *gguf)
{
	ByteBuffer seed = {0};

	describe_gguf(gguf, &seed);
	give_seed(take, &seed);
	gguf_close(gguf);
}

static Slice
header_of(const Gguf *gguf)
{
	const char *end = gguf->file.data + gguf->file.len;

	for (size_t i = 0; i < gguf->ntensors; i++)
		end = MIN_OF(end, (const char *) gguf->tensors[i].data);
	return (Slice){gguf->file.data, end - gguf->file.data};
}

static void
make_seeds(SeedTaker take)
{
	static const char *const quantizations[] = {"q8_0", "q4_0", "f16"};
	const Json *families = family_fixtures();
	InferError err;
	Gguf gguf;

	for (size_t i = 0; i < families->count; i++)
	{
		open_family_model(&families->items[i], quantizations[i % COUNT_OF(quantizations)], &gguf);
		if (i == 0)
			take(header_of(&gguf));
		give_description(take, &gguf);
	}
	for (const char *const *folder = tokenizer_folders; *folder != NULL; folder++)
	{
		assert_true(tokenizer_file_open(&gguf, *folder, &err));
		take(header_of(&gguf));
		give_description(take, &gguf);
	}
}

const FuzzTarget gguf_target = {"gguf", run, make_seeds, mutate_json};
