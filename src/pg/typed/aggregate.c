/*
 * aggregate.c
 *		The support functions of infer_agg and infer_agg_prompt.
 *
 * The instruction and the options are those of a group's first row whose input is not NULL.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "pg/call/call.h"
#include "pg/call/call_options.h"
#include "pg/call/discretion.h"
#include "pg/call/functions.h"
#include "pg/compat.h"
#include "pg/shared.h"
#include "pg/typed/reducer.h"

enum
{
	STATE_ARGUMENT,
	INPUT_ARGUMENT,
	INSTRUCTION_ARGUMENT,
	OPTIONS_ARGUMENT
};

typedef struct Group
{
	Arguments arguments;
	Reducer *reducer;
} Group;

PG_FUNCTION_INFO_V1(infer_agg_step);
PG_FUNCTION_INFO_V1(infer_agg_final_prompt);
PG_FUNCTION_INFO_V1(infer_agg_final);

static bool
has_argument(FunctionCallInfo fcinfo, int position)
{
	return position < PG_NARGS() && !PG_ARGISNULL(position);
}

static Group *
start_group(FunctionCallInfo fcinfo)
{
	MemoryContext context;
	MemoryContext caller;
	char *instruction = NULL;
	Group *group;

	require_preload();
	discretion_note_prompt();
	if (!AggCheckCallContext(fcinfo, &context))
		elog(ERROR, "infer_agg_step called in non-aggregate context");
	caller = MemoryContextSwitchTo(context);
	group = palloc(sizeof(Group));
	group->arguments = arguments_default();
	if (has_argument(fcinfo, INSTRUCTION_ARGUMENT))
		instruction = TextDatumGetCString(PG_GETARG_DATUM(INSTRUCTION_ARGUMENT));
	if (has_argument(fcinfo, OPTIONS_ARGUMENT))
		aggregate_options_read(PG_GETARG_DATUM(OPTIONS_ARGUMENT), &group->arguments);
	MemoryContextSwitchTo(caller);
	group->reducer = reducer_create(&group->arguments, instruction, context);
	return group;
}

Datum
infer_agg_step(PG_FUNCTION_ARGS)
{
	Group *group =
		PG_ARGISNULL(STATE_ARGUMENT) ? NULL : (Group *) PG_GETARG_POINTER(STATE_ARGUMENT);

	if (has_argument(fcinfo, INPUT_ARGUMENT))
	{
		text *input = PG_GETARG_TEXT_PP(INPUT_ARGUMENT);

		if (group == NULL)
			group = start_group(fcinfo);
		reducer_add(group->reducer, (Slice){VARDATA_ANY(input), VARSIZE_ANY_EXHDR(input)});
	}
	fcinfo->isnull = group == NULL;
	PG_RETURN_POINTER(group);
}

Datum
infer_agg_final_prompt(PG_FUNCTION_ARGS)
{
	Group *group = (Group *) PG_GETARG_POINTER(STATE_ARGUMENT);
	char *prompt = reducer_last_prompt(group->reducer);

	if (prompt == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(prompt));
}

Datum
infer_agg_final(PG_FUNCTION_ARGS)
{
	Group *group = (Group *) PG_GETARG_POINTER(STATE_ARGUMENT);
	char *prompt = reducer_last_prompt(group->reducer);
	Arguments arguments = group->arguments;

	if (prompt == NULL)
		PG_RETURN_NULL();
	arguments.request.fields[WIRE_INPUT] = slice_of(prompt);
	return call_result(call_from_arguments(text_function, arguments), fcinfo);
}
