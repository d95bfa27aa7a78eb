/*
 * examples.h
 *		The inputs and outputs that a request gives for the model to learn from.
 */
#ifndef INFER_EXAMPLES_H
#define INFER_EXAMPLES_H

#include "engine/prompt/labels.h"

typedef struct Example
{
	Slice input;
	const Json *output;
	const Label *label; /* the one that the output names, if the request chooses among labels */
} Example;

typedef struct Examples
{
	Example *items;
	int count;
} Examples;

/* "labels" is read only for the kinds that choose. */
extern bool examples_read(Examples *examples, const WireRequest *request, const Labels *labels,
						  Arena *arena, InferError *err);

#endif
