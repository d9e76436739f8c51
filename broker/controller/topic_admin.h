/* CreateTopics, CreatePartitions and DeleteTopics. Each topic in a request succeeds or fails by
 * itself, and succeeds once the brokers show it. */
#pragma once
#include "cluster/placement.h"
#include "controller/calls.h"

call_server serve_create_topics;
call_server serve_create_partitions;
call_server serve_delete_topics;

/* What the three share. */

/* Sets the problem, and evaluates to error. */
#define REFUSE(error, problem, ...) (problem_set(problem, __VA_ARGS__), (error))

struct topic_being_made {
    size_t partition_count;
    char name[];
};

/* How many more partitions the cluster may have. Ask once for a request. */
int64_t partition_room(const struct term *term);
/* Takes them out of *room, if they fit. */
enum kafka_error claim_partitions(const struct term *term, size_t count, int64_t *room,
                                  struct problem *problem);

struct placement placement_on_live_brokers(const struct term *term, struct arena *arena);
/* Checks the last count assignments of a topic that is to have total partitions. */
enum kafka_error check_listed_replicas(const struct assignment *assignments, size_t count,
                                       size_t factor, size_t total, struct problem *problem);
/* Keeps in the goal's index the first partition that it has not yet found at rest. */
bool topic_at_rest(const struct topic_view *topic, struct goal *goal);

/* The names in a request, each of which gets one answer however often it occurs. */
struct mentions {
    struct map all;
    struct map repeated;
};
void mentions_add(struct mentions *mentions, struct slice name);
/* True the first time. */
bool mentions_take(struct mentions *mentions, struct slice name);
bool mentions_repeated(const struct mentions *mentions, struct slice name);
void mentions_free(struct mentions *mentions);
