/*
 * share.h
 *		Divides the one KV cache budget among engines.  Plain C, so that it can be tested alone.
 */
#ifndef INFER_PG_SHARE_H
#define INFER_PG_SHARE_H

#include "base/common.h"

/* All in bytes. */
typedef struct KvClaim
{
	uint64_t oldest_job; /* lower is older; 0 if the engine is idle */
	uint64_t needed;	 /* for that job to finish */
	uint64_t wanted;	 /* for all its jobs to run at once */
	uint64_t held;
	uint64_t reserved; /* the most that it may be using, until it confirms a lower limit */

	uint64_t target; /* out: its due */
	uint64_t limit;	 /* out: as much of that as is safe to grant now */
} KvClaim;

extern void share_kv_cache(KvClaim *claims, int count, uint64_t total);

#endif
