#include "api/fetch.h"

#include <errno.h>

#include "api/handlers.h"
#include "api/throttle.h"
#include "config/budget.h"
#include "config/protocol.h"
#include "wire/downconvert.h"

enum {
    FIRST_VERSION_WITH_TOTAL_LIMIT = 3,
    FIRST_VERSION_WITH_ZSTD = 10,
    FIRST_VERSION_WITH_RACK = 11,
    /* With the largest first batch on top, a reply must still fit a frame. */
    REPLY_LIMIT_BYTES = 1 << 30,
    /* Tiny limits must not let one request fill the lane that syncs wait in. */
    COLD_READ_LIMIT = 256,
};

static enum kafka_error check_format(const struct fetch *fetch, const struct topic_config *config)
{
    int16_t version = fetch->request->version;
    if (version < FIRST_VERSION_WITH_ZSTD && config->compression_type == COMPRESSION_ZSTD)
        return KAFKA_UNSUPPORTED_COMPRESSION_TYPE;
    if (fetch_version_magic(version) < BATCH_MAGIC && !config->message_downconversion_enable &&
        !reader_is_follower(&fetch->reader))
        return KAFKA_UNSUPPORTED_VERSION;
    return KAFKA_NONE;
}

static void take_chunk(struct fetch *fetch, struct fetch_entry *entry, int err,
                       struct log_chunk chunk)
{
    if (!err) {
        entry->range = chunk.range;
        entry->aborted = chunk.aborted;
        entry->aborted_count = chunk.aborted_count;
        fetch->found_bytes += chunk.range.len;
        /* No wait could make this partition's share any larger. */
        fetch->must_reply |= chunk.more;
        return;
    }
    fetch->must_reply = true;
    if (err == -ERANGE)
        entry->view = read_view_of_error(KAFKA_OFFSET_OUT_OF_RANGE);
    else if (err == -EBADMSG)
        entry->view = read_view_of_error(KAFKA_CORRUPT_MESSAGE);
    else if (err != -EAGAIN && err != -ECANCELED)
        entry->view = read_view_of_error(KAFKA_STORAGE_ERROR);
}

static void forget_findings(struct fetch *fetch)
{
    for (struct fetch_entry *entry;
         (entry = LIST_POP(&fetch->found, struct fetch_entry, found_link));)
        fetch_entry_drop_records(entry);
    fetch->found_bytes = fetch->claimed_bytes = 0;
}

/* NULL if no quota can apply, as none does to a follower. */
static struct throttle *throttle_of(const struct fetch *fetch)
{
    return reader_is_follower(&fetch->reader) ? NULL : request_throttle(fetch->request);
}

/* A reply that is over the quota lists nothing. The entries stay dirty, for the next request. */
static void apply_quota(struct fetch *fetch)
{
    struct throttle *throttle = throttle_of(fetch);
    if (!throttle || throttle_allows_fetch(throttle, fetch->found_bytes))
        return;
    forget_findings(fetch);
    if (fetch_is_full(fetch->request->body) && fetch->session->id)
        fetch_session_evict(fetch->session);
}

static void reply_or_wait(struct fetch *fetch)
{
    if (fetch->cold_reads)
        return;
    if (fetch->must_reply || fetch->found_bytes >= fetch->min_bytes) {
        fetch->replying = true;
        timer_stop(&fetch->deadline);
        apply_quota(fetch);
        fetch_reply(fetch);
        return;
    }
    forget_findings(fetch);
    if (fetch->missed_news)
        task_defer(&fetch->look_again);
    fetch->missed_news = false;
}

static void on_cold_read(void *arg, int err, struct log_chunk chunk)
{
    struct fetch_entry *entry = arg;
    struct fetch *fetch = CONTAINER_OF(entry->session->on_news, struct fetch, look_again);
    take_chunk(fetch, entry, err, chunk);
    fetch->cold_reads--;
    reply_or_wait(fetch);
}

/* Returns whether it found records, or a worker will. */
static bool read_records(struct fetch *fetch, struct fetch_entry *entry, struct log *log)
{
    size_t room = fetch->max_bytes - min_size(fetch->claimed_bytes, fetch->max_bytes);
    bool is_old = fetch->request->version < FIRST_VERSION_WITH_TOTAL_LIMIT;
    struct log_query query = {
        .offset = entry->position.offset,
        .limit_offset = entry->view.limit_offset,
        .max_bytes = min_size(room, (size_t)max_i64(entry->max_bytes, 0)),
        /* So that a batch above the limits cannot stop the reader for good. */
        .whole_first_batch = !is_old && fetch->claimed_bytes == 0,
        .partial_first_batch = is_old,
        .with_aborted = fetch->reader.reads_committed,
    };
    if (!query.max_bytes && !query.whole_first_batch)
        return false;

    entry->generation = log_generation(log);
    struct log_chunk chunk = {0};
    int err = log_read(log, query, &chunk);
    if (err == -EAGAIN && fetch->cold_reads == COLD_READ_LIMIT)
        return false;
    if (err == -EAGAIN) {
        fetch->cold_reads++;
        fetch->claimed_bytes += max_size(query.max_bytes, 1);
        log_read_cold(log, query, on_cold_read, entry);
        return true;
    }
    take_chunk(fetch, entry, err, chunk);
    fetch->claimed_bytes += entry->range.len;
    if (entry->range.len)
        return true;
    fetch_entry_drop_records(entry);
    return false;
}

/* A follower's high watermark matters at once only if consumers read from it. Its start offset
 * does, as DeleteRecords waits for it. */
static bool is_urgent(const struct fetch *fetch, const struct fetch_entry *entry)
{
    const struct read_view *view = &entry->view;
    if (view->error || view->diverging.epoch >= 0 || view->preferred_replica >= 0)
        return true;
    if (!reader_is_follower(&fetch->reader))
        return false;
    return (view->start_offset != entry->sent_start_offset && entry->position.start_offset >= 0 &&
            view->start_offset > entry->position.start_offset) ||
           (fetch->session->urgent_events & PARTITION_COMMITTED &&
            view->high_watermark != entry->sent_high_watermark && fetch->session->id);
}

/* Asked at every look, so that a right which is withdrawn ends sessions and long polls too. */
static enum kafka_error check_right(const struct fetch *fetch, const struct fetch_entry *entry)
{
    const struct request *request = fetch->request;
    if (!request->asker.authorizer || reader_is_follower(&fetch->reader))
        return KAFKA_NONE;
    struct slice name = entry->topic;
    if (entry->session->by_id) {
        const struct topic_metadata *topic =
            metadata_topic_by_id(&request->broker->metadata, entry->topic_id);
        if (!topic)
            return KAFKA_UNKNOWN_TOPIC_ID;
        name = slice_from(topic->name);
    }
    return asker_may(&request->asker, ACL_READ, ACL_TOPIC, name) ? KAFKA_NONE
                                                                 : KAFKA_TOPIC_AUTHORIZATION_FAILED;
}

/* Whether an incremental reply must list it. */
static bool has_news(const struct fetch_entry *entry)
{
    const struct read_view *view = &entry->view;
    return view->error || entry->range.len || entry->converted.len || view->diverging.epoch >= 0 ||
           view->preferred_replica >= 0 || view->high_watermark != entry->sent_high_watermark ||
           view->start_offset != entry->sent_start_offset;
}

static void examine(struct fetch *fetch, struct fetch_entry *entry, bool just_asked)
{
    enum kafka_error error = check_right(fetch, entry);
    struct partition *partition =
        error ? NULL : fetch_entry_partition(entry, fetch->request->broker->replicas, &error);
    if (partition)
        error = check_format(fetch, partition->topic->config);
    entry->view = error ? read_view_of_error(error)
                        : partition_view(partition, &fetch->reader, &entry->position, just_asked);
    fetch->must_reply |= is_urgent(fetch, entry);

    bool is_behind = partition && entry->position.offset < entry->view.limit_offset &&
                     entry->position.offset >= 0;
    bool has_records = is_behind && read_records(fetch, entry, partition->log);
    if (has_records || has_news(entry) || fetch_is_full(fetch->request->body))
        list_append(&fetch->found, &entry->found_link);
    else if (!is_behind)
        fetch_entry_mark_clean(entry);
}

static void look(struct fetch *fetch, bool just_asked)
{
    if (fetch->replying)
        return;
    if (fetch->cold_reads) {
        fetch->missed_news = true;
        return;
    }
    LIST_EACH (entry, &fetch->session->dirty, struct fetch_entry, dirty_link)
        examine(fetch, entry, just_asked);
    reply_or_wait(fetch);
}

static void look_again(void *arg)
{
    look(arg, false);
}

static void stop_waiting(void *arg)
{
    struct fetch *fetch = arg;
    fetch->must_reply = true;
    look(fetch, false);
}

int32_t fetch_replica_id(const struct request *request)
{
    const struct fetch_request *in = request->body;
    return request->version >= FIRST_FETCH_WITH_BROKER_EPOCH ? in->replica_state.replica_id
                                                             : in->replica_id;
}

static struct reader identify_reader(const struct request *request)
{
    const struct fetch_request *in = request->body;
    struct reader reader = {.replica_id = fetch_replica_id(request),
                            .broker_epoch = in->replica_state.replica_epoch,
                            .rack = in->rack_id,
                            .listener = request->listener->name};
    if (!reader_sees_uncommitted(&reader)) {
        reader.replica_id = CONSUMER_REPLICA_ID;
        reader.reads_committed = in->isolation_level == ISOLATION_READ_COMMITTED;
        reader.can_be_redirected = request->version >= FIRST_VERSION_WITH_RACK;
    }
    return reader;
}

static unsigned urgent_events(const struct fetch *fetch)
{
    unsigned events = PARTITION_WRITTEN | PARTITION_NEW_EPOCH | PARTITION_NEW_ROLE;
    if (!reader_is_follower(&fetch->reader) ||
        fetch->request->broker->config->rack_aware_replica_selector)
        events |= PARTITION_COMMITTED;
    return events;
}

void handle_fetch(struct broker *broker, struct request *request)
{
    const struct fetch_request *in = request->body;
    struct fetch *fetch = ARENA_NEW(&request->arena, struct fetch, 1);
    fetch->request = request;
    fetch->reader = identify_reader(request);
    task_init(&fetch->look_again, broker->os, look_again, fetch);

    enum kafka_error error;
    fetch->session = fetch_session_acquire(broker->fetch_sessions, request,
                                           fetch->reader.replica_id, &fetch->look_again, &error);
    if (error) {
        ((struct fetch_response *)request->response)->error_code = error;
        request_reply(request);
        return;
    }
    fetch->session->urgent_events = urgent_events(fetch);
    int64_t limit = min_i64(broker->config->fetch_max_bytes, REPLY_LIMIT_BYTES);
    if (fetch_version_magic(request->version) < BATCH_MAGIC) /* The reply is built in memory. */
        limit = min_i64(limit, (int64_t)budget_expansion_bytes(broker->config) / 2);
    if (throttle_of(fetch))
        limit = min_i64(limit, (int64_t)throttle_fetch_limit(throttle_of(fetch)));
    fetch->max_bytes = (size_t)max_i64(min_i64(in->max_bytes, limit), 0);
    fetch->min_bytes = min_size((size_t)max_i64(in->min_bytes, 0), max_size(fetch->max_bytes, 1));
    fetch->must_reply = in->max_wait_ms <= 0 ||
                        (!fetch->session->entries.count && list_empty(&fetch->session->dirty));
    list_init(&fetch->found);
    timer_init(&fetch->deadline, broker->os, stop_waiting, fetch);
    timer_start(&fetch->deadline, max_i64(in->max_wait_ms, 0));

    request->hurry = stop_waiting;
    request->hurry_arg = fetch;
    request->yields = reader_is_follower(&fetch->reader);
    if (reader_sees_uncommitted(&fetch->reader))
        request_reads_uncommitted(request);
    look(fetch, true);
}
