/* base/list.h - circular, intrusive, doubly linked lists.
 * A zeroed head is an empty list and a zeroed link is on no list, so neither needs setting up. */
#pragma once

#include "base/util.h"

struct list {
	struct list *next, *prev;
};

static inline bool list_empty(const struct list *head)
{
	return !head->next || head->next == head;
}

static inline bool list_linked(const struct list *link)
{
	return link->next;
}

static inline void list_insert_after(struct list *place, struct list *link)
{
	if (!place->next)
		place->next = place->prev = place;
	link->prev = place;
	link->next = place->next;
	place->next->prev = link;
	place->next = link;
}

static inline void list_prepend(struct list *head, struct list *link)
{
	list_insert_after(head, link);
}

static inline void list_append(struct list *head, struct list *link)
{
	list_insert_after(head->prev ? head->prev : head, link);
}

/* Does nothing to a link that is on no list. */
static inline void list_remove(struct list *link)
{
	if (!link->next)
		return;
	link->prev->next = link->next;
	link->next->prev = link->prev;
	link->next = link->prev = NULL;
}

/* The object whose link, `offset` bytes into it, is `link`; NULL at the end of the list. */
static inline void *list_object(const struct list *head, struct list *link, size_t offset)
{
	return link && link != head ? (char *)link - offset : NULL;
}

/* Each gives NULL where there is no such element. */
#define list_first(head, type, member) \
	((type *)list_object(head, (head)->next, offsetof(type, member)))
#define list_last(head, type, member) \
	((type *)list_object(head, (head)->prev, offsetof(type, member)))
#define list_next(head, item, type, member) \
	((type *)list_object(head, (item)->member.next, offsetof(type, member)))

/* Declares `item`. The body may remove or free `item`, but no other element. */
#define list_for_each(item, head, type, member)                                 \
	for (type *item = list_first(head, type, member), *item##_next;         \
	     item && (item##_next = list_next(head, item, type, member), true); \
	     item = item##_next)
