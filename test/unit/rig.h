/*
 * rig.h
 *		An engine on a small random model, whose jobs' results are kept by id.
 *
 * The model has a token for each byte, so a raw prompt has as many tokens as characters.
 */
#ifndef INFER_RIG_H
#define INFER_RIG_H

#include "engine/prompt/prompter.h"
#include "test/unit/random_model.h"

#define RIG_JOBS 400

typedef struct Outcome
{
	bool finished;
	WireUsage usage; /* so far */
	uint64_t first_token_step;
	Token output[RANDOM_CONTEXT];
	char bytes[RANDOM_CONTEXT * 16]; /* that were sent */
	size_t nbytes;
	uint64_t cuts;		/* a hash of the lengths of the pieces that they were sent in */
	InferError failure; /* whose message is empty if there was none */
} Outcome;

typedef struct Rig
{
	Gguf gguf;
	Gguf draft;
	Engine *engine;
	Prompter prompter;
	Outcome outcomes[RIG_JOBS];
} Rig;

/* One thread, and a fixed budget so that steps do not depend on the clock. */
extern EngineOptions rig_options(void);
extern Rig *rig_open(const EngineOptions *options);
extern Rig *rig_open_shape(const RandomModel *shape, const EngineOptions *options);
/* On a model of family_model.h instead. */
extern Rig *rig_open_family(const char *family, const EngineOptions *options);
/* The small model with rounder weights: it agrees with the real one often, but not always. */
extern void rig_add_draft_model(Rig *rig);
extern void rig_close(Rig *rig);

/* Raw and greedy, and it runs to max_tokens.  The prompt must outlive it. */
extern WireRequest rig_request(Slice prompt, int max_tokens);
extern bool rig_try_submit(Rig *rig, int id, int client, const WireRequest *request,
						   InferError *err);
extern void rig_submit(Rig *rig, int id, int client, const WireRequest *request);

/* False if nothing could run. */
extern bool rig_step(Rig *rig);
/* Submits a job and runs the engine until it is idle. */
extern const Outcome *rig_run(Rig *rig, int id, const WireRequest *request);

/* Seeded letters. */
extern void random_text(uint64_t seed, char *text, size_t len);

#endif
