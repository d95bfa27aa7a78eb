/*
 * expressions.h
 *		What an expression of a finished plan holds, and how the executor will evaluate it.
 */
#ifndef INFER_PG_EXPRESSIONS_H
#define INFER_PG_EXPRESSIONS_H

#include "nodes/plannodes.h"

/* The values of a parameterized plan's PARAM_EXEC parameters. */
typedef struct Binding
{
	List *ids;
	List *values;
} Binding;

extern bool has_model_call(const void *expr);
extern bool has_column(const void *expr);
extern bool evaluates_all_inputs(const Node *node);
/* Can it be evaluated an extra time without anyone noticing? */
extern bool is_repeatable(const void *expr);

/*
 * What a parameterized plan evaluates first on every run, in terms of the row that supplies the
 * parameters.  NULL if that depends on a table.
 */
extern Node *evaluated_per_run(Plan *plan, Binding *binding);
extern Node *bind_params(Node *node, Binding *binding);

extern Expr *make_null_test(Expr *arg, NullTestType type);

#endif
