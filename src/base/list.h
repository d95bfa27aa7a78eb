/*
 * list.h
 *		A circular doubly linked list whose links lie inside its items.
 */
#ifndef INFER_LIST_H
#define INFER_LIST_H

#include "base/common.h"

/* Both a list's head and an item's place in it.  An item that is in no list is an empty one. */
typedef struct Link
{
	struct Link *next;
	struct Link *previous;
} Link;

#define LIST_ITEM(link, Type, member) ((Type *) (void *) ((char *) (link) -offsetof(Type, member)))

/* The item at a link, or NULL if the link is the list's head. */
#define LIST_AT(list, link, Type, member) ((link) != (list) ? LIST_ITEM(link, Type, member) : NULL)

/* The body may remove any item but the one at hand. */
/* NOLINTBEGIN(bugprone-macro-parentheses): its arguments are a type and names */
#define LIST_EACH(Type, item, list, member) \
	for (Type *item = LIST_AT(list, (list)->next, Type, member); item != NULL; \
		 item = LIST_AT(list, item->member.next, Type, member))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void
list_init(Link *list)
{
	list->next = list->previous = list;
}

static inline bool
list_is_empty(const Link *list)
{
	return list->next == list;
}

static inline void
list_insert_before(Link *place, Link *link)
{
	*link = (Link){place, place->previous};
	link->previous->next = place->previous = link;
}

static inline void
list_append(Link *list, Link *link)
{
	list_insert_before(list, link);
}

static inline void
list_remove(Link *link)
{
	link->previous->next = link->next;
	link->next->previous = link->previous;
	list_init(link);
}

#endif
