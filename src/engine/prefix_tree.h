/*
 * prefix_tree.h
 *		The pages of the KV cache as a radix tree over their tokens.
 *
 * A node is a page, and a sequence is a path from the root.  Only a full page has children or
 * is shared, so a page that is being written has one user.  Pages that nobody uses stay, for
 * their prefix, until their memory is needed.  A sequence lets go of its path from the leaf up,
 * so the least recently used node is always a leaf.
 *
 * Two children can hold the same tokens, since a sequence that must compute any part of a page
 * again gets a page of its own.  So more than one path can match.
 *
 * The rows of a scan all part from their common prefix in one page.  So a node keeps only so many
 * idle children: that bounds each search, and what a scan can push out of the cache.
 */
#ifndef INFER_PREFIX_TREE_H
#define INFER_PREFIX_TREE_H

#include "base/list.h"
#include "engine/kv_pool.h"
#include "text/tokenizer.h"

#define MAX_IDLE_CHILDREN 1024

typedef struct Children
{
	Link list; /* least recently used first */
	int count;
} Children;

/* A node's page in one tier. */
typedef struct Holding
{
	int32_t page; /* or NO_PAGE */
	int users;
	double released; /* when it last had any */
	Link idle;		 /* while it has none */
} Holding;

typedef struct Node
{
	Holding tiers[KV_TIERS];
	uint64_t scope;
	Token tokens[PAGE_TOKENS];
	int ntokens;
	int ncomputed; /* the tokens after these are still waiting for their keys and values */
	bool popular;  /* a second sequence wanted it, so its recent page is worth keeping */
	struct Node *parent;
	Link sibling; /* in no list if the node is private */
	Children children;
} Node;

typedef struct PrefixTree
{
	KvPool pool;
	Node *nodes; /* by stored page */
	Children roots;
	Link idle[KV_TIERS]; /* of Holding, least recently used first */
	int nused[KV_TIERS];
	int nidle[KV_TIERS];
} PrefixTree;

/* How many of some tokens the tree has, counted from the start of their sequence. */
typedef struct Prefix
{
	int computed;
	int resumable; /* without a recent page that is gone */
	Node *last;	   /* of the path that has those, or NULL */
	int promised;  /* up to the last that is still to be computed, or 0 */
} Prefix;

extern bool prefix_tree_open(PrefixTree *tree, const KvLayout *layout, int fd, uint64_t capacity,
							 InferError *err);
extern void prefix_tree_close(PrefixTree *tree);

extern Prefix prefix_tree_match(PrefixTree *tree, const KvLayout *layout, uint64_t scope,
								const Token *tokens, int ntokens);

/* Bytes that could be taken now, by evicting all that is idle. */
extern uint64_t prefix_tree_room(const PrefixTree *tree);

/* Each of these evicts as it must, and leaves one user.  The caller has checked the room. */
extern Node *prefix_tree_add(PrefixTree *tree, Node *parent, uint64_t scope, bool is_private);
extern void prefix_tree_add_recent(PrefixTree *tree, Node *node);

extern void prefix_tree_use(PrefixTree *tree, Node *node, KvTier tier);
/* If that was the last user, the page goes idle or, without "keep", is freed. */
extern void prefix_tree_release(PrefixTree *tree, Node *node, KvTier tier, bool keep);

/* The pages in use must fit the new limit. */
extern void prefix_tree_set_limit(PrefixTree *tree, uint64_t limit);
/* Returns to the operating system all memory that has not been used since then. */
extern void prefix_tree_drop_before(PrefixTree *tree, double seconds);
/* When the least recently used idle page was released, or infinity if there is none. */
extern double prefix_tree_oldest(const PrefixTree *tree);
extern uint64_t prefix_tree_used_bytes(const PrefixTree *tree);

#endif
