#include "replica/fetcher_state.h"
#include "replica/following.h"
#include "wire/readers.h"

struct partition *fetcher_member(const struct fetcher *fetcher, struct slice topic,
                                 struct partition_key key)
{
    struct partition *partition = topic.len ? partition_get(fetcher->replicas, topic, key.index)
                                            : partition_get_by_id(fetcher->replicas, key);
    return partition && partition->following.fetcher == fetcher ? partition : NULL;
}

void fetcher_forget(struct fetcher *fetcher, struct partition *partition)
{
    if (!partition->following.in_session)
        return;
    partition->following.in_session = false;
    fetcher->session_size--;
    VEC_PUSH(&fetcher->forgotten,
             (struct forgotten){.topic = fetcher->by_id ? NULL : xstrdup(partition->topic->name),
                                .key = partition->key});
}

static void clear_forgotten(struct fetcher *fetcher)
{
    VEC_EACH (forgotten, &fetcher->forgotten)
        free(forgotten->topic);
    VEC_FREE(&fetcher->forgotten);
}

void fetcher_reset_session(struct fetcher *fetcher)
{
    LIST_EACH (partition, &fetcher->members, struct partition, following.member_link) {
        struct following *following = &partition->following;
        if (following->in_session && !list_linked(&following->queue_link))
            list_append(&fetcher->changed, &following->queue_link);
        following->in_session = false;
    }
    clear_forgotten(fetcher);
    fetcher->session_size = 0;
    fetcher->session_epoch = 0;
}

/* A fetch offset claims that all below it is written here, so it must wait for what is queued. */
static bool can_report_offset(const struct partition *partition)
{
    return !partition->truncating && partition->offsets->end == partition->offsets->next;
}

static void list_changed(struct fetcher *fetcher, struct fetch_request *request,
                         struct arena *arena)
{
    size_t count = 0;
    LIST_EACH (partition, &fetcher->changed, struct partition, following.queue_link)
        count++;
    request->topics = ARENA_NEW(arena, struct fetch_request_topic, count);
    struct fetch_request_partition *next = ARENA_NEW(arena, struct fetch_request_partition, count);

    const struct partition *previous = NULL;
    for (struct partition *partition;
         (partition = LIST_POP(&fetcher->changed, struct partition, following.queue_link));) {
        fetcher->writes_awaited -= partition->following.writing;
        partition->following.writing = false;
        if (!can_report_offset(partition)) {
            fetcher_forget(fetcher, partition);
            continue;
        }
        if (!previous || previous->topic != partition->topic ||
            !uuid_equal(previous->key.topic_id, partition->key.topic_id))
            request->topics[request->topics_count++] =
                (struct fetch_request_topic){.topic = slice_from(partition->topic->name),
                                             .topic_id = partition->key.topic_id,
                                             .partitions = next};
        request->topics[request->topics_count - 1].partitions_count++;
        following_describe(partition, next++);
        fetcher->session_size += !partition->following.in_session;
        partition->following.in_session = true;
        previous = partition;
    }
}

static void list_forgotten(struct fetcher *fetcher, struct fetch_request *request,
                           struct arena *arena)
{
    request->forgotten_topics_data =
        ARENA_NEW(arena, struct fetch_request_forgotten_topic, fetcher->forgotten.count);
    VEC_EACH (forgotten, &fetcher->forgotten) {
        /* A leader forgets after it has added, so one that is back already must not be named. */
        struct slice topic = slice_from(forgotten->topic);
        const struct partition *back = fetcher_member(fetcher, topic, forgotten->key);
        if (back && back->following.in_session)
            continue;
        int32_t *index = ARENA_NEW(arena, int32_t, 1);
        *index = forgotten->key.index;
        request->forgotten_topics_data[request->forgotten_topics_data_count++] =
            (struct fetch_request_forgotten_topic){.topic = arena_copy(arena, topic),
                                                   .topic_id = forgotten->key.topic_id,
                                                   .partitions = index,
                                                   .partitions_count = 1};
    }
    clear_forgotten(fetcher);
}

struct fetch_request *fetcher_build_fetch(struct fetcher *fetcher, struct arena *arena)
{
    const struct replicas *replicas = fetcher->replicas;
    const struct broker_config *config = replicas->parts.config;
    struct fetch_request *request = wire_new(&fetch_request_type, arena, 1);
    request->replica_id = replicas->broker_id;
    request->replica_state.replica_id = replicas->broker_id;
    request->replica_state.replica_epoch = replicas->broker_epoch;
    request->max_wait_ms = config->replica_fetch_wait_max_ms;
    request->min_bytes = config->replica_fetch_min_bytes;
    request->max_bytes = config->replica_fetch_response_max_bytes;
    request->session_id = fetcher->session_id;
    request->session_epoch = fetcher->session_epoch;
    list_changed(fetcher, request, arena);
    list_forgotten(fetcher, request, arena);
    return request;
}

struct list_offsets_request *fetcher_build_probe(struct fetcher *fetcher, struct arena *arena)
{
    size_t count = 0;
    LIST_EACH (partition, &fetcher->probing, struct partition, following.queue_link)
        count++;
    struct list_offsets_request *request = wire_new(&list_offsets_request_type, arena, 1);
    request->replica_id = fetcher->replicas->broker_id;
    struct list_offsets_request_topic *topic =
        WIRE_ARRAY(arena, request, topics, list_offsets_request_topic, count);
    LIST_EACH (partition, &fetcher->probing, struct partition, following.queue_link) {
        topic->name = slice_from(partition->topic->name);
        struct list_offsets_request_partition *out =
            WIRE_ARRAY(arena, topic, partitions, list_offsets_request_partition, 1);
        out->partition_index = partition->key.index;
        out->current_leader_epoch = partition->leader_epoch;
        out->timestamp =
            partition->following.probe == PROBE_START ? EARLIEST_TIMESTAMP : LATEST_TIMESTAMP;
        partition->following.probe_sent = true;
        topic++;
    }
    return request;
}
