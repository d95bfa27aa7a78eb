/*
 * writer.h
 *		What the jobs that sample their tokens have in common.
 */
#ifndef INFER_WRITER_H
#define INFER_WRITER_H

#include "engine/job/answer.h"
#include "engine/job/job_draft.h"

typedef struct Thought Thought;

typedef struct Writer
{
	Job job;
	uint64_t prompt_hash;
	SeenToken *seen; /* NULL without penalties */
	int nseen;
	Thought *thought; /* or NULL */
	int nthought;	  /* output tokens that came before the answer */
	Answer answer;
	bool answer_taken; /* its ready bytes have been handed out */
} Writer;

/* Like job_create(), for a struct that starts with a Writer. */
extern void *writer_create(const JobKind *kind, size_t size, const JobSource *source,
						   InferError *err);

extern Pick writer_make_pick(Job *job, int position);
/* A JobKind's "suppose", where no token is forced. */
extern bool writer_suppose(Job *job, JobDraft *draft, Token guess);
/* Sets the pick that would follow the draft's tokens, without a mask. */
extern bool writer_pick_after(const Writer *writer, JobDraft *draft);
/* Adds a token to the output.  Its text is the caller's to spell. */
extern void writer_append(Writer *writer, Token token);
extern bool writer_is_full(const Writer *writer);

extern void writer_spell(Writer *writer, Token token);
/* Forgets the text that was handed out last. */
extern void writer_forget_taken(Writer *writer);
/* Hands out the text that is ready, if it is due. */
extern Slice writer_take_text(Writer *writer);

#endif
