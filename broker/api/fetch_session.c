#include "api/fetch_session.h"

#include "config/budget.h"
#include "config/protocol.h"
#include "config/topic_name.h"
#include "os/note.h"

enum {
    /* Kafka's age at which a session may be evicted. We drop it then, as it costs memory. */
    SESSION_IDLE_LIMIT_MS = 120 * 1000,
    /* With a long name, its place in a map and the allocator's header. */
    ENTRY_BYTES = sizeof(struct fetch_entry) + 192,
    REST_MS = 200,
};

struct fetch_sessions {
    struct os *os;
    const struct broker_config *config;
    struct map by_id;
    struct list by_recency; /* Least recently used first. */
    size_t entry_count;
    struct timer sweep;
};

/* A name that is too long belongs to no topic, so cutting it confuses nothing that exists. */
struct entry_key {
    char bytes[sizeof(int32_t) + TOPIC_NAME_MAX_LEN + 1];
    size_t len;
};

static void make_key(struct entry_key *key, const struct fetch_session *session, struct slice topic,
                     struct uuid topic_id, int32_t index)
{
    struct slice name = session->by_id ? SLICE_OF(topic_id) : topic;
    key->len = min_size(sizeof index + name.len, sizeof key->bytes);
    memcpy(key->bytes, &index, sizeof index);
    if (name.len)
        memcpy(key->bytes + sizeof index, name.data, key->len - sizeof index);
}

static void mark_dirty(struct fetch_entry *entry)
{
    if (entry->is_resting)
        list_remove(&entry->dirty_link);
    entry->is_resting = false;
    if (!list_linked(&entry->dirty_link))
        list_append(&entry->session->dirty, &entry->dirty_link);
}

void fetch_entry_mark_clean(struct fetch_entry *entry)
{
    list_remove(&entry->dirty_link);
    entry->is_resting = entry->view.outside_isr;
    if (entry->is_resting)
        list_append(&entry->session->resting, &entry->dirty_link);
}

static void end_rest_if_due(struct fetch_session *session)
{
    int64_t now_ms = session->cache->os->now_ms;
    if (now_ms < session->resting_until_ms)
        return;
    session->resting_until_ms = now_ms + REST_MS;
    LIST_EACH (entry, &session->resting, struct fetch_entry, dirty_link)
        mark_dirty(entry);
}

static void on_partition_event(struct waiter *waiter, unsigned events)
{
    struct fetch_entry *entry = CONTAINER_OF(waiter, struct fetch_entry, waiter);
    mark_dirty(entry);
    if (entry->session->on_news && events & entry->session->urgent_events)
        task_defer(entry->session->on_news);
}

struct partition *fetch_entry_partition(struct fetch_entry *entry, struct replicas *replicas,
                                        enum kafka_error *error)
{
    *error = KAFKA_NONE;
    if (entry->waiter.partition)
        return entry->waiter.partition;
    struct partition *partition =
        entry->session->by_id ? replicas_find_by_id(replicas, entry->topic_id, entry->index, error)
                              : replicas_find(replicas, entry->topic, entry->index, error);
    if (partition)
        waiter_attach(&entry->waiter, partition);
    return partition;
}

void fetch_entry_drop_records(struct fetch_entry *entry)
{
    shared_file_unpin(entry->range.file);
    entry->range = (struct file_range){0};
    free(entry->aborted);
    entry->aborted = NULL;
    entry->aborted_count = 0;
    if (entry->converted.data)
        buf_free(&entry->converted);
}

static struct fetch_entry *entry_new(struct fetch_session *session, const struct entry_key *key,
                                     struct uuid topic_id, int32_t index)
{
    struct fetch_entry *entry = xmalloc(sizeof *entry + key->len);
    *entry = (struct fetch_entry){
        .session = session,
        .topic_id = topic_id,
        .index = index,
        .position.current_leader_epoch = INT32_MIN,
        .waiter = {.interests = PARTITION_COMMITTED | PARTITION_NEW_EPOCH,
                   .wake = on_partition_event},
    };
    if (session->replica_id != CONSUMER_REPLICA_ID)
        entry->waiter.interests |= PARTITION_WRITTEN;
    memcpy(entry->key, key->bytes, key->len);
    if (!session->by_id)
        entry->topic = (struct slice){entry->key + sizeof index, key->len - sizeof index};
    if (session->id) {
        map_add(&session->entries, (struct slice){entry->key, key->len}, entry);
        session->cache->entry_count++;
    }
    return entry;
}

static void entry_free(struct fetch_entry *entry)
{
    waiter_detach(&entry->waiter);
    list_remove(&entry->dirty_link);
    free(entry);
}

static void list_partition(struct fetch_session *session, const struct fetch_request_topic *topic,
                           const struct fetch_request_partition *in)
{
    struct entry_key key;
    make_key(&key, session, topic->topic, topic->topic_id, in->partition);
    struct fetch_entry *entry = map_get(&session->entries, (struct slice){key.bytes, key.len});
    if (!entry)
        entry = entry_new(session, &key, topic->topic_id, in->partition);
    /* A reader ignores what it was sent under an earlier epoch. */
    if (entry->position.current_leader_epoch != in->current_leader_epoch)
        entry->sent_high_watermark = -1;
    entry->position = (struct read_position){.offset = in->fetch_offset,
                                             .start_offset = in->log_start_offset,
                                             .current_leader_epoch = in->current_leader_epoch,
                                             .last_fetched_epoch = in->last_fetched_epoch};
    entry->max_bytes = in->partition_max_bytes;
    mark_dirty(entry);
}

static void forget_partitions(struct fetch_session *session,
                              const struct fetch_request_forgotten_topic *topic)
{
    WIRE_EACH (index, topic, partitions) {
        struct entry_key key;
        make_key(&key, session, topic->topic, topic->topic_id, *index);
        struct fetch_entry *entry =
            map_remove(&session->entries, (struct slice){key.bytes, key.len});
        if (entry) {
            session->cache->entry_count--;
            entry_free(entry);
        }
    }
}

static void session_free(struct fetch_session *session)
{
    session->cache->entry_count -= session->entries.count;
    MAP_EACH (entry, &session->entries, struct fetch_entry)
        entry_free(entry);
    LIST_EACH (entry, &session->dirty, struct fetch_entry, dirty_link)
        entry_free(entry);
    map_free(&session->entries);
    free(session->principal);
    free(session);
}

void fetch_session_evict(struct fetch_session *session)
{
    map_remove(&session->cache->by_id, SLICE_OF(session->id));
    list_remove(&session->recency_link);
    session->id = 0;
    if (!session->on_news)
        session_free(session);
}

static void evict_idle_sessions(void *arg)
{
    struct fetch_sessions *cache = arg;
    LIST_EACH (session, &cache->by_recency, struct fetch_session, recency_link) {
        if (cache->os->now_ms - session->used_ms < SESSION_IDLE_LIMIT_MS)
            break;
        if (!session->on_news)
            fetch_session_evict(session);
    }
    if (cache->by_id.count)
        timer_start(&cache->sweep, SESSION_IDLE_LIMIT_MS / 2);
}

size_t fetch_sessions_bytes(const struct fetch_sessions *cache)
{
    return cache->entry_count * ENTRY_BYTES;
}

/* Past this, sessions end, and past half of it none begins. Followers may go beyond the share. */
static size_t entry_limit(const struct fetch_sessions *cache, int32_t replica_id)
{
    size_t limit = budget_share(cache->config, SHARE_FETCH_SESSIONS) / ENTRY_BYTES;
    return replica_id < 0 ? limit : 2 * (limit + (size_t)budget_partitions(cache->config));
}

/* A follower may take a consumer's slot, as every acks=all write depends on it. */
static bool make_room(struct fetch_sessions *cache, int32_t replica_id)
{
    if ((int64_t)cache->by_id.count < cache->config->max_incremental_fetch_session_cache_slots)
        return cache->entry_count < entry_limit(cache, replica_id) / 2;
    if (replica_id < 0)
        return false;
    LIST_EACH (session, &cache->by_recency, struct fetch_session, recency_link) {
        if (session->replica_id < 0 || (session->replica_id == replica_id && !session->on_news)) {
            fetch_session_evict(session);
            return true;
        }
    }
    return false;
}

static struct fetch_session *open_session(struct fetch_sessions *cache, bool to_keep,
                                          int32_t replica_id, bool by_id)
{
    struct fetch_session *session = NEW(struct fetch_session);
    session->cache = cache;
    session->replica_id = replica_id;
    session->by_id = by_id;
    list_init(&session->dirty);
    list_init(&session->resting);
    if (!to_keep)
        return session;
    if (!make_room(cache, replica_id)) {
        limit_count(cache->os, LIMIT_FETCH_SESSIONS);
        return session;
    }

    do
        session->id = (int32_t)os_random_below(cache->os, INT32_MAX) + 1;
    while (map_get(&cache->by_id, SLICE_OF(session->id)));
    map_add(&cache->by_id, SLICE_OF(session->id), session);
    if (!timer_running(&cache->sweep))
        timer_start(&cache->sweep, SESSION_IDLE_LIMIT_MS);
    return session;
}

static enum kafka_error check_incremental(struct fetch_session *session,
                                          const struct fetch_request *in, bool by_id)
{
    if (!session)
        return KAFKA_FETCH_SESSION_ID_NOT_FOUND;
    if (in->session_epoch != session->next_epoch || session->on_news)
        return KAFKA_INVALID_FETCH_SESSION_EPOCH;
    if (session->by_id != by_id)
        return KAFKA_FETCH_SESSION_TOPIC_ID_ERROR;
    if (session->cache->entry_count > entry_limit(session->cache, session->replica_id)) {
        limit_count(session->cache->os, LIMIT_FETCH_SESSIONS);
        fetch_session_evict(session);
        return KAFKA_FETCH_SESSION_ID_NOT_FOUND;
    }
    return KAFKA_NONE;
}

struct fetch_session *fetch_session_acquire(struct fetch_sessions *cache,
                                            const struct request *request, int32_t replica_id,
                                            struct task *on_news, enum kafka_error *error)
{
    const struct fetch_request *in = request->body;
    bool by_id = request->version >= FIRST_FETCH_BY_TOPIC_ID;
    struct fetch_session *session = map_get(&cache->by_id, SLICE_OF(in->session_id));
    if (session &&
        (session->replica_id != replica_id || !slice_is(request->principal, session->principal)))
        session = NULL;
    *error = fetch_is_full(in) ? KAFKA_NONE : check_incremental(session, in, by_id);
    if (*error)
        return NULL;
    if (fetch_is_full(in)) {
        if (session)
            fetch_session_evict(session);
        session = open_session(cache, in->session_epoch == 0, replica_id, by_id);
        if (session->id)
            session->principal = slice_dup(request->principal);
    }

    session->on_news = on_news;
    end_rest_if_due(session);
    session->next_epoch = session->next_epoch == INT32_MAX ? 1 : session->next_epoch + 1;
    WIRE_EACH (topic, in, topics)
        WIRE_EACH (partition, topic, partitions)
            list_partition(session, topic, partition);
    if (!fetch_is_full(in))
        WIRE_EACH (topic, in, forgotten_topics_data)
            forget_partitions(session, topic);
    if (session->id && !session->entries.count)
        fetch_session_evict(session);
    return session;
}

void fetch_session_release(struct fetch_session *session)
{
    session->on_news = NULL;
    if (!session->id) {
        session_free(session);
        return;
    }
    session->used_ms = session->cache->os->now_ms;
    list_remove(&session->recency_link);
    list_append(&session->cache->by_recency, &session->recency_link);
}

struct fetch_sessions *fetch_sessions_new(struct os *os, const struct broker_config *config)
{
    struct fetch_sessions *cache = NEW(struct fetch_sessions);
    cache->os = os;
    cache->config = config;
    list_init(&cache->by_recency);
    timer_init(&cache->sweep, os, evict_idle_sessions, cache);
    return cache;
}

void fetch_sessions_free(struct fetch_sessions *cache)
{
    if (!cache)
        return;
    MAP_EACH (session, &cache->by_id, struct fetch_session)
        fetch_session_evict(session);
    map_free(&cache->by_id);
    timer_stop(&cache->sweep);
    free(cache);
}
