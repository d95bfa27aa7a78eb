/*
 * moves.h
 *		The three ways to put a ReadAhead node into a finished plan.
 *
 * Each returns the plan that takes the place of the one given: the same one if there is no site.
 */
#ifndef INFER_PG_MOVES_H
#define INFER_PG_MOVES_H

#include "nodes/plannodes.h"

typedef struct Rewrite
{
	PlannedStmt *statement;
	int added; /* plan nodes */
} Rewrite;

/* Moves a node's target list, and its quals from the first site on, into nodes above it. */
extern Plan *lift(Rewrite *rewrite, Plan *plan, bool may_stop_early);

/* Computes "columns", the outer child's own and then more, below "owner". */
extern Plan *push_down(Rewrite *rewrite, Plan *owner, List *columns);

/* Starts the jobs of "exprs", which stay in "owner" and refer to its outer child. */
extern Plan *feed(Rewrite *rewrite, Plan *owner, Node *exprs);

/* Makes "plan" pass on the rows of "child", and rescan when a parameter of "owner" changes. */
extern Plan *put_above(Rewrite *rewrite, Plan *plan, Plan *child, const Plan *owner);

/* A target list that passes on each column of "child". */
extern List *same_columns(const Plan *child, int varno);

/* A Var for "expr" in a target list, which gains a column if it must. */
extern Expr *column_for(List **columns, int varno, Expr *expr);

/* CASE WHEN condition THEN expr END, or just "expr" for a NULL condition. */
extern Expr *only_when(Expr *condition, Expr *expr);

#endif
