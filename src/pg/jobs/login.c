/*
 * login.c
 *		Gives a runner the identity and the settings that a role would have after logging in.
 *
 * Before PostgreSQL 17 a background worker cannot connect as a role that lacks LOGIN.  So it
 * connects as the bootstrap superuser, and must shed that role's settings: they can choose a
 * tenant's rows, or turn foreign keys off.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_db_role_setting.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "postmaster/bgworker.h"
#include "utils/backend_status.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "pg/jobs/login.h"

/* Whatever has been set for the role or the database. */
static const char *const fixed_settings[][2] = {
	{"search_path", "pg_catalog, pg_temp"},
	{"default_transaction_isolation", "read committed"},
	{"default_transaction_read_only", "off"},
	{"exit_on_error", "off"},
	/* Well under deadlock_timeout, so in a deadlock it is never the user who gives way. */
	{"lock_timeout", "20ms"},
	/* A row and its queue entry change together, so a lost commit is only done again. */
	{"synchronous_commit", "off"},
	{"jit", "off"},
	{"infer.max_calls_per_statement", "0"},
	/* Each row is a statement, and would get a statement's warnings. */
	{"log_min_messages", "error"},
};

void
login_connect(Oid database)
{
	Size size;
	char *server_settings;

	for (size_t i = 0; i < lengthof(fixed_settings); i++)
		SetConfigOption(fixed_settings[i][0], fixed_settings[i][1], PGC_SUSET, PGC_S_OVERRIDE);
	size = EstimateGUCStateSpace();
	server_settings = palloc(size);
	SerializeGUCState(size, server_settings);

	BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);

	/* As in a parallel worker, this also resets whatever the saved state does not name. */
	RestoreGUCState(server_settings);
	pfree(server_settings);
	SetConfigOption("client_encoding", GetDatabaseEncodingName(), PGC_BACKEND, PGC_S_OVERRIDE);
}

/* The sources rank them. */
static void
apply_stored_settings(Oid role)
{
	Relation stored = table_open(DbRoleSettingRelationId, AccessShareLock);
	Snapshot snapshot = GetActiveSnapshot();

	ApplySetting(snapshot, MyDatabaseId, role, stored, PGC_S_DATABASE_USER);
	ApplySetting(snapshot, InvalidOid, role, stored, PGC_S_USER);
	ApplySetting(snapshot, MyDatabaseId, InvalidOid, stored, PGC_S_DATABASE);
	ApplySetting(snapshot, InvalidOid, InvalidOid, stored, PGC_S_GLOBAL);
	table_close(stored, AccessShareLock);
}

/* In pg_stat_activity, which took the role at connection. */
static void
report_role(Oid role)
{
	volatile PgBackendStatus *entry = MyBEEntry;

	PGSTAT_BEGIN_WRITE_ACTIVITY(entry);
	entry->st_userid = role;
	PGSTAT_END_WRITE_ACTIVITY(entry);
}

void
login_as(Oid role)
{
	SetConfigOption("session_authorization", GetUserNameFromId(role, false), PGC_BACKEND,
					PGC_S_OVERRIDE);
	SetConfigOption("role", "none", PGC_BACKEND, PGC_S_OVERRIDE);
	apply_stored_settings(role);
	if (GetSessionUserId() != role || GetUserId() != role)
		elog(FATAL, "could not become role %u", role);
	report_role(role);
}
