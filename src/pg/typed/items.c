/*
 * items.c
 *		infer_extract_all: a row for each item, as soon as the model has closed it.
 *
 * The job is the memo's, so read-ahead may have started it.  Either way the rows are the same:
 * every item that is whole comes out before a failure of the job is seen.
 */
#include "postgres.h"

#include "pg/call/discretion.h"
#include "pg/call/rows.h"
#include "pg/report.h"
#include "pg/typed/document.h"
#include "pg/typed/items.h"

typedef struct Items
{
	Call *call;
	Job *job;
	int taken;	 /* bytes of the job's output */
	bool failed; /* on_error has passed over an item, and the call is counted */
} Items;

PG_FUNCTION_INFO_V1(infer_extract_all);

const ModelFunction items_function = {
	.entry = infer_extract_all, .kind = WIRE_EXTRACT, .flags = WIRE_ITEMS, .gives_document = true};

static void *
start_items(FunctionCallInfo fcinfo)
{
	Call *call = call_build(&items_function, fcinfo);
	Items *items;

	if (call == NULL)
		return NULL;
	items = palloc0(sizeof(Items));
	items->call = call;
	items->job = call_hold(call, fcinfo);
	return items;
}

static bool
next_item(void *state, FunctionCallInfo fcinfo, Datum *row)
{
	Items *items = state;
	Answer answer = {items->call, items->job, fcinfo};
	Slice item;

	discretion_note_prompt();
	while (rows_take_piece(items->job, WIRE_ITEM_END, &items->taken, &item))
	{
		answer.error = NULL;
		*row = document_result(&answer, item);
		if (answer.error == NULL)
			return true;
		if (!items->failed)
			call_fail(items->call, answer.error);
		items->failed = true;
	}
	answer.error = job_error(items->job);
	if (!(items->failed && answer.error != NULL && error_is_of_row(answer.error)))
		call_settle(&answer);
	return false;
}

Datum
infer_extract_all(PG_FUNCTION_ARGS)
{
	static const RowSource source = {start_items, next_item};

	return rows_next(&source, fcinfo);
}
