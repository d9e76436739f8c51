#include "replica/waiter.h"

#include "replica/partition.h"

void waiter_attach(struct waiter *waiter, struct partition *partition)
{
    waiter->partition = partition;
    list_append(&partition->waiters, &waiter->link);
}

void waiter_detach(struct waiter *waiter)
{
    list_remove(&waiter->link);
    waiter->partition = NULL;
}

void waiters_wake(struct partition *partition, unsigned events)
{
    /* A waiter may free any other, so the place in the list is held by one without interests. */
    struct waiter bookmark = {0};
    for (struct list *link = partition->waiters.next; link != &partition->waiters;) {
        struct waiter *waiter = CONTAINER_OF(link, struct waiter, link);
        link = link->next;
        if (!(waiter->interests & events))
            continue;
        list_append(link, &bookmark.link);
        waiter->wake(waiter, events);
        link = bookmark.link.next;
        list_remove(&bookmark.link);
    }
}

void waiters_dismiss(struct partition *partition)
{
    struct list dismissed;
    list_init(&dismissed);
    list_splice(&dismissed, &partition->waiters);
    for (struct waiter *waiter; (waiter = LIST_POP(&dismissed, struct waiter, link));) {
        waiter->partition = NULL;
        waiter->wake(waiter, PARTITION_NEW_ROLE);
    }
}
