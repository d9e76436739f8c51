/* Follows one of Kafka's streams of notifications, which are sequential children of a znode, and
 * purges the old ones. State thread only. */
#pragma once
#include "zk/client.h"

struct change_feed;

/* Gets each notification that was read, oldest first. NULL says to read everything again: at the
 * start, and whenever one may have been missed. Never runs inside a call made here. */
typedef void change_cb(void *arg, const struct zk_result *notification);

/* Borrows parent, and prefix, with which the children's names begin. */
struct change_feed *change_feed_follow(struct os *os, struct zk_client *zk, const char *parent,
                                       const char *prefix, change_cb *changed, void *arg);

/* Whether it has heard of a change that it has yet to report. */
bool change_feed_is_behind(const struct change_feed *feed);

/* Accepts NULL. */
void change_feed_free(struct change_feed *feed);
