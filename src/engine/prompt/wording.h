/*
 * wording.h
 *		The words that are put around a row to ask for an extraction, a label or a verdict.
 *
 * They were chosen by measurement, and a change to them changes answers: see docs/extraction.md.
 */
#ifndef INFER_WORDING_H
#define INFER_WORDING_H

#include "engine/job/label_tree.h"
#include "engine/prompt/labels.h"

/* Any of these may be empty. */
typedef struct Wording
{
	Slice system;					/* its data is NULL if the template's own is to be used */
	Slice before;					/* each input */
	Slice after;					/* each input */
	Slice lead_in;					/* begins each answer; a space and a label follow it */
	bool ends_label;				/* a label must be followed by the end of the turn */
	Slice baselines[MAX_BASELINES]; /* inputs, up to the first whose data is NULL */
	Slice lesson_input;				/* an example of our own, unless its data is NULL */
	Slice lesson_answer;
} Wording;

typedef struct Question
{
	const WireRequest *request;
	const Json *schema;	  /* for WIRE_EXTRACT */
	const Labels *labels; /* for the kinds that choose */
	uint64_t model_weights;
} Question;

extern bool wording_choose(Wording *wording, const Question *question, Arena *arena,
						   InferError *err);

#endif
