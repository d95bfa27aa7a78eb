/*
 * domain_checks.h
 *		Finds the checks of other roles' domains that a job is about to run.
 */
#ifndef INFER_PG_JOBS_DOMAIN_CHECKS_H
#define INFER_PG_JOBS_DOMAIN_CHECKS_H

#include "catalog/pg_proc.h"

/* For each function that the executor announces, while the process acts as a job's owner. */
extern void vet_domains_that_call(const FormData_pg_proc *function);

#endif
