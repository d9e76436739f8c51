/* Each partition's view: its life, its place in the loop's work, and reading it from ZooKeeper. */
#pragma once
#include "controller/term.h"

struct partition_cursor {
    size_t topics;
    struct topic_view *topic;
    size_t index;
    bool ended;
};
struct partition_view *partition_next(const struct term *term, struct partition_cursor *cursor);

/* Declares item, each partition of each topic. */
#define VIEWS_EACH(item, term)                                                              \
    for (struct partition_cursor item##_at = {0}; !item##_at.ended; item##_at.ended = true) \
        for (struct partition_view * item; (item = partition_next(term, &item##_at)) != NULL;)

/* Becomes the topic's last. has_node says whether there may be a state to read. */
void partition_add(struct topic_view *topic, struct assignment assignment, bool has_node);
void partition_forget(struct partition_view *partition);
/* NULL if there is none. Accepts a NULL topic. */
struct partition_view *partition_of(const struct topic_view *topic, int32_t index);
/* Likewise, and NULL if its topic is being deleted. */
struct partition_view *partition_find(const struct term *term, struct slice topic, int32_t index);

bool replica_online(const struct partition_view *partition, int32_t broker_id);

/* Has the loop decide about it again, after or before the others. */
void partition_mark(struct partition_view *partition);
void partition_mark_urgent(struct partition_view *partition);
/* Accepts NULL. */
void partitions_mark_leaderless(struct topic_view *topic);
/* The loop has done what it can, and the brokers that keep up have been told. */
bool partition_at_rest(const struct partition_view *partition);

/* A busy partition is left alone, and marked when it is released. */
void partition_hold(struct partition_view *partition);
void partition_release(struct partition_view *partition);
void partition_reread(struct partition_view *partition);
/* Enough for one that has a znode, and no list of eligible replicas. */
void partition_read_state(struct partition_view *partition);
/* Leaves it alone for a while, and then reads it again. */
void partition_park(struct partition_view *partition);
void partitions_unpark(struct term *term);

/* It is fit to appear in Metadata. */
void partition_born(struct partition_view *partition);
/* Puts an assignment in force. Replicas that it leaves out are deleted. */
void partition_reassign(struct partition_view *partition, struct assignment assignment);
