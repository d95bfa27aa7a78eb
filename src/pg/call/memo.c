/*
 * memo.c
 *		This backend's jobs by key, so that equal calls share one.
 *
 * The key is the whole request as the engine gets it, with the model's file and options.  Defaults
 * from settings, the database and the role are therefore in it, and so will any later option be.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/call/memo.h"
#include "pg/report.h"

typedef struct Bucket
{
	Slice key; /* the job's own copy */
	MemoEntry *entry;
	uint32 hash;
	char status;
} Bucket;

static uint32
hash_key(Slice key)
{
	return hash_bytes((const unsigned char *) key.data, (int) key.len);
}

#define SH_PREFIX table
#define SH_ELEMENT_TYPE Bucket
#define SH_KEY_TYPE Slice
#define SH_KEY key
#define SH_HASH_KEY(table, key) hash_key(key)
#define SH_EQUAL(table, a, b) slice_equal(a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, bucket) (bucket)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

#define FIRST_TABLE_SIZE 16
#define MAX_COPIES 2000 /* more than the columns of a row; dynamic SQL never comes again */

static struct
{
	MemoryContext context; /* NULL, like the table, until a statement makes a call */
	table_hash *table;
	int entries;
	dlist_head idle; /* oldest first */
	size_t idle_bytes;
	uint64 statement;
} memo = {.idle = DLIST_STATIC_INIT(memo.idle)};

static void
open_memo(void)
{
	if (memo.context == NULL)
		memo.context = AllocSetContextCreate(TopMemoryContext, "infer memo", ALLOCSET_SMALL_SIZES);
	if (memo.table == NULL)
		memo.table = table_create(memo.context, FIRST_TABLE_SIZE, NULL);
}

/* NULL if a retry has taken its place. */
static Bucket *
bucket_of(const MemoEntry *entry)
{
	Bucket *bucket = table_lookup_hash(memo.table, entry->job->spec.key, entry->hash);

	return bucket != NULL && bucket->entry == entry ? bucket : NULL;
}

static void
discard(MemoEntry *entry)
{
	Bucket *bucket = bucket_of(entry);

	if (bucket != NULL)
		table_delete_item(memo.table, bucket);
	job_release(entry->job);
	list_free(entry->users);
	pfree(entry);
	memo.entries--;
}

static void
leave_idle_list(MemoEntry *entry)
{
	dlist_delete(&entry->idle_node);
	memo.idle_bytes -= entry->idle_bytes;
}

static void
make_room(size_t limit)
{
	while (memo.idle_bytes > limit)
	{
		MemoEntry *oldest = dlist_head_element(MemoEntry, idle_node, &memo.idle);

		leave_idle_list(oldest);
		discard(oldest);
	}
}

/* A failure that is not the row's own, such as a lost engine, may not happen again. */
static bool
is_worth_retrying(const Job *job)
{
	return job->state == JOB_FAILED && !error_is_of_row(job->error);
}

static MemoEntry *
start_entry(const Call *call, uint32 hash)
{
	/* Until it is in the table, an error must take the job along with the caller's memory. */
	Job *job = call_submit(call, CurrentMemoryContext);
	MemoEntry *entry = MemoryContextAllocZero(memo.context, sizeof(MemoEntry));
	bool found;
	Bucket *bucket = table_insert_hash(memo.table, job->spec.key, hash, &found);

	MemoryContextSetParent(job->context, memo.context);
	bucket->key = job->spec.key;
	bucket->entry = entry;
	entry->job = job;
	entry->hash = hash;
	memo.entries++;
	return entry;
}

static void
forget_users(MemoEntry *entry)
{
	list_free(entry->users);
	entry->users = NIL;
	entry->warned = (Warned){0};
}

MemoEntry *
memo_pin(const Call *call, bool *started)
{
	uint32 hash = hash_key(call->spec.key);
	MemoEntry *entry;
	Bucket *bucket;
	bool is_new;

	open_memo();
	bucket = table_lookup_hash(memo.table, call->spec.key, hash);
	is_new =
		bucket == NULL || (bucket->entry->users != NIL && is_worth_retrying(bucket->entry->job));
	entry = is_new ? start_entry(call, hash) : bucket->entry;
	if (entry->pins++ == 0 && !is_new)
		leave_idle_list(entry);
	if (entry->statement != memo.statement)
		forget_users(entry);
	entry->statement = memo.statement;
	if (started != NULL)
		*started = is_new;
	return entry;
}

/* A job's own memory context is several times the size of a short request and its answer. */
static void
pack(MemoEntry *entry)
{
	Bucket *bucket;

	if (entry->job->state != JOB_DONE || entry->job->context == NULL)
		return;
	bucket = bucket_of(entry);
	entry->job = job_pack(entry->job, memo.context);
	if (bucket != NULL)
		bucket->key = entry->job->spec.key;
}

static size_t
entry_bytes(MemoEntry *entry)
{
	size_t users =
		entry->users != NIL ? sizeof(List) + entry->users->max_length * sizeof(ListCell) : 0;

	return GetMemoryChunkSpace(entry) + sizeof(Bucket) + users + job_bytes(entry->job);
}

void
memo_unpin(MemoEntry *entry)
{
	size_t limit = (size_t) work_mem * 1024;

	if (--entry->pins > 0)
		return;
	if (!job_ended(entry->job) || is_worth_retrying(entry->job) ||
		entry->statement != memo.statement)
	{
		discard(entry);
		return;
	}
	pack(entry);
	/* The newest stays whatever its size, since a copy of its call may come next. */
	entry->idle_bytes = entry_bytes(entry);
	make_room(limit - Min(entry->idle_bytes, limit));
	dlist_push_tail(&memo.idle, &entry->idle_node);
	memo.idle_bytes += entry->idle_bytes;
}

bool
memo_use(MemoEntry *entry, const void *expression)
{
	MemoryContext caller = MemoryContextSwitchTo(memo.context);
	bool is_first = entry->users == NIL;

	if (list_member_ptr(entry->users, expression) || list_length(entry->users) == MAX_COPIES)
		forget_users(entry);
	entry->users = lappend(entry->users, (void *) expression);
	MemoryContextSwitchTo(caller);
	return is_first;
}

void
memo_end_statement(void)
{
	memo.statement++;
	make_room(0);
	if (memo.table != NULL && memo.entries == 0)
	{
		MemoryContextReset(memo.context);
		memo.table = NULL;
	}
}
