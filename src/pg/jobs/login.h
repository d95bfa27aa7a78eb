/*
 * login.h
 *		Gives a runner the identity and the settings that a role would have after logging in.
 */
#ifndef INFER_PG_JOBS_LOGIN_H
#define INFER_PG_JOBS_LOGIN_H

/* Connects as the bootstrap superuser, with the settings of no role and no database. */
extern void login_connect(Oid database);
/* Once, in a transaction.  The role need not have LOGIN. */
extern void login_as(Oid role);

#endif
