/*
 * sequence.h
 *		One job's tokens, and its path through the KV cache.
 */
#ifndef INFER_SEQUENCE_H
#define INFER_SEQUENCE_H

#include "engine/prefix_tree.h"
#include "model/backend.h"

typedef struct KvCache
{
	KvLayout layout;
	PrefixTree tree;
	Backend *backend; /* which holds the pages' contents */
} KvCache;

/* Its owner provides the arrays, with room for the longest that it can grow. */
typedef struct Sequence
{
	Token *tokens;
	int ntokens;
	int nfixed; /* it may be rewound to this length, so the cache has only what lies before */
	uint64_t scope;
	bool is_private; /* neither uses a cached prefix nor leaves one */

	/* These are 0 while it is closed. */
	int ncomputed;
	int npages;
	int first_recent; /* it uses the recent pages from this one */
	int end_recent;	  /* up to this one */
	int npopular;	  /* tokens that another sequence had too */
	int32_t *pages[KV_TIERS];
} Sequence;

typedef enum OpenResult
{
	SEQUENCE_OPENED,
	SEQUENCE_BEHIND, /* another is about to compute more of its prefix: try after the next step */
	SEQUENCE_NO_ROOM
} OpenResult;

/* The most that a sequence of this length ever uses. */
extern uint64_t sequence_bytes(const KvCache *cache, int ntokens, int nfixed);

/*
 * Takes what is cached of all its tokens but the last, whose logits are needed, and reserves
 * pages for the rest, provided that "headroom" bytes remain.
 */
extern OpenResult sequence_open(KvCache *cache, Sequence *sequence, uint64_t headroom);
/* Reserves pages for tokens that have been appended.  False, changing nothing, without room. */
extern bool sequence_reserve(KvCache *cache, Sequence *sequence);
/* How many tokens the next step may compute, once they are reserved. */
extern int sequence_ready(const KvCache *cache, const Sequence *sequence);
extern void sequence_advance(KvCache *cache, Sequence *sequence, int ntokens);

/*
 * A step may also compute rows ahead of the sequence's end, for tokens that its array holds there.
 * Such a row enters the cache only if it is kept, once the sequence has grown by that very token.
 */
extern int sequence_room_ahead(const KvCache *cache, const Sequence *sequence);
/* Like sequence_reserve(), with pages for that many of them too. */
extern bool sequence_reserve_ahead(KvCache *cache, Sequence *sequence, int nahead);
extern void sequence_keep_ahead(KvCache *cache, Sequence *sequence);

/* "pick" may be NULL. */
extern void sequence_add_row(const Sequence *sequence, int position, const Pick *pick,
							 Batch *batch);
/* Forgets its tokens past a length of at least nfixed, and keeps their pages for the next ones. */
extern void sequence_rewind(Sequence *sequence, int length);
/* What it has computed stays in the cache.  It may be opened again. */
extern void sequence_close(KvCache *cache, Sequence *sequence);

#endif
