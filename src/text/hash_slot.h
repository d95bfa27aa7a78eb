/*
 * hash_slot.h
 *		The slots of an open-addressed index over the tokens, or over the merges.
 *
 * A slot is 0, or an entry's number plus one below some high bits of its hash.  Those bits spare a
 * search from reading the entries that it passes, which in a large vocabulary are in no cache.
 */
#ifndef INFER_HASH_SLOT_H
#define INFER_HASH_SLOT_H

#include "base/common.h"

#define MAX_HASHED_ENTRIES (1 << 22)
#define SLOT_NUMBER_MASK (2U * MAX_HASHED_ENTRIES - 1)

/* One less than the size of an index that this many entries leave at least a third empty. */
static inline size_t
hash_mask_for(size_t entries)
{
	size_t size = 2;

	while (size <= entries + entries / 2)
		size *= 2;
	return size - 1;
}

static inline uint32_t
slot_for(uint64_t hash, int32_t entry)
{
	return ((uint32_t) (hash >> 32) & ~SLOT_NUMBER_MASK) | (uint32_t) (entry + 1);
}

/* -1 for an empty slot. */
static inline int32_t
slot_entry(uint32_t slot)
{
	return (int32_t) (slot & SLOT_NUMBER_MASK) - 1;
}

static inline bool
slot_may_match(uint32_t slot, uint64_t hash)
{
	return (slot ^ (uint32_t) (hash >> 32)) <= SLOT_NUMBER_MASK;
}

#endif
