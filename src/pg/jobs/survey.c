/*
 * survey.c
 *		Finds which roles have work in this database, and tells the launcher.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "pg/background.h"
#include "pg/compat.h"
#include "pg/jobs/board.h"
#include "pg/jobs/fill.h"
#include "pg/jobs/requests.h"
#include "pg/jobs/survey.h"

#define CROWDED_WAIT_MS 10

/* A notice that is lost causes a sweep, and so this survey again. */
static void
announce(Oid owner, TimestampTz due)
{
	TimestampTz now = GetCurrentTimestamp();

	while (board_is_crowded())
		background_sleep_until(TimestampTzPlusMilliseconds(GetCurrentTimestamp(), CROWDED_WAIT_MS),
							   named_wait_event("InferRunnerMain"));
	board_post((Beat){MyDatabaseId, owner}, Max(due, now));
}

void
survey_database(void *unused)
{
	ListCell *cell;

	jobdef_delete_orphans();
	foreach (cell, jobdef_all())
	{
		const JobDef *job = lfirst(cell);

		if (SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(job->owner)))
			announce(job->owner, fill_due_at(job));
	}
	foreach (cell, requests_owners())
		announce(lfirst_oid(cell), DT_NOBEGIN);
}
