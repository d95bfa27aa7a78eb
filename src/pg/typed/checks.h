/*
 * checks.h
 *		Turns the common forms of a domain's CHECK into limits that a grammar can enforce.
 */
#ifndef INFER_PG_CHECKS_H
#define INFER_PG_CHECKS_H

#include "pg/typed/shape.h"

/* Passes over any expression that it does not know. */
extern void narrow_by_checks(Shape *shape, List *checks);

#endif
