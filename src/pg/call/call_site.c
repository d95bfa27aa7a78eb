/*
 * call_site.c
 *		What one expression that calls a model function keeps from row to row, in fn_extra.
 *
 * Values are compared, because an argument that is constant to the planner need not be: PL/pgSQL
 * keeps an expression through a whole transaction, while its variables and the types change.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "pg/call/call_site.h"
#include "pg/call/statement.h"

typedef struct Prepared
{
	MemoryContext context; /* holds all of this */
	uint64 epoch;
	NullableDatum source;
	void *result;
} Prepared;

CallSite *
call_site_create(Oid function, MemoryContext context)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	CallSite *site;
	Oid *types;
	char **names;
	char *modes;
	int count;
	int position = 0;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	count = get_func_arg_info(tuple, &types, &names, &modes);
	ReleaseSysCache(tuple);

	site = MemoryContextAllocZero(context, sizeof(CallSite) + count * sizeof(Parameter));
	for (int i = 0; i < count; i++)
		if (modes == NULL || modes[i] == PROARGMODE_IN)
			site->parameters[position++] =
				(Parameter){MemoryContextStrdup(context, names != NULL ? names[i] : ""), types[i]};
	return site;
}

CallSite *
call_site(FmgrInfo *flinfo)
{
	if (flinfo->fn_extra == NULL)
		flinfo->fn_extra = call_site_create(flinfo->fn_oid, flinfo->fn_mcxt);
	return flinfo->fn_extra;
}

TypedValue
typed_argument(FunctionCallInfo fcinfo, int position)
{
	Oid declared = call_site(fcinfo->flinfo)->parameters[position].type;
	const Node *call = fcinfo->flinfo->fn_expr;
	const Node *argument;

	if (!IsPolymorphicType(declared))
		return (TypedValue){fcinfo->args[position], declared, -1};
	if (call == NULL || !IsA(call, FuncExpr))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("could not determine the type of argument %d", position + 1)));
	argument = list_nth(((const FuncExpr *) call)->args, position);
	return (TypedValue){{.isnull = true}, exprType(argument), exprTypmod(argument), true};
}

static bool
is_current(const Prepared *prepared, NullableDatum source)
{
	return prepared != NULL && prepared->epoch == statement_catalog_epoch() &&
		   prepared->source.isnull == source.isnull &&
		   (source.isnull || datumIsEqual(prepared->source.value, source.value, false, -1));
}

static Prepared *
prepare_value(TypedValue value, Prepare prepare, MemoryContext parent)
{
	/* Until it is whole, an error must take it along with the caller's memory. */
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "infer argument", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Prepared *prepared = palloc(sizeof(Prepared));

	if (!value.datum.isnull)
		value.datum.value = datumCopy(value.datum.value, false, -1);
	prepared->context = context;
	prepared->source = value.datum;
	prepared->result = prepare(&value);
	prepared->epoch = statement_catalog_epoch();
	MemoryContextSwitchTo(caller);
	MemoryContextSetParent(context, parent);
	return prepared;
}

void *
call_site_prepare(FunctionCallInfo fcinfo, int position, Prepare prepare)
{
	Parameter *parameter = &call_site(fcinfo->flinfo)->parameters[position];
	TypedValue value = typed_argument(fcinfo, position);
	Prepared *old = parameter->prepared;

	if (!value.datum.isnull)
		value.datum.value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value.datum.value));
	if (is_current(old, value.datum))
		return old->result;
	parameter->prepared = prepare_value(value, prepare, fcinfo->flinfo->fn_mcxt);
	if (old != NULL)
		MemoryContextDelete(old->context);
	return parameter->prepared->result;
}
