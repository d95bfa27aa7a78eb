/*
 * share.c
 *		Divides the one KV cache budget among engines.
 *
 * In this order:
 *	1. busy engines, longest-waiting job first, each get what that job needs if it still fits,
 *	   so the oldest job in the cluster can always finish;
 *	2. the rest goes to busy engines in equal parts, up to what they want;
 *	3. what is left stays with whoever holds it as cache;
 *	4. any remainder goes to busy engines in equal parts.
 *
 * A lower limit is granted at once.  A higher one comes only out of what no other engine has
 * reserved, so the total holds while engines are still giving memory back.
 */
#include "pg/worker/share.h"

static bool
is_busy(const KvClaim *claim)
{
	return claim->oldest_job != 0;
}

/* The busy claim that comes after "previous" in age, or NULL. */
static KvClaim *
next_oldest(KvClaim *claims, int count, const KvClaim *previous)
{
	uint64_t after = previous != NULL ? previous->oldest_job : 0;
	KvClaim *next = NULL;

	for (int i = 0; i < count; i++)
		if (claims[i].oldest_job > after &&
			(next == NULL || claims[i].oldest_job < next->oldest_job))
			next = &claims[i];
	return next;
}

/* Raises "value" toward "goal" by at most "available", and returns by how much. */
static uint64_t
raise_toward(uint64_t *value, uint64_t goal, uint64_t available)
{
	uint64_t step = goal > *value ? MIN_OF(goal - *value, available) : 0;

	*value += step;
	return step;
}

static uint64_t
meet_needs(KvClaim *claims, int count, uint64_t left)
{
	for (KvClaim *claim = NULL; (claim = next_oldest(claims, count, claim)) != NULL;)
		if (claim->needed <= left)
			left -= raise_toward(&claim->target, claim->needed, left);
	return left;
}

/* What one engine cannot take of its part goes to the others in the next round. */
static uint64_t
spread_equally(KvClaim *claims, int count, uint64_t left, bool up_to_wanted)
{
	for (;;)
	{
		uint64_t takers = 0;
		uint64_t part;

		for (int i = 0; i < count; i++)
			takers += is_busy(&claims[i]) && (!up_to_wanted || claims[i].target < claims[i].wanted);
		if (takers == 0 || left == 0)
			return left;

		part = MAX_OF(left / takers, 1);
		for (int i = 0; i < count; i++)
			if (is_busy(&claims[i]))
				left -=
					raise_toward(&claims[i].target, up_to_wanted ? claims[i].wanted : UINT64_MAX,
								 MIN_OF(part, left));
	}
}

static uint64_t
leave_caches(KvClaim *claims, int count, uint64_t left)
{
	for (int i = 0; i < count; i++)
		left -= raise_toward(&claims[i].target, claims[i].held, left);
	return left;
}

static void
grant_limits(KvClaim *claims, int count, uint64_t total)
{
	uint64_t unreserved = total;

	for (int i = 0; i < count; i++)
	{
		unreserved -= MIN_OF(claims[i].reserved, unreserved);
		claims[i].limit = MIN_OF(claims[i].target, claims[i].reserved);
	}
	for (KvClaim *claim = NULL; (claim = next_oldest(claims, count, claim)) != NULL;)
		unreserved -= raise_toward(&claim->limit, claim->target, unreserved);
}

void
share_kv_cache(KvClaim *claims, int count, uint64_t total)
{
	uint64_t left;

	for (int i = 0; i < count; i++)
		claims[i].target = 0;
	left = meet_needs(claims, count, total);
	left = spread_equally(claims, count, left, true);
	left = leave_caches(claims, count, left);
	(void) spread_equally(claims, count, left, false);
	grant_limits(claims, count, total);
}
