/*
 * infallible.h
 *		The functions that have no side effect, and that no value of a row can make fail.
 */
#ifndef INFER_PG_INFALLIBLE_H
#define INFER_PG_INFALLIBLE_H

#include "nodes/primnodes.h"

/* Whatever its arguments are. */
extern bool function_is_infallible(Oid function);

/* Given the types of these arguments, and the values of those that are constants. */
extern bool call_is_infallible(Oid function, const List *args, Oid collation);

/* Is its conversion to text? */
extern bool has_infallible_output(Node *value);

#endif
