/*
 * starter.c
 *		Evaluates a row's guards and arguments ahead of the query, and starts its jobs.
 *
 * Nothing here is the query's own call, which still runs in its place and finds the job by its
 * key.  So this raises no job's failure and counts nothing, and a mistake could waste a job but
 * not put an answer on another row.
 */
#include "postgres.h"

#include "access/transam.h"
#include "executor/executor.h"

#include "pg/call/arguments.h"
#include "pg/call/functions.h"
#include "pg/call/statement.h"
#include "pg/readahead/expressions.h"
#include "pg/readahead/harmless.h"
#include "pg/readahead/sites.h"
#include "pg/readahead/starter.h"

typedef struct SiteState
{
	const Site *site;
	const ModelFunction *function;
	ExprState *conditions;
	List *args; /* of ExprState */
	FmgrInfo flinfo;
	FunctionCallInfo fcinfo;
	bool harmless;
	bool proven;   /* it has built a call, so the arguments that never vary are sound */
	bool answered; /* its column of the answers is set for the current row */
} SiteState;

struct Starter
{
	Ring *ring;
	ExprContext *econtext; /* its scan tuple is the current row, and its inner tuple the answers */
	SiteState sites[FLEXIBLE_ARRAY_MEMBER];
};

static void
init_site(SiteState *state, const Site *site, PlanState *node)
{
	FuncExpr *call = site->call;
	int nargs = list_length(call->args);

	state->site = site;
	state->function = model_function_of(call->funcid);
	state->conditions = ExecInitQual(site->conditions, node);
	state->args = ExecInitExprList(site->args, node);
	fmgr_info(call->funcid, &state->flinfo);
	fmgr_info_set_expr((Node *) call, &state->flinfo);
	state->fcinfo = palloc0(SizeForFunctionCallInfo(nargs));
	InitFunctionCallInfoData(*state->fcinfo, &state->flinfo, nargs, call->inputcollid, NULL, NULL);
}

Starter *
starter_create(List *sites, PlanState *node, Ring *ring)
{
	Starter *starter = palloc0(offsetof(Starter, sites) + ring->nsites * sizeof(SiteState));
	ExprContext *econtext = CreateExprContext(node->state);
	int jit_flags = node->state->es_jit_flags;
	List *calls = NIL;

	/* Each site has its own copy of its guards, and compiling those cannot be cancelled. */
	node->state->es_jit_flags = 0;
	for (int i = 0; i < ring->nsites; i++)
	{
		init_site(&starter->sites[i], list_nth(sites, i), node);
		calls = lappend(calls, starter->sites[i].site->call);
	}
	node->state->es_jit_flags = jit_flags;
	econtext->ecxt_scantuple = ExecInitExtraTupleSlot(node->state, node->scandesc, &TTSOpsVirtual);
	econtext->ecxt_innertuple =
		ExecInitExtraTupleSlot(node->state, ExecTypeFromExprList(calls), &TTSOpsVirtual);
	ExecStoreAllNullTuple(econtext->ecxt_innertuple);
	starter->ring = ring;
	starter->econtext = econtext;
	return starter;
}

/* Making a value of a user's type may run that user's constraints. */
static bool
answers_are_harmless(const Starter *starter, const Bitmapset *needs)
{
	for (int i = -1; (i = bms_next_member(needs, i)) >= 0;)
		if (starter->sites[i].site->call->funcresulttype >= FirstNormalObjectId)
			return false;
	return true;
}

static bool
site_is_harmless(const Starter *starter, const Site *site)
{
	EState *estate = starter->econtext->ecxt_estate;
	Bitmapset *varying = NULL;
	ListCell *cell;

	foreach (cell, site->args)
	{
		if (!has_column(lfirst(cell)))
			continue;
		/* decide() evaluates no argument for a guess until the site is proven. */
		if (!expression_is_harmless(lfirst(cell), true, estate))
			return false;
		varying = bms_add_member(varying, foreach_current_index(cell));
	}
	return arguments_suit_any_row(site->call, varying) &&
		   expression_is_harmless(site->conditions, false, estate) &&
		   answers_are_harmless(starter, site->needs);
}

void
starter_allow_guesses(Starter *starter)
{
	for (int i = 0; i < starter->ring->nsites; i++)
		starter->sites[i].harmless = site_is_harmless(starter, starter->sites[i].site);
}

void
starter_rescan(Starter *starter)
{
	for (int i = 0; i < starter->ring->nsites; i++)
		starter->sites[i].harmless = starter->sites[i].proven = false;
}

static void
load_row(Starter *starter, const Row *row)
{
	ResetExprContext(starter->econtext);
	row_store(row, starter->econtext->ecxt_scantuple);
	for (int i = 0; i < starter->ring->nsites; i++)
		starter->sites[i].answered = false;
}

static Call *
build_call(SiteState *state, ExprContext *econtext)
{
	ListCell *cell;

	foreach (cell, state->args)
	{
		NullableDatum *arg = &state->fcinfo->args[foreach_current_index(cell)];

		arg->value = ExecEvalExpr(lfirst(cell), econtext, &arg->isnull);
	}
	return call_build(state->function, state->fcinfo);
}

/* Returns false if the query will fail at one of them. */
static bool
load_answers(Starter *starter, const Row *row, const Bitmapset *needs)
{
	TupleTableSlot *answers = starter->econtext->ecxt_innertuple;

	for (int i = -1; (i = bms_next_member(needs, i)) >= 0;)
	{
		SiteState *state = &starter->sites[i];
		const MemoEntry *entry = row->pins[i].entry;
		NullableDatum answer = {.isnull = true};
		const Call *call;

		if (state->answered)
			continue;
		call = entry != NULL ? build_call(state, starter->econtext) : NULL;
		if (call != NULL && !call_preview(call, entry->job, state->fcinfo, &answer))
			return false;
		answers->tts_values[i] = answer.value;
		answers->tts_isnull[i] = answer.isnull;
		state->answered = true;
	}
	return true;
}

static bool
can_decide(const Starter *starter, const Row *row, int site, bool sure)
{
	const SiteState *state = &starter->sites[site];

	if (row->pins[site].decided || !(sure || state->harmless) || !ring_takes_job(starter->ring))
		return false;
	/* The statement will fail before it comes to use more jobs than this. */
	if (wire_kind_runs_model(state->function->kind) &&
		starter->ring->nstarted >= statement_calls_left())
		return false;
	for (int i = -1; (i = bms_next_member(state->site->needs, i)) >= 0;)
		if (!row->pins[i].decided || pin_is_running(&row->pins[i]))
			return false;
	return true;
}

static void
decide(Starter *starter, Row *row, int site, bool sure)
{
	SiteState *state = &starter->sites[site];
	const Call *call = NULL;

	if (load_answers(starter, row, state->site->needs) &&
		ExecQual(state->conditions, starter->econtext))
	{
		if (!sure && !state->proven)
			return;
		call = build_call(state, starter->econtext);
		state->proven |= call != NULL;
	}
	ring_decide(starter->ring, row, site, call);
}

void
starter_advance(Starter *starter, Row *row, bool sure)
{
	MemoryContext caller = MemoryContextSwitchTo(starter->econtext->ecxt_per_tuple_memory);
	bool loaded = false;

	for (int site = 0; site < starter->ring->nsites; site++)
	{
		if (!can_decide(starter, row, site, sure))
			continue;
		if (!loaded)
			load_row(starter, row);
		loaded = true;
		decide(starter, row, site, sure);
	}
	MemoryContextSwitchTo(caller);
}
