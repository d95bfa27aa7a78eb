/*
 * thought.h
 *		The first part of a job that thinks: tokens that the model writes only for itself.
 *
 * The prompt ends inside the thought.  Until that closes, the job is of a kind that sends nothing
 * and that no grammar or stop string binds.  Then it becomes the kind that it was made as.
 */
#ifndef INFER_THOUGHT_H
#define INFER_THOUGHT_H

#include "engine/job/writer.h"

/* How far the model has got with closing its thought.  The rest is written for it. */
typedef enum Closing
{
	CLOSING_NOT_BEGUN,
	CLOSING_BUT_ONE_BYTE, /* so that a closer of several tokens does not run into the answer */
	CLOSING_DONE,
	CLOSINGS
} Closing;

struct ThoughtPlan
{
	const char *closer;		/* static text, whose first byte does not recur in it */
	const char *answer_end; /* one more stop string, unless it is empty */
	TokenRun rests[CLOSINGS];
	int max_tokens; /* that the model chooses; at least 1 */
};

/* The most tokens that are written for the model. */
extern int thought_closing_room(const ThoughtPlan *plan);

/* For a job that has room for the plan's tokens. */
extern bool thought_start(Writer *writer, const ThoughtPlan *plan, InferError *err);

#endif
