/*
 * prefix_tree.c
 *		Finding, counting the users of, and evicting the pages of the KV cache.
 */
#include "engine/prefix_tree.h"

#include <assert.h>
#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"

bool
prefix_tree_open(PrefixTree *tree, const KvLayout *layout, int fd, uint64_t capacity,
				 InferError *err)
{
	*tree = (PrefixTree){0};
	list_init(&tree->roots.list);
	for (int tier = 0; tier < KV_TIERS; tier++)
		list_init(&tree->idle[tier]);
	if (!kv_pool_open(&tree->pool, layout, fd, capacity, err))
		return false;
	tree->nodes = infer_alloc(tree->pool.regions[KV_STORED].npages, sizeof(Node), err);
	return tree->nodes != NULL;
}

void
prefix_tree_close(PrefixTree *tree)
{
	kv_pool_close(&tree->pool);
	infer_free(tree->nodes);
	tree->nodes = NULL;
}

static Children *
children_of(PrefixTree *tree, Node *parent)
{
	return parent != NULL ? &parent->children : &tree->roots;
}

static int
common_length(const Node *node, const Token *tokens, int ntokens)
{
	int common = 0;

	while (common < node->ntokens && common < ntokens && node->tokens[common] == tokens[common])
		common++;
	return common;
}

/* A sequence can resume inside a window only as far as that window's F16 pages are still held. */
static bool
can_resume(const KvLayout *layout, const Node *last, int length)
{
	for (int page = (length - 1) / PAGE_TOKENS; page >= kv_first_recent_page(layout, length);
		 page--, last = last->parent)
		if (last->tiers[KV_RECENT].page == NO_PAGE)
			return false;
	return true;
}

/* The node's page begins at token "first" and has so many in common.  True if all are computed. */
static bool
note_match(Prefix *match, const KvLayout *layout, Node *node, int first, int common)
{
	int end = first + MIN_OF(common, node->ncomputed);

	if (common > node->ncomputed)
		match->promised = MAX_OF(match->promised, first + common);
	if (end == first)
		return false;
	match->computed = MAX_OF(match->computed, end);
	if (end > match->resumable && can_resume(layout, node, end))
	{
		match->resumable = end;
		match->last = node;
	}
	return end == first + PAGE_TOKENS;
}

/* Walks every path that matches, depth first. */
Prefix
prefix_tree_match(PrefixTree *tree, const KvLayout *layout, uint64_t scope, const Token *tokens,
				  int ntokens)
{
	Prefix match = {0};
	Node *parent = NULL;
	int first = 0;

	for (Link *link = tree->roots.list.next;;)
	{
		Node *node = LIST_AT(&children_of(tree, parent)->list, link, Node, sibling);

		if (node == NULL && parent == NULL)
			return match;
		if (node == NULL)
		{
			link = parent->sibling.next;
			parent = parent->parent;
			first -= PAGE_TOKENS;
		}
		else if (node->scope == scope &&
				 note_match(&match, layout, node, first,
							common_length(node, tokens + first, ntokens - first)))
		{
			link = node->children.list.next;
			parent = node;
			first += PAGE_TOKENS;
		}
		else
			link = link->next;
	}
}

uint64_t
prefix_tree_used_bytes(const PrefixTree *tree)
{
	const size_t *stride = tree->pool.memory.page_stride;

	return tree->nused[KV_STORED] * stride[KV_STORED] + tree->nused[KV_RECENT] * stride[KV_RECENT];
}

uint64_t
prefix_tree_room(const PrefixTree *tree)
{
	return kv_pool_usable(&tree->pool, tree->pool.limit) - prefix_tree_used_bytes(tree);
}

static void
leave_idle(PrefixTree *tree, Holding *holding, KvTier tier)
{
	if (!list_is_empty(&holding->idle))
		tree->nidle[tier]--;
	list_remove(&holding->idle);
}

static void
free_holding(PrefixTree *tree, Node *node, KvTier tier)
{
	Holding *holding = &node->tiers[tier];

	assert(holding->users == 0);
	leave_idle(tree, holding, tier);
	if (holding->page != NO_PAGE)
		kv_pool_give(&tree->pool, tier, holding->page);
	holding->page = NO_PAGE;
}

/* A node goes with its stored page, but outlives its recent one. */
static void
discard(PrefixTree *tree, Node *node, KvTier tier)
{
	free_holding(tree, node, KV_RECENT);
	if (tier == KV_RECENT)
		return;
	assert(node->children.count == 0);
	if (!list_is_empty(&node->sibling))
		children_of(tree, node->parent)->count--;
	list_remove(&node->sibling);
	free_holding(tree, node, KV_STORED);
}

static double
oldest_in_tier(const PrefixTree *tree, KvTier tier)
{
	const Link *idle = &tree->idle[tier];

	return list_is_empty(idle) ? INFINITY : LIST_ITEM(idle->next, Holding, idle)->released;
}

double
prefix_tree_oldest(const PrefixTree *tree)
{
	return fmin(oldest_in_tier(tree, KV_STORED), oldest_in_tier(tree, KV_RECENT));
}

static void
evict_oldest(PrefixTree *tree)
{
	KvTier tier =
		oldest_in_tier(tree, KV_RECENT) < oldest_in_tier(tree, KV_STORED) ? KV_RECENT : KV_STORED;
	Holding *holding = LIST_ITEM(tree->idle[tier].next, Holding, idle);

	assert(tree->nidle[tier] > 0);
	discard(tree, LIST_ITEM(holding - tier, Node, tiers), tier);
}

static int32_t
take_page(PrefixTree *tree, KvTier tier)
{
	int32_t page;

	while ((page = kv_pool_take(&tree->pool, tier)) == NO_PAGE)
		evict_oldest(tree);
	return page;
}

/* Whoever uses a node uses its parent too, so all beneath an idle node is idle. */
static void
discard_subtree(PrefixTree *tree, Node *top)
{
	const Node *above = top->parent;

	for (Node *node = top; node != above;)
	{
		Node *parent = node->parent;

		if (node->children.count > 0)
		{
			node = LIST_ITEM(node->children.list.next, Node, sibling);
			continue;
		}
		discard(tree, node, KV_STORED);
		node = parent;
	}
}

static void
adopt(PrefixTree *tree, Node *node)
{
	Children *children = children_of(tree, node->parent);

	list_append(&children->list, &node->sibling);
	if (++children->count <= MAX_IDLE_CHILDREN)
		return;
	LIST_EACH (Node, child, &children->list, sibling)
		if (child->tiers[KV_STORED].users == 0)
		{
			discard_subtree(tree, child);
			return;
		}
}

Node *
prefix_tree_add(PrefixTree *tree, Node *parent, uint64_t scope, bool is_private)
{
	int32_t page = take_page(tree, KV_STORED);
	Node *node = &tree->nodes[page];

	*node = (Node){.tiers = {{.page = page}, {.page = NO_PAGE}}, .scope = scope, .parent = parent};
	list_init(&node->tiers[KV_STORED].idle);
	list_init(&node->tiers[KV_RECENT].idle);
	list_init(&node->children.list);
	list_init(&node->sibling);
	prefix_tree_use(tree, node, KV_STORED);
	if (!is_private)
		adopt(tree, node);
	return node;
}

void
prefix_tree_add_recent(PrefixTree *tree, Node *node)
{
	node->tiers[KV_RECENT].page = take_page(tree, KV_RECENT);
	prefix_tree_use(tree, node, KV_RECENT);
}

void
prefix_tree_use(PrefixTree *tree, Node *node, KvTier tier)
{
	if (node->tiers[tier].users++ > 0)
		return;
	leave_idle(tree, &node->tiers[tier], tier);
	tree->nused[tier]++;
}

void
prefix_tree_release(PrefixTree *tree, Node *node, KvTier tier, bool keep)
{
	Holding *holding = &node->tiers[tier];

	if (--holding->users > 0)
		return;
	tree->nused[tier]--;
	if (!keep)
	{
		discard(tree, node, tier);
		return;
	}
	holding->released = clock_seconds();
	list_append(&tree->idle[tier], &holding->idle);
	tree->nidle[tier]++;
	list_remove(&node->sibling);
	list_append(&children_of(tree, node->parent)->list, &node->sibling);
}

void
prefix_tree_set_limit(PrefixTree *tree, uint64_t limit)
{
	KvPool *pool = &tree->pool;

	pool->limit = MIN_OF(limit, pool->capacity);
	for (kv_pool_shrink(pool, limit); pool->held > limit; kv_pool_shrink(pool, limit))
		evict_oldest(tree);
}

void
prefix_tree_drop_before(PrefixTree *tree, double seconds)
{
	while (prefix_tree_oldest(tree) < seconds)
		evict_oldest(tree);
	kv_pool_shrink(&tree->pool, 0);
}
