/*
 * answer.h
 *		What the converters of answers share.
 */
#ifndef INFER_PG_ANSWER_H
#define INFER_PG_ANSWER_H

#include "pg/call/call.h"

static inline Slice
answer_output(const Answer *answer)
{
	return (Slice){answer->job->output.data, answer->job->output.len};
}

/* The engine's output is not trusted. */
static inline void
check_output(bool well_formed)
{
	if (!well_formed)
		elog(ERROR, "the engine sent a malformed answer");
}

/* Fails the answer's row.  The two texts are in the database's encoding. */
extern void answer_fail(Answer *answer, InferErrorCode code, const char *message,
						const char *detail);

/*
 * Some of the output, in the database's encoding.  A character that this lacks is replaced in free
 * text, which sets *replaced.  It fails a structured answer, and then the result is NULL.
 */
extern char *answer_text(Answer *answer, Slice utf8, bool *replaced);

#endif
