/*
 * domain.h
 *		Tests a value against a domain's constraints without raising an error.
 */
#ifndef INFER_PG_DOMAIN_H
#define INFER_PG_DOMAIN_H

#include "nodes/pg_list.h"

typedef struct Domain Domain;

/* Lives as long as the current memory context. */
extern Domain *domain_open(Oid type);

/* The expression of each CHECK, those of the domains beneath it included. */
extern List *domain_checks(const Domain *domain);

/*
 * Returns NULL if the value passes, or else a sentence that says what it violates.  A CHECK that
 * raises an error about its data counts as violated, wherever PostgreSQL allows a subtransaction.
 */
extern char *domain_violation(Domain *domain, NullableDatum value);

#endif
