/*
 * wake.h
 *		Tells the launcher of new work once it is committed.
 */
#ifndef INFER_PG_JOBS_WAKE_H
#define INFER_PG_JOBS_WAKE_H

/* Work of this role in this database, or of any if it is InvalidOid. */
extern void wake_at_commit(Oid owner);

extern void wake_install_hooks(void);

#endif
