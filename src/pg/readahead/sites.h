/*
 * sites.h
 *		Finds the model calls in an expression that can be started early, and when they are reached.
 */
#ifndef INFER_PG_SITES_H
#define INFER_PG_SITES_H

#include "nodes/plannodes.h"

/* A call that the executor is sure to make for a row when all its guards are true. */
typedef struct Site
{
	FuncExpr *call;
	List *guards;

	/* The same, with the call of each earlier site N replaced by column N + 1 of INNER_VAR. */
	List *args;
	List *conditions;
	Bitmapset *needs; /* those sites, and the ones that they need */
} Site;

/* A quick test, which spares other expressions the search. */
extern bool may_have_site(const void *expr);

/*
 * The sites of "quals", checked in order, and of "exprs", evaluated if those pass.  A site comes
 * after those that it needs.  Returns NIL if no site depends on the row.
 */
extern List *sites_find(PlannedStmt *statement, List *quals, Node *exprs);

/* The subqueries that run whenever "expr" does, have no site of their own, and may be moved. */
extern List *unguarded_subplans(PlannedStmt *statement, Node *expr);

#endif
