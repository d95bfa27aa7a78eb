/*
 * labels.h
 *		The answers that a request lets the model choose from.
 */
#ifndef INFER_LABELS_H
#define INFER_LABELS_H

#include "base/json.h"
#include "engine/prompt/phrase.h"
#include "wire/request.h"

#define MAX_LABELS 2000
#define MAX_LABEL_BYTES 500

typedef struct Label
{
	Slice name;
	Slice words;	   /* as the model reads and writes it */
	Slice description; /* perhaps empty */
} Label;

typedef struct Labels
{
	Label *items;
	int count;
} Labels;

/* Those of WIRE_JUDGE are named "true" and "false", in that order. */
extern bool labels_read(Labels *labels, const WireRequest *request, Arena *arena, InferError *err);
/* NULL if no label has this name. */
extern const Label *labels_find(const Labels *labels, Slice name);
/* Adds its words, and its description if it has one. */
extern void label_describe(const Label *label, Phrase *phrase);

#endif
