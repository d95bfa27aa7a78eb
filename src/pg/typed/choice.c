/*
 * choice.c
 *		The results of the functions in which a model weighs fixed answers.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/tuplestore.h"

#include "pg/call/answer.h"
#include "pg/typed/choice.h"

static const void *
output_of_size(const Answer *answer, size_t size)
{
	check_output(answer_output(answer).len == size);
	return answer_output(answer).data;
}

Datum
as_label(Answer *answer)
{
	const Labels *labels = answer->call->labels;
	const int32 *place = output_of_size(answer, sizeof(int32));

	check_output(*place >= 0 && *place < list_length(labels->names));
	return labels_value(labels, *place);
}

/* Of two equal scores, the earlier label wins. */
static int
compare_scores(const ListCell *a, const ListCell *b)
{
	const double *left = lfirst(a);
	const double *right = lfirst(b);

	if (*left != *right)
		return *left > *right ? -1 : 1;
	return (left > right) - (left < right);
}

Datum
as_scores(Answer *answer)
{
	ReturnSetInfo *set = (ReturnSetInfo *) answer->fcinfo->resultinfo;
	const Labels *labels = answer->call->labels;
	const double *scores = output_of_size(answer, list_length(labels->names) * sizeof(double));
	List *ranking = NIL;
	ListCell *cell;

	for (int i = 0; i < list_length(labels->names); i++)
		ranking = lappend(ranking, (void *) &scores[i]);
	list_sort(ranking, compare_scores);

	InitMaterializedSRF(answer->fcinfo, 0);
	foreach (cell, ranking)
	{
		const double *score = lfirst(cell);
		Datum values[] = {labels_value(labels, (int) (score - scores)), Float8GetDatum(*score)};
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(set->setResult, set->setDesc, values, nulls);
	}
	return (Datum) 0;
}

Datum
as_probability(Answer *answer)
{
	return Float8GetDatum(*(const double *) output_of_size(answer, sizeof(double)));
}

Datum
as_verdict(Answer *answer)
{
	return BoolGetDatum(DatumGetFloat8(as_probability(answer)) > 0.5);
}
