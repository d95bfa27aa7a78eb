/*
 * call_site.h
 *		What one expression that calls a model function keeps from row to row, in fn_extra.
 */
#ifndef INFER_PG_CALL_SITE_H
#define INFER_PG_CALL_SITE_H

#include "fmgr.h"

typedef struct TypedValue
{
	NullableDatum datum;
	Oid type;
	int32 typmod;
	bool polymorphic; /* only the type counts, and the datum is null */
} TypedValue;

/* Works out something that depends on nothing but the value and the catalogs.  May give NULL. */
typedef void *(*Prepare)(const TypedValue *value);

typedef struct Parameter
{
	const char *name;
	Oid type;						 /* as declared */
	const struct Argument *argument; /* for arguments.c */
	struct Prepared *prepared;		 /* for the latest value */
} Parameter;

typedef struct CallSite
{
	/* For rows.c, while a set is being returned. */
	MemoryContext set_context;
	void *set;
	Parameter parameters[FLEXIBLE_ARRAY_MEMBER];
} CallSite;

extern CallSite *call_site_create(Oid function, MemoryContext context);
extern CallSite *call_site(FmgrInfo *flinfo);

extern TypedValue typed_argument(FunctionCallInfo fcinfo, int position);

/*
 * What "prepare" makes of an argument, which is a varlena or polymorphic.  It runs again, and its
 * last result is freed, only when the value has changed or the catalogs may have.
 */
extern void *call_site_prepare(FunctionCallInfo fcinfo, int position, Prepare prepare);

#endif
