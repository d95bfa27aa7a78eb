/*
 * key.h
 *		A row's key as a text array that reads alike in any session, and after a restore.
 */
#ifndef INFER_PG_JOBS_KEY_H
#define INFER_PG_JOBS_KEY_H

#include "access/htup.h"
#include "utils/array.h"
#include "utils/relcache.h"

/* Key and column lists hold attribute numbers. */

/* The primary key or else a unique index on NOT NULL columns; NIL if there is neither. */
extern List *key_choose(Relation table);
/* Whether such an index still makes these columns a key. */
extern bool key_is_enforced(Relation table, const List *key);

/* Returns NULL if part of it is null. */
extern ArrayType *key_of_row(HeapTuple row, TupleDesc row_type, const List *key);
/* A domain gives its base type: a row that is there need not pass a check that came later. */
extern Oid *key_types(Relation table, const List *key);
extern Datum *key_values(ArrayType *text, const Oid *types, int count);

extern int64 key_hash(const ArrayType *key);
extern bool key_equal(const ArrayType *a, const ArrayType *b);

#endif
