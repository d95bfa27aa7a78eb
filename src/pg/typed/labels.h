/*
 * labels.h
 *		The labels of infer_classify and infer_scores, from any of the forms that they come in.
 */
#ifndef INFER_PG_LABELS_H
#define INFER_PG_LABELS_H

#include "nodes/pg_list.h"

typedef struct Labels
{
	List *names;   /* in the order that the engine counts them */
	char *json;	   /* for WIRE_LABELS */
	Oid enum_type; /* that they are the labels of, or InvalidOid */
} Labels;

/* "type" is text[], json, jsonb, text or an enum.  Raises an error if the labels are unfit. */
extern Labels *labels_read(NullableDatum value, Oid type);

/* The label at this place: text, or a value of the enum. */
extern Datum labels_value(const Labels *labels, int place);

/* An enum's labels, in their order. */
extern List *enum_labels(Oid type);

#endif
