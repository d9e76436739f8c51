/* A doubly linked list whose links live inside the items. A list needs list_init(); a link may
 * also be all zeroes, which means that it is in no list. */
#pragma once
#include "wire/base/util.h"

struct list {
    struct list *next;
    struct list *previous;
};

static inline void list_init(struct list *list)
{
    list->next = list->previous = list;
}

static inline bool list_empty(const struct list *list)
{
    return list->next == list;
}

static inline bool list_linked(const struct list *link)
{
    return link->next != NULL;
}

/* Also puts link in front of another link, given in place of the list. */
static inline void list_append(struct list *list, struct list *link)
{
    INVARIANT(!list_linked(link));
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

/* Does nothing to a link that is in no list. */
static inline void list_remove(struct list *link)
{
    if (!list_linked(link))
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link->next = link->previous = NULL;
}

/* Unlinks and returns the first link, or NULL. */
static inline struct list *list_pop(struct list *list)
{
    struct list *link = list->next;
    if (link == list)
        return NULL;
    list->next = link->next;
    link->next->previous = list;
    link->next = link->previous = NULL;
    return link;
}

/* Moves every item of from to the end of to. */
static inline void list_splice(struct list *to, struct list *from)
{
    if (list_empty(from))
        return;
    from->next->previous = to->previous;
    to->previous->next = from->next;
    from->previous->next = to;
    to->previous = from->previous;
    list_init(from);
}

static inline void *list_item_at(const struct list *list, struct list *link, size_t offset)
{
    return link && link != list ? (char *)link - offset : NULL;
}

/* These give NULL when there is no such item. */
#define LIST_ITEM(list, link, type, member) \
    ((type *)list_item_at(list, link, offsetof(type, member)))
#define LIST_FIRST_ITEM(list, type, member) LIST_ITEM(list, (list)->next, type, member)
#define LIST_LAST_ITEM(list, type, member) LIST_ITEM(list, (list)->previous, type, member)
#define LIST_POP(list, type, member) LIST_ITEM(list, list_pop(list), type, member)

/* Declares item. The body may remove or free item, but no other. */
#define LIST_EACH(item, list, type, member)                                               \
    for (type *item = LIST_FIRST_ITEM(list, type, member), *item##_after = NULL;          \
         item && (item##_after = LIST_ITEM(list, item->member.next, type, member), true); \
         item = item##_after)
