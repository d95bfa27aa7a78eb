/*
 * compat.h
 *		What differs among PostgreSQL 15 to 18.
 */
#ifndef INFER_PG_COMPAT_H
#define INFER_PG_COMPAT_H

#include "storage/latch.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#define can_set_role(member, role) member_can_set_role(member, role)
#define may_execute(function) \
	(object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK)
#define IndexUpdates TU_UpdateIndexes
#define ALL_INDEXES TU_All
#define insert_index_tuples(indexes, row, state, updates) \
	ExecInsertIndexTuples(indexes, row, state, false, false, NULL, NIL, (updates) == TU_Summarizing)
#else
#define IndexUpdates bool
#define ALL_INDEXES true
#define insert_index_tuples(indexes, row, state, updates) \
	ExecInsertIndexTuples(indexes, row, state, false, false, NULL, NIL)
#define can_set_role(member, role) is_member_of_role(member, role)
#define may_execute(function) (pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK)
#endif

#if PG_VERSION_NUM >= 170000
#define MY_PROC_NUMBER MyProcNumber
#define create_wait_set(size) CreateWaitEventSet(NULL, size)
#define named_wait_event(name) WaitEventExtensionNew(name)
#define json_lexer(json) makeJsonLexContext(NULL, json, true)
#define subtransaction_allowed() true
#define holds_lock(tag, mode) LockHeldByMe(tag, mode, false)
#else
#define MY_PROC_NUMBER (MyProc->pgprocno)
#define create_wait_set(size) CreateWaitEventSet(TopMemoryContext, size)
#define named_wait_event(name) PG_WAIT_EXTENSION
#define json_lexer(json) makeJsonLexContext(json, true)
#define subtransaction_allowed() (!IsInParallelMode())
#define holds_lock(tag, mode) LockHeldByMe(tag, mode)
#endif

#if PG_VERSION_NUM >= 180000
#define EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count
#define EXECUTOR_RUN_ARGUMENTS query, direction, count
/* From here on NOT NULL can be NOT VALID. */
#define is_never_null(row_type, index) \
	(TupleDescCompactAttr(row_type, index)->attnullability == ATTNULLABLE_VALID)
#else
#define EXECUTOR_RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 count, bool once
#define EXECUTOR_RUN_ARGUMENTS query, direction, count, once
#define is_never_null(row_type, index) (TupleDescAttr(row_type, index)->attnotnull)
#endif

#if PG_VERSION_NUM < 170000
#define AmBackgroundWorkerProcess() IsBackgroundWorker
#endif

#endif
