/*
 * cycles.c
 *		Refuses a job that would feed or overwrite the others on its table for ever.
 *
 * Only a job's own table is watched, so a cycle cannot leave it.  But a partition's rows are its
 * parent's too, and their columns have other numbers, so columns are compared by name.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "utils/lsyscache.h"

#include "pg/jobs/check.h"

/* A job's columns, as lists of String. */
typedef struct Flow
{
	const JobDef *job;
	List *reads;
	List *writes;
	bool visited;
} Flow;

static Flow *
flow_of(const JobTable *table, const Bitmapset *watched)
{
	Bitmapset *reads = with_base_columns(table->relation, watched);
	Flow *flow = palloc0(sizeof(Flow));
	ListCell *cell;

	flow->job = table->job;
	for (int column = -1; (column = bms_next_member(reads, column)) >= 0;)
		flow->reads =
			lappend(flow->reads, makeString(pstrdup(column_name(table->relation, column))));
	foreach (cell, table->targets)
		flow->writes = lappend(flow->writes,
							   makeString(pstrdup(column_name(table->relation, lfirst_int(cell)))));
	return flow;
}

static bool
is_within(Oid partition, Oid table)
{
	return partition == table || list_member_oid(get_partition_ancestors(partition), table);
}

/* The other jobs that can reach this job's rows. */
static List *
neighbours_of(const JobDef *job)
{
	List *flows = NIL;
	ListCell *cell;

	foreach (cell, jobdef_all())
	{
		JobTable other = {lfirst(cell)};
		Oid oid = other.job->relation;

		if (other.job->id == job->id ||
			!(is_within(oid, job->relation) || is_within(job->relation, oid)))
			continue;
		other.relation = table_open(oid, AccessShareLock);
		if (triggers_read(&other))
			flows = lappend(flows, flow_of(&other, triggers_watched(&other)));
		table_close(other.relation, AccessShareLock);
	}
	return flows;
}

/* Returns NULL if they have none. */
static const char *
common_column(const List *a, const List *b)
{
	List *common = list_intersection(a, b);

	return common != NIL ? strVal(linitial(common)) : NULL;
}

/* Returns the names of the jobs through which "from" feeds "to", or NULL. */
static char *
find_path(const Flow *from, const Flow *to, const List *flows)
{
	ListCell *cell;

	foreach (cell, flows)
	{
		Flow *next = lfirst(cell);
		char *rest;

		if (next->visited || common_column(from->writes, next->reads) == NULL)
			continue;
		next->visited = true;
		if (common_column(next->writes, to->reads) != NULL)
			return psprintf("\"%s\"", next->job->name);
		if ((rest = find_path(next, to, flows)) != NULL)
			return psprintf("\"%s\", which feeds %s", next->job->name, rest);
	}
	return NULL;
}

static void
check_rival(const Flow *flow, const Flow *other)
{
	const char *column = common_column(flow->writes, other->writes);

	if (column != NULL && (flow->job->condition == NULL || other->job->condition == NULL))
		ereport(ERROR,
				(errcode(ERRCODE_DUPLICATE_OBJECT),
				 errmsg("column \"%s\" is already filled by job \"%s\"", column, other->job->name),
				 errhint("Jobs may share a column if each has a condition.")));
}

void
check_other_jobs(const JobTable *table, const Bitmapset *watched)
{
	const Flow *flow = flow_of(table, watched);
	List *others = neighbours_of(table->job);
	const char *path;
	ListCell *cell;

	foreach (cell, others)
		check_rival(flow, lfirst(cell));
	if ((path = find_path(flow, flow, others)) != NULL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_RECURSION),
						errmsg("job \"%s\" would be part of a cycle", table->job->name),
						errdetail("It feeds %s, which feeds it.", path)));
}
