/*
 * domain_checks.c
 *		Finds the checks of other roles' domains that a job is about to run.
 *
 * They also run in input functions, the parser and PL/pgSQL, and no hook tells of it.  But first
 * they are loaded into this process, and then each of their functions is announced.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "pg/catalog_row.h"
#include "pg/jobs/domain_checks.h"
#include "pg/jobs/trust.h"

static bool
is_function(Oid function, void *wanted)
{
	return function == *(Oid *) wanted;
}

static bool
calls_function(Node *node, void *function)
{
	return node != NULL && (check_functions_in_node(node, is_function, function) ||
							expression_tree_walker(node, calls_function, function));
}

/* A domain's checks are also loaded with those of any domain over it. */
static bool
has_loaded_checks(Oid domain)
{
	Relation dependencies = table_open(DependRelationId, AccessShareLock);
	bool loaded = lookup_type_cache(domain, 0)->domainData != NULL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	check_stack_depth();
	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(TypeRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(domain));
	scan = systable_beginscan(dependencies, DependReferenceIndexId, true, NULL, 2, keys);
	while (!loaded && HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		const FormData_pg_depend *user = (Form_pg_depend) GETSTRUCT(tuple);
		const FormData_pg_type *type =
			user->classid == TypeRelationId ? catalog_row(TYPEOID, user->objid) : NULL;

		loaded = type != NULL && type->typbasetype == domain && has_loaded_checks(type->oid);
	}
	systable_endscan(scan);
	table_close(dependencies, AccessShareLock);
	return loaded;
}

static void
vet_domain_check(HeapTuple constraint, TupleDesc row_type, Oid function)
{
	const FormData_pg_type *domain =
		catalog_row(TYPEOID, ((Form_pg_constraint) GETSTRUCT(constraint))->contypid);
	bool is_null;
	Datum check = heap_getattr(constraint, Anum_pg_constraint_conbin, row_type, &is_null);

	if (domain != NULL && !is_null && !trust_includes(domain->typowner) &&
		has_loaded_checks(domain->oid) &&
		calls_function(stringToNode(TextDatumGetCString(check)), &function))
		trust_require_owner(domain->typowner, "domain", &domain->typname,
							", whose check is not immutable");
}

static void
vet_all_checks(Oid function)
{
	Relation constraints = table_open(ConstraintRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_constraint_contypid, BTGreaterEqualStrategyNumber, F_OIDGE,
				ObjectIdGetDatum(FirstNormalObjectId));
	scan = systable_beginscan(constraints, ConstraintTypidIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		vet_domain_check(tuple, RelationGetDescr(constraints), function);
	systable_endscan(scan);
	table_close(constraints, AccessShareLock);
}

/* As in CHECK (VALUE <= now()), which is common and can reach nothing of the owner's. */
static bool
only_tells_time(const FormData_pg_proc *function)
{
	Oid type = function->pronargs > 0 ? function->proargtypes.values[0] : function->prorettype;

	return function->oid < FirstGenbkiObjectId && function->provolatile == PROVOLATILE_STABLE &&
		   TypeCategory(type) == TYPCATEGORY_DATETIME;
}

void
vet_domains_that_call(const FormData_pg_proc *function)
{
	if (function->provolatile != PROVOLATILE_IMMUTABLE && !only_tells_time(function))
		vet_all_checks(function->oid);
}
