/*
 * suspects.c
 *		The requests, by fingerprint, that an isolated engine was running when it was lost.
 *
 * Clients and jobs try a failed request again, and it must not cost others their engine each time.
 * This is only a hint: a request that is here by mistake runs alone once, and is removed.
 */
#include "postgres.h"

#include "pg/worker/suspects.h"

#define MAX_SUSPECTS 64

static uint64 suspects[MAX_SUSPECTS]; /* oldest first */
static int count;

static int
place_of(uint64 fingerprint)
{
	for (int i = 0; i < count; i++)
		if (suspects[i] == fingerprint)
			return i;
	return -1;
}

void
suspects_remove(uint64 fingerprint)
{
	int place = place_of(fingerprint);

	if (place >= 0)
		memmove(&suspects[place], &suspects[place + 1], (--count - place) * sizeof(uint64));
}

void
suspects_add(uint64 fingerprint)
{
	suspects_remove(fingerprint);
	if (count == MAX_SUSPECTS)
		suspects_remove(suspects[0]);
	suspects[count++] = fingerprint;
}

bool
suspects_include(uint64 fingerprint)
{
	return place_of(fingerprint) >= 0;
}
