/*
 * effects.c
 *		Whether a query could tell that some of its work was done in another order.
 *
 * Reading ahead runs the plan below a node for later rows before the plan above it has had the
 * earlier ones.  Scans and STABLE functions keep to the statement's snapshot and cannot tell, but a
 * volatile function sees every write so far.  So each side's effects are gathered, and compared.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "pg/call/functions.h"
#include "pg/call/statement.h"
#include "pg/readahead/effects.h"
#include "pg/readahead/plans.h"

enum
{
	RUNS_FUNCTION = 1 << 0, /* a volatile one, which may do anything */
	RUNS_TRIGGER = 1 << 1,
	WRITES = 1 << 2,
	LOCKS_ROWS = 1 << 3, /* and skips those that the statement has changed */
	USES_SEQUENCE = 1 << 4,
	DRAWS_RANDOM = 1 << 5,
	READS_SETTING = 1 << 6,
	CHANGES_SETTING = 1 << 7
};

typedef struct Effects
{
	const PlannedStmt *statement;
	EState *estate; /* NULL during planning */
	int kinds;
	List *relations;		  /* the OIDs of the tables written and the sequences used */
	Bitmapset *subqueries[2]; /* already added, by "under_way": a CTE has many scans */
} Effects;

static void add_plan(Effects *effects, const Plan *plan, bool under_way);

/* By name, since some belong to extensions or to later servers.  Only a superuser can write C. */
static int
effect_of_volatile_function(const FormData_pg_proc *function)
{
	static const struct
	{
		const char *name;
		int kinds;
	} known[] = {
		{"clock_timestamp", 0},
		{"timeofday", 0},
		{"pg_sleep", 0},
		{"gen_random_uuid", 0},
		{"gen_random_bytes", 0},
		{"uuid_generate_v4", 0},
		{"uuidv4", 0},
		{"uuidv7", 0},
		{"infer_stream_rows", 0},
		{"random", DRAWS_RANDOM},
		{"random_normal", DRAWS_RANDOM},
		{"setseed", DRAWS_RANDOM},
		{"set_config", CHANGES_SETTING},
	};

	if (function->prolang == INTERNALlanguageId || function->prolang == ClanguageId)
		for (size_t i = 0; i < lengthof(known); i++)
			if (strcmp(NameStr(function->proname), known[i].name) == 0)
				return known[i].kinds;
	return RUNS_FUNCTION;
}

static bool
may_read_setting(Oid function)
{
	return function == F_CURRENT_SETTING_TEXT || function == F_CURRENT_SETTING_TEXT_BOOL ||
		   (function >= FirstNormalObjectId && model_function_of(function) == NULL);
}

static bool
add_function(Oid function, void *effects)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	const FormData_pg_proc *form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for function %u", function);
	form = (Form_pg_proc) GETSTRUCT(tuple);
	if (form->provolatile == PROVOLATILE_VOLATILE)
		((Effects *) effects)->kinds |= effect_of_volatile_function(form);
	else if (form->provolatile == PROVOLATILE_STABLE && may_read_setting(function))
		((Effects *) effects)->kinds |= READS_SETTING;
	ReleaseSysCache(tuple);
	return false;
}

static void
add_relation(Effects *effects, int kind, Oid relation)
{
	effects->kinds |= kind;
	effects->relations = lappend_oid(effects->relations, relation);
}

/* The sequence that the node uses, if it is a fixed one. */
static Oid
sequence_of(const Node *node)
{
	const FuncExpr *call = (const FuncExpr *) node;
	const Const *sequence;

	if (IsA(node, NextValueExpr))
		return ((const NextValueExpr *) node)->seqid;
	if (!IsA(node, FuncExpr) || (call->funcid != F_NEXTVAL && call->funcid != F_CURRVAL))
		return InvalidOid;
	sequence = linitial(call->args);
	return IsA(sequence, Const) ? DatumGetObjectId(sequence->constvalue) : InvalidOid;
}

static void
add_subquery(Effects *effects, int plan_id, bool under_way)
{
	Bitmapset **added = &effects->subqueries[under_way];

	if (bms_is_member(plan_id, *added))
		return;
	*added = bms_add_member(*added, plan_id);
	add_plan(effects, list_nth(effects->statement->subplans, plan_id - 1), under_way);
}

/* It may stand for a subquery that has not run yet. */
static void
add_param(Effects *effects, const Param *param)
{
	const SubPlanState *pending;

	if (effects->estate == NULL || param->paramkind != PARAM_EXEC)
		return;
	pending = effects->estate->es_param_exec_vals[param->paramid].execPlan;
	if (pending != NULL)
		add_subquery(effects, pending->subplan->plan_id, false);
}

static bool
add_expression(Node *node, Effects *effects)
{
	if (node == NULL)
		return false;
	if (OidIsValid(sequence_of(node)))
		add_relation(effects, USES_SEQUENCE, sequence_of(node));
	else if (IsA(node, SubPlan))
		add_subquery(effects, ((SubPlan *) node)->plan_id, false);
	else if (IsA(node, Param))
		add_param(effects, (Param *) node);
	else
		check_functions_in_node(node, add_function, effects);
	return expression_tree_walker(node, add_expression, effects);
}

/* AFTER triggers wait for the statement's end.  A partition is not known until a row goes there. */
static bool
may_run_triggers(Relation table)
{
	const TriggerDesc *triggers = table->trigdesc;

	return table->rd_rel->relkind != RELKIND_RELATION ||
		   (triggers != NULL &&
			(triggers->trig_insert_before_row || triggers->trig_update_before_row ||
			 triggers->trig_delete_before_row));
}

static void
add_writes(Effects *effects, const ModifyTable *write)
{
	ListCell *cell;

	foreach (cell, write->resultRelations)
	{
		Oid id = rt_fetch(lfirst_int(cell), effects->statement->rtable)->relid;
		Relation table = RelationIdGetRelation(id);

		add_relation(effects, WRITES, id);
		if (table == NULL)
			continue;
		if (may_run_triggers(table))
			effects->kinds |= RUNS_TRIGGER;
		RelationClose(table);
	}
}

/* Without regard to its inputs. */
static void
add_node(Effects *effects, const Plan *plan)
{
	add_expression((Node *) plan_expressions(plan), effects);
	if (IsA(plan, ModifyTable))
		add_writes(effects, (const ModifyTable *) plan);
	else if (IsA(plan, LockRows))
		effects->kinds |= LOCKS_ROWS;
}

static bool
starts_with_parent(const Plan *parent, const Plan *input)
{
	if (IsA(parent, HashJoin))
		return true;
	return input == outerPlan(parent) || IsA(parent, SubqueryScan) || IsA(parent, MergeAppend);
}

/* What a plan that is "under_way" does before its first row is left out. */
static void
add_plan(Effects *effects, const Plan *plan, bool under_way)
{
	List *inputs = under_way && plan_is_blocking(plan) ? NIL : plan_inputs(plan);
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	add_node(effects, plan);
	if (IsA(plan, FunctionScan) && !under_way)
		add_expression((Node *) ((const FunctionScan *) plan)->functions, effects);
	else if (IsA(plan, CteScan))
		add_subquery(effects, ((const CteScan *) plan)->ctePlanId, under_way);
	foreach (cell, inputs)
		add_plan(effects, lfirst(cell), under_way && starts_with_parent(plan, lfirst(cell)));
	/* Without an executor, add_param() cannot find these. */
	if (effects->estate == NULL)
		add_expression((Node *) plan->initPlan, effects);
}

/* Adds what runs between one row of the node and the next, apart from the node itself. */
static void
add_readers(Effects *effects, const Demand *demand)
{
	const RunningQuery *running = statement_running_query(effects->estate);
	ListCell *reader_cell;
	ListCell *cell;

	check_stack_depth();
	if (running != NULL && running->query->planstate == demand->node &&
		running->query->dest->mydest == DestIntoRel)
		effects->kinds |= WRITES;
	if (demand->is_cut_off)
		effects->kinds |= CHANGES_SETTING; /* which meets everything */
	foreach (reader_cell, demand->readers)
	{
		const Demand *reader = lfirst(reader_cell);
		const Plan *plan = reader->node->plan;
		List *inputs = IsA(plan, Append) ? NIL : plan_inputs(plan); /* it reads one at a time */

		add_node(effects, plan);
		foreach (cell, inputs)
			if (lfirst(cell) != demand->node->plan)
				add_plan(effects, lfirst(cell), false);
		if (!plan_is_blocking(plan))
			add_readers(effects, reader);
	}
}

/* Could the unknown code on one side notice, or be noticed by, the other side? */
static bool
code_meets(int side, int other)
{
	int shared = RUNS_FUNCTION | RUNS_TRIGGER | WRITES | USES_SEQUENCE;

	return ((side & RUNS_FUNCTION) != 0 && (other & (shared | LOCKS_ROWS)) != 0) ||
		   ((side & RUNS_TRIGGER) != 0 && (other & shared) != 0);
}

static bool
effects_meet(const Effects *below, const Effects *above)
{
	ListCell *cell;

	foreach (cell, below->relations)
		if (list_member_oid(above->relations, lfirst_oid(cell)))
			return true;
	return code_meets(below->kinds, above->kinds) || code_meets(above->kinds, below->kinds) ||
		   (below->kinds & above->kinds & DRAWS_RANDOM) != 0 ||
		   ((below->kinds | above->kinds) & CHANGES_SETTING) != 0 ||
		   ((below->kinds & RUNS_FUNCTION) != 0 && (above->kinds & READS_SETTING) != 0);
}

bool
must_keep_in_step(const Demand *demand)
{
	const PlanState *node = demand->node;
	Effects below = {node->state->es_plannedstmt, node->state};
	Effects above = below;

	add_plan(&below, outerPlan(node->plan), true);
	if (below.kinds == 0)
		return false;
	add_node(&above, node->plan);
	add_readers(&above, demand);
	return effects_meet(&below, &above);
}

static bool
add_subqueries(Node *node, Effects *effects)
{
	if (node != NULL && IsA(node, SubPlan))
		return add_expression(node, effects);
	return expression_tree_walker(node, add_subqueries, effects);
}

bool
has_volatile_subquery(const PlannedStmt *statement, const void *expr)
{
	Effects effects = {statement};

	add_subqueries((Node *) expr, &effects);
	return (effects.kinds & ~READS_SETTING) != 0;
}

bool
changes_setting(const PlannedStmt *statement, const void *expr)
{
	Effects effects = {statement};

	add_expression((Node *) expr, &effects);
	return (effects.kinds & CHANGES_SETTING) != 0;
}
