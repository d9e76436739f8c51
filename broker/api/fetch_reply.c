#include "api/codec_lane.h"
#include "api/fetch.h"
#include "api/redirect.h"
#include "os/file.h"
#include "wire/downconvert.h"

enum {
    FIRST_VERSION_WITH_STORAGE_ERROR = 6,
    FIRST_VERSION_WITH_ENDPOINTS = 16,
};

/* Workers take time, in which the role may have ended or a truncation replaced the bytes. */
static void drop_void_records(struct fetch_entry *entry)
{
    const struct partition *partition = entry->waiter.partition;
    if (entry->range.len && (!partition || log_generation(partition->log) != entry->generation))
        fetch_entry_drop_records(entry);
}

static void list_aborted(struct arena *arena, const struct fetch_entry *entry,
                         struct fetch_response_partition *out)
{
    WIRE_ARRAY(arena, out, aborted_transactions, fetch_response_aborted_transaction,
               entry->aborted_count);
    for (size_t i = 0; i < entry->aborted_count; i++)
        out->aborted_transactions[i] = (struct fetch_response_aborted_transaction){
            .producer_id = entry->aborted[i].producer_id,
            .first_offset = entry->aborted[i].first_offset};
}

static void describe(struct request *request, const struct fetch_entry *entry,
                     struct fetch_response_partition *out)
{
    const struct fetch_request *in = request->body;
    const struct read_view *view = &entry->view;
    *out = fetch_response_partition_defaults;
    out->partition_index = entry->index;
    out->error_code = view->error;
    if (view->error == KAFKA_STORAGE_ERROR && request->version < FIRST_VERSION_WITH_STORAGE_ERROR)
        out->error_code = KAFKA_NOT_LEADER_OR_FOLLOWER;
    out->high_watermark = view->high_watermark;
    out->last_stable_offset = view->last_stable;
    out->log_start_offset = view->start_offset;
    out->diverging_epoch.epoch = view->diverging.epoch;
    out->diverging_epoch.end_offset = view->diverging.end_offset;
    out->preferred_read_replica = view->preferred_replica;
    bool is_unknown_or_denied = view->error == KAFKA_UNKNOWN_TOPIC_OR_PARTITION ||
                                view->error == KAFKA_UNKNOWN_TOPIC_ID ||
                                view->error == KAFKA_TOPIC_AUTHORIZATION_FAILED;
    if (!is_unknown_or_denied && (view->error || in->isolation_level != ISOLATION_READ_COMMITTED))
        out->aborted_transactions_count = -1;
    else if (entry->aborted_count)
        list_aborted(&request->arena, entry, out);

    out->records.bytes = buf_slice(&entry->converted);
    if (entry->range.len && !entry->converted.data && !view->error)
        out->records.range = entry->range;
}

static void add_redirects(struct request *request)
{
    struct fetch_response *response = request->response;
    struct redirects redirects = {0};
    WIRE_EACH (topic, response, responses) {
        WIRE_EACH (out, topic, partitions) {
            const struct topic_metadata *known = NULL;
            if (error_calls_for_redirect(out->error_code))
                known = metadata_topic_by_id(&request->broker->metadata, topic->topic_id);
            if (!known)
                continue;
            struct leader_hint leader =
                redirects_add(&redirects, request, slice_from(known->name), out->partition_index);
            out->current_leader = (struct fetch_response_current_leader){leader.id, leader.epoch};
        }
    }
    if (!redirects.count)
        return;
    WIRE_ARRAY(&request->arena, response, node_endpoints, fetch_response_node_endpoint,
               redirects.count);
    for (int32_t i = 0; i < redirects.count; i++) {
        const struct leader_endpoint *leader = &redirects.endpoints[i];
        response->node_endpoints[i] = (struct fetch_response_node_endpoint){.node_id = leader->id,
                                                                            .host = leader->host,
                                                                            .port = leader->port,
                                                                            .rack = leader->rack};
    }
}

static void build_response(struct fetch *fetch)
{
    struct request *request = fetch->request;
    struct fetch_response *response = request->response;
    size_t count = 0;
    LIST_EACH (entry, &fetch->found, struct fetch_entry, found_link)
        count++;
    response->session_id = fetch->session->id;
    response->responses = ARENA_NEW(&request->arena, struct fetch_response_topic, count);
    struct fetch_response_partition *next =
        ARENA_NEW(&request->arena, struct fetch_response_partition, count);

    struct fetch_response_topic *topic = NULL;
    LIST_EACH (entry, &fetch->found, struct fetch_entry, found_link) {
        if (!topic || !slice_equal(topic->topic, entry->topic) ||
            !uuid_equal(topic->topic_id, entry->topic_id)) {
            topic = &response->responses[response->responses_count++];
            *topic = (struct fetch_response_topic){
                .topic = entry->topic, .topic_id = entry->topic_id, .partitions = next};
        }
        topic->partitions_count++;
        drop_void_records(entry);
        describe(request, entry, next++);
    }
    if (request->version >= FIRST_VERSION_WITH_ENDPOINTS)
        add_redirects(request);
}

/* Entries stay dirty, for the next request to look at again. Those that had records go to the
 * back, so that a busy partition cannot use up every reply. */
static void record_as_sent(struct fetch_session *session, struct fetch_entry *entry)
{
    entry->sent_high_watermark = entry->view.high_watermark;
    entry->sent_start_offset = entry->view.start_offset;
    if (entry->range.len) {
        if (session->replica_id >= 0)
            partition_count_replicated(entry->waiter.partition, entry->range.len);
        else
            partition_count_consumed(entry->waiter.partition, entry->range.len);
        list_remove(&entry->dirty_link);
        list_append(&session->dirty, &entry->dirty_link);
    }
    fetch_entry_drop_records(entry);
}

static void send_reply(void *arg)
{
    struct fetch *fetch = arg;
    build_response(fetch);

    /* The reply frees fetch, and needs the entries until then. */
    struct fetch_session *session = fetch->session;
    struct list sent;
    list_init(&sent);
    list_splice(&sent, &fetch->found);
    task_cancel(&fetch->look_again);
    request_reply(fetch->request);
    for (struct fetch_entry *entry; (entry = LIST_POP(&sent, struct fetch_entry, found_link));)
        record_as_sent(session, entry);
    fetch_session_release(session);
}

static enum kafka_error convert_entry(const struct fetch *fetch, struct fetch_entry *entry)
{
    struct file_range range = entry->range;
    char *bytes = xmalloc(range.len);
    ssize_t got =
        file_read(fetch->request->broker->os, range.file->fd, bytes, range.len, range.position);
    buf_reserve(&entry->converted, 1);
    enum kafka_error error = KAFKA_STORAGE_ERROR;
    if (got >= 0)
        error = downconvert((struct slice){bytes, (size_t)got},
                            fetch_version_magic(fetch->request->version), entry->position.offset,
                            max_size(range.len, (size_t)max_i64(entry->max_bytes, 0)),
                            &entry->converted);
    /* A first batch that was cut short tells an old client to raise its limit. */
    struct batch_header header;
    if (!error && batch_peek((struct slice){bytes, (size_t)got}, &header) != BATCH_WHOLE)
        buf_append(&entry->converted, bytes, (size_t)got);
    free(bytes);
    return error;
}

/* On a worker. Until it ends, the state thread leaves the findings alone. */
static void convert_all(void *arg)
{
    struct fetch *fetch = arg;
    LIST_EACH (entry, &fetch->found, struct fetch_entry, found_link) {
        enum kafka_error error = entry->range.len ? convert_entry(fetch, entry) : KAFKA_NONE;
        if (error)
            entry->view = read_view_of_error(error);
    }
}

void fetch_reply(struct fetch *fetch)
{
    struct request *request = fetch->request;
    if (fetch->found_bytes && request->client && !reader_is_follower(&fetch->reader) &&
        fetch_version_magic(request->version) < BATCH_MAGIC)
        codec_lane_submit(request, convert_all, send_reply, fetch);
    else
        send_reply(fetch);
}
