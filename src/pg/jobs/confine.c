/*
 * confine.c
 *		Ends the settings that another role's function makes in a job, as that function returns.
 *
 * A SET outlives a SECURITY DEFINER function, and could choose the search_path for the owner's
 * code.  The hook at the function's end is too late to undo it: a SET clause has by then committed
 * all that was set within it.  So the call itself is wrapped.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "pg/jobs/confine.h"
#include "pg/jobs/trust.h"

/* After an error, it is the abort that restores the settings, and our caller its FmgrInfo. */
static Datum
call_confined(FunctionCallInfo fcinfo)
{
	FmgrInfo *wrapper = fcinfo->flinfo;
	int level = NewGUCNestLevel();
	Datum result;

	fcinfo->flinfo = wrapper->fn_extra;
	result = FunctionCallInvoke(fcinfo);
	fcinfo->flinfo = wrapper;
	/* A session may keep the wrapper after the job's work is done. */
	AtEOXact_GUC(!trust_is_guarding(), level);
	return result;
}

void
confine_settings(FmgrInfo *function)
{
	FmgrInfo *wrapped;

	if (function->fn_addr == call_confined)
		return;
	wrapped = MemoryContextAlloc(function->fn_mcxt, sizeof *wrapped);
	*wrapped = *function;
	function->fn_addr = call_confined;
	function->fn_extra = wrapped;
}
