/*
 * sequence.c
 *		One job's path through the KV cache.
 *
 * A sequence shares the full pages of its prefix, and copies the page in which it parts from the
 * others, so that reuse is exact to the token.  Its tokens enter the tree before they are
 * computed, which is how a job that arrives with it knows to wait rather than repeat the work.
 *
 * With a window, a step never takes a sequence across a window's end, so it needs the recent
 * pages of one window at a time, or of all that it may be rewound into.
 */
#include "engine/sequence.h"

/* Fewer tokens than this are computed again sooner than a step is waited out. */
#define WORTH_WAITING_FOR 16

static Node *
node_at(const KvCache *cache, const Sequence *sequence, int page)
{
	return page >= 0 ? &cache->tree.nodes[sequence->pages[KV_STORED][page]] : NULL;
}

static int
count_pages(int ntokens)
{
	return DIVIDE_UP(ntokens, PAGE_TOKENS);
}

static uint64_t
page_bytes(const KvCache *cache, int nstored, int nrecent)
{
	const size_t *stride = cache->tree.pool.memory.page_stride;

	return nstored * stride[KV_STORED] + nrecent * stride[KV_RECENT];
}

uint64_t
sequence_bytes(const KvCache *cache, int ntokens, int nfixed)
{
	int window = cache->layout.window;
	int nrecent = window > 0 ? window + MAX_OF(ntokens - nfixed, 0) : 0;

	return page_bytes(cache, count_pages(ntokens), count_pages(MIN_OF(ntokens, nrecent)));
}

/* Of the first "length" tokens, how many this page holds for others to find. */
static int
shared_in_page(const Sequence *sequence, int page, int length)
{
	int nshared = sequence->is_private ? 0 : MIN_OF(length, sequence->nfixed);

	return MAX_OF(MIN_OF(nshared - page * PAGE_TOKENS, PAGE_TOKENS), 0);
}

int
sequence_ready(const KvCache *cache, const Sequence *sequence)
{
	int waiting = sequence->ntokens - sequence->ncomputed;
	int window = cache->layout.window;

	return window > 0 ? MIN_OF(waiting, window - sequence->ncomputed % window) : waiting;
}

int
sequence_room_ahead(const KvCache *cache, const Sequence *sequence)
{
	int window = cache->layout.window;

	return window > 0 ? ROUND_UP(sequence->ntokens, window) - sequence->ntokens : INT32_MAX;
}

static int
recent_pages_missing(const KvCache *cache, const Sequence *sequence, int nahead)
{
	int end = sequence->ncomputed + sequence_ready(cache, sequence) + nahead;

	return cache->layout.window > 0 ? MAX_OF(count_pages(end) - sequence->end_recent, 0) : 0;
}

static uint64_t
bytes_missing(const KvCache *cache, const Sequence *sequence, int nahead)
{
	return page_bytes(cache, MAX_OF(count_pages(sequence->ntokens + nahead) - sequence->npages, 0),
					  recent_pages_missing(cache, sequence, nahead));
}

static void
record_tokens(const KvCache *cache, const Sequence *sequence, int page)
{
	Node *node = node_at(cache, sequence, page);
	size_t first = (size_t) page * PAGE_TOKENS;

	node->ntokens = shared_in_page(sequence, page, sequence->ntokens);
	memcpy(node->tokens, sequence->tokens + first, node->ntokens * sizeof(Token));
	node->popular |= (int) first < sequence->npopular;
}

bool
sequence_reserve_ahead(KvCache *cache, Sequence *sequence, int nahead)
{
	int length = sequence->ntokens + nahead;

	if (bytes_missing(cache, sequence, nahead) > prefix_tree_room(&cache->tree))
		return false;
	for (int page = sequence->ncomputed / PAGE_TOKENS; page < sequence->npages; page++)
		record_tokens(cache, sequence, page);
	for (int page = sequence->npages; page < count_pages(length); page++)
	{
		Node *node = prefix_tree_add(&cache->tree, node_at(cache, sequence, page - 1),
									 sequence->scope, shared_in_page(sequence, page, length) == 0);

		sequence->pages[KV_STORED][sequence->npages++] = node->tiers[KV_STORED].page;
		record_tokens(cache, sequence, page);
	}
	while (recent_pages_missing(cache, sequence, nahead) > 0)
	{
		Node *node = node_at(cache, sequence, sequence->end_recent);

		prefix_tree_add_recent(&cache->tree, node);
		sequence->pages[KV_RECENT][sequence->end_recent++] = node->tiers[KV_RECENT].page;
	}
	return true;
}

bool
sequence_reserve(KvCache *cache, Sequence *sequence)
{
	return sequence_reserve_ahead(cache, sequence, 0);
}

/* A page that is promised whole may have more beneath it, which no search has seen yet. */
static bool
is_worth_waiting(const Prefix *match, int wanted)
{
	int expected = match->promised % PAGE_TOKENS == 0 ? wanted : match->promised;

	return match->promised > match->resumable && expected - match->resumable >= WORTH_WAITING_FOR;
}

static void
list_path(Sequence *sequence, const Prefix *match)
{
	int page = count_pages(match->resumable);

	for (const Node *node = match->last; node != NULL; node = node->parent)
		sequence->pages[KV_STORED][--page] = node->tiers[KV_STORED].page;
}

/* Becomes a user of the full pages among the first "length" tokens. */
static void
share_pages(KvCache *cache, Sequence *sequence, int length)
{
	sequence->npages = length / PAGE_TOKENS;
	sequence->ncomputed = sequence->npages * PAGE_TOKENS;
	sequence->end_recent = sequence->npages;
	sequence->first_recent = MIN_OF(kv_first_recent_page(&cache->layout, length), sequence->npages);
	for (int page = 0; page < sequence->npages; page++)
	{
		Node *node = node_at(cache, sequence, page);

		prefix_tree_use(&cache->tree, node, KV_STORED);
		node->popular = true;
		if (page < sequence->first_recent)
			continue;
		prefix_tree_use(&cache->tree, node, KV_RECENT);
		sequence->pages[KV_RECENT][page] = node->tiers[KV_RECENT].page;
	}
}

/* The source is held meanwhile, or making room for the copy could evict it. */
static void
reserve_with_copy(KvCache *cache, Sequence *sequence, int ncopied)
{
	int page = sequence->npages;
	Node *source = node_at(cache, sequence, page);
	int ntiers = kv_layout_tiers(&cache->layout);
	bool reserved;

	source->popular = true;
	for (int tier = 0; tier < ntiers; tier++)
		prefix_tree_use(&cache->tree, source, tier);
	reserved = sequence_reserve(cache, sequence);
	for (int tier = ntiers - 1; tier >= 0; tier--)
	{
		if (reserved)
			cache->backend->ops->copy_page(cache->backend, tier, source->tiers[tier].page,
										   sequence->pages[tier][page]);
		prefix_tree_release(&cache->tree, source, tier, true);
	}
	if (reserved)
		sequence_advance(cache, sequence, ncopied);
}

OpenResult
sequence_open(KvCache *cache, Sequence *sequence, uint64_t headroom)
{
	int wanted = sequence->is_private ? 0 : MIN_OF(sequence->ntokens - 1, sequence->nfixed);
	Prefix match = wanted > 0 ? prefix_tree_match(&cache->tree, &cache->layout, sequence->scope,
												  sequence->tokens, wanted)
							  : (Prefix){0};
	int length = match.resumable;

	if (is_worth_waiting(&match, wanted))
		return SEQUENCE_BEHIND;
	sequence->npopular = match.computed;
	list_path(sequence, &match);
	share_pages(cache, sequence, length);
	if (bytes_missing(cache, sequence, 0) + headroom > prefix_tree_room(&cache->tree))
	{
		sequence_close(cache, sequence);
		return SEQUENCE_NO_ROOM;
	}
	if (length % PAGE_TOKENS > 0)
		reserve_with_copy(cache, sequence, length % PAGE_TOKENS);
	/* If the cache cannot hold the source as well, those few tokens are computed again. */
	sequence_reserve(cache, sequence);
	return SEQUENCE_OPENED;
}

static void
release_recent_pages(KvCache *cache, Sequence *sequence, bool only_keep_popular)
{
	for (int page = sequence->end_recent - 1; page >= sequence->first_recent; page--)
	{
		Node *node = node_at(cache, sequence, page);

		prefix_tree_release(&cache->tree, node, KV_RECENT,
							node->ncomputed > 0 && (node->popular || !only_keep_popular));
	}
	sequence->first_recent = sequence->end_recent;
}

void
sequence_advance(KvCache *cache, Sequence *sequence, int ntokens)
{
	int first_page = sequence->ncomputed / PAGE_TOKENS;

	sequence->ncomputed += ntokens;
	for (int page = first_page; page < count_pages(sequence->ncomputed); page++)
		node_at(cache, sequence, page)->ncomputed =
			shared_in_page(sequence, page, sequence->ncomputed);
	if (cache->layout.window > 0 && sequence->ncomputed % cache->layout.window == 0 &&
		sequence->ncomputed <= sequence->nfixed)
		release_recent_pages(cache, sequence, true);
}

void
sequence_keep_ahead(KvCache *cache, Sequence *sequence)
{
	record_tokens(cache, sequence, sequence->ncomputed / PAGE_TOKENS);
	sequence_advance(cache, sequence, 1);
}

void
sequence_add_row(const Sequence *sequence, int position, const Pick *pick, Batch *batch)
{
	if (pick != NULL)
	{
		batch->picks[batch->npicks] = *pick;
		batch->picks[batch->npicks++].row = batch->nrows;
	}
	batch->rows[batch->nrows++] = (BatchRow){
		sequence->tokens[position],
		position,
		{sequence->pages[KV_STORED], sequence->pages[KV_RECENT]},
	};
}

void
sequence_rewind(Sequence *sequence, int length)
{
	sequence->ntokens = length;
	sequence->ncomputed = MIN_OF(sequence->ncomputed, length);
}

/* The last window is kept whole: a conversation's next turn goes on from there. */
void
sequence_close(KvCache *cache, Sequence *sequence)
{
	release_recent_pages(cache, sequence, false);
	for (int page = sequence->npages - 1; page >= 0; page--)
	{
		Node *node = node_at(cache, sequence, page);

		node->ntokens = node->ncomputed;
		prefix_tree_release(&cache->tree, node, KV_STORED, node->ncomputed > 0);
	}
	sequence->ncomputed = sequence->npages = sequence->npopular = 0;
	sequence->first_recent = sequence->end_recent = 0;
}
