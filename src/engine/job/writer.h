/*
 * writer.h
 *		What the jobs that sample their tokens have in common.
 */
#ifndef INFER_WRITER_H
#define INFER_WRITER_H

#include "engine/job/answer.h"
#include "engine/job/job_draft.h"

/* In one step: the text that is forced at the start, the job's own pick, and its draft's. */
#define WRITER_MAX_PIECES (2 + DRAFT_MAX_ROWS)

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
	size_t piece_ends[WRITER_MAX_PIECES];
	int npiece_ends;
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

/*
 * A stream has a piece for each pick, however many picks a step gives it, so that its rows do not
 * depend on the clock.  A kind counts places from the start of its output, in a unit of its own.
 */
extern void writer_end_piece(Writer *writer, size_t place);
/* Where the piece that begins at "from" ends, at "limit" or before. */
extern size_t writer_piece_end(Writer *writer, size_t from, size_t limit);

#endif
