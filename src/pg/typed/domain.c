/*
 * domain.c
 *		Tests a value against a domain's constraints without raising an error.
 *
 * PostgreSQL 15 has no soft errors, and no subtransactions in a parallel plan to catch hard ones.
 * So the constraints are evaluated here, where a false one is only a result.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/resowner.h"
#include "utils/typcache.h"

#include "pg/compat.h"
#include "pg/typed/domain.h"

struct Domain
{
	Oid type;
	DomainConstraintRef ref;
	ExprContext *econtext;
};

Domain *
domain_open(Oid type)
{
	Domain *domain = palloc0(sizeof(Domain));

	domain->type = type;
	domain->econtext = CreateStandaloneExprContext();
	InitDomainConstraintRef(type, &domain->ref, CurrentMemoryContext, true);
	return domain;
}

List *
domain_checks(const Domain *domain)
{
	List *checks = NIL;
	ListCell *cell;

	foreach (cell, domain->ref.constraints)
	{
		DomainConstraintState *constraint = lfirst(cell);

		if (constraint->constrainttype == DOM_CONSTRAINT_CHECK)
			checks = lappend(checks, constraint->check_expr);
	}
	return checks;
}

static bool
is_about_data(int sqlstate)
{
	int category = ERRCODE_TO_CATEGORY(sqlstate);

	return category == ERRCODE_DATA_EXCEPTION ||
		   category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION || category == ERRCODE_PLPGSQL_ERROR;
}

static bool
check_in_subtransaction(Domain *domain, DomainConstraintState *constraint)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	volatile bool passed = false;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		passed = ExecCheck(constraint->check_exprstate, domain->econtext);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		/* The functions in it may have been left half way. */
		MemoryContextSwitchTo(domain->ref.refctx);
		constraint->check_exprstate = ExecInitExpr(constraint->check_expr, NULL);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	if (error != NULL && !is_about_data(error->sqlerrcode))
		ReThrowError(error);
	return passed;
}

static bool
passes_check(Domain *domain, DomainConstraintState *constraint, NullableDatum value)
{
	ExprContext *econtext = domain->econtext;
	bool passed;

	econtext->domainValue_datum = value.value;
	econtext->domainValue_isNull = value.isnull;
	passed = subtransaction_allowed() ? check_in_subtransaction(domain, constraint)
									  : ExecCheck(constraint->check_exprstate, econtext);
	ReScanExprContext(econtext);
	return passed;
}

char *
domain_violation(Domain *domain, NullableDatum value)
{
	ListCell *cell;

	UpdateDomainConstraintRef(&domain->ref);
	foreach (cell, domain->ref.constraints)
	{
		DomainConstraintState *constraint = lfirst(cell);

		if (constraint->constrainttype == DOM_CONSTRAINT_NOTNULL)
		{
			if (value.isnull)
				return psprintf("Domain %s does not allow nulls.", format_type_be(domain->type));
		}
		else if (!passes_check(domain, constraint, value))
			return psprintf("It violates check constraint \"%s\" of domain %s.", constraint->name,
							format_type_be(domain->type));
	}
	return NULL;
}
