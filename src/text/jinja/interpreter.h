/*
 * interpreter.h
 *		Running a parsed template.
 */
#ifndef INFER_JINJA_INTERPRETER_H
#define INFER_JINJA_INTERPRETER_H

#include "text/jinja/syntax.h"

/* The variables of a block, a macro's call or one turn of a loop. */
typedef struct Scope
{
	struct Scope *parent;
	struct Binding *bindings;
} Scope;

typedef struct Loop
{
	const Node *statement;
	Scope *outer;
	List source;
	size_t tested; /* how many of the source's items have met the loop's condition or failed it */
	List accepted;
	size_t index; /* in "accepted" */
} Loop;

/* scope.c.  A scope lies in the arena, since a macro may keep it.  NULL after a failure. */
extern Scope *scope_create(Context *cx, Scope *parent);
/* Forgets the variables, and keeps their memory for others. */
extern void scope_clear(Context *cx, Scope *scope);
extern void scope_set(Context *cx, Scope *scope, Slice name, Value value);
extern Value scope_get(Context *cx, const Scope *scope, Slice name);

/* evaluate.c */
extern Value jinja_evaluate(Context *cx, Scope *scope, const Node *node);

/* call.c: for a NODE_CALL, a NODE_FILTER or a NODE_TEST */
extern Value jinja_evaluate_call(Context *cx, Scope *scope, const Node *node);

/* execute.c: runs statements in a scope of their own, and returns what they print */
extern Text jinja_capture(Context *cx, Scope *parent, const Node *body);
extern Value loop_attribute(Context *cx, Loop *loop, Slice name);

#endif
