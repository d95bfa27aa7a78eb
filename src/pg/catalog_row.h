/*
 * catalog_row.h
 *		The fixed part of a row of one of PostgreSQL's catalogs.
 */
#ifndef INFER_PG_CATALOG_ROW_H
#define INFER_PG_CATALOG_ROW_H

#include "access/htup_details.h"
#include "utils/syscache.h"

/* A copy, or NULL if the object is gone. */
static inline void *
catalog_row(int cache, Oid object)
{
	HeapTuple tuple = SearchSysCacheCopy1(cache, ObjectIdGetDatum(object));

	return HeapTupleIsValid(tuple) ? GETSTRUCT(tuple) : NULL;
}

#endif
