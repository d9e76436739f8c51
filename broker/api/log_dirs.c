/* DescribeLogDirs and AlterReplicaLogDirs: where this broker keeps each replica. */
#include "api/handlers.h"
#include "config/config.h"
#include "log/store.h"

struct logs {
    VEC(struct log *) sorted; /* By topic and partition. */
};

static int compare_logs(const void *a, const void *b)
{
    const struct log *left = *(struct log *const *)a;
    const struct log *right = *(struct log *const *)b;
    int order = strcmp(log_topic(left), log_topic(right));
    return order ? order : log_partition(left) - log_partition(right);
}

static struct logs choose_logs(struct store *store, const struct describe_log_dirs_request *in)
{
    struct logs logs = {0};
    size_t cursor = 0;
    for (struct log *log; in->topics_count < 0 && (log = store_next(store, &cursor));)
        VEC_PUSH(&logs.sorted, log);
    WIRE_EACH (topic, in, topics) {
        WIRE_EACH (index, topic, partitions) {
            struct log *log = store_find(store, topic->topic, *index);
            if (log)
                VEC_PUSH(&logs.sorted, log);
        }
    }
    if (logs.sorted.count)
        qsort(logs.sorted.items, logs.sorted.count, sizeof(struct log *), compare_logs);
    return logs;
}

static void describe_dir(struct describe_log_dirs_response_result *out, const char *path,
                         const struct logs *logs, struct arena *arena)
{
    out->topics = ARENA_NEW(arena, struct describe_log_dirs_response_topic, logs->sorted.count);
    struct describe_log_dirs_response_partition *next =
        ARENA_NEW(arena, struct describe_log_dirs_response_partition, logs->sorted.count);
    struct describe_log_dirs_response_topic *topic = NULL;
    const struct log *previous = NULL;
    VEC_EACH (item, &logs->sorted) {
        const struct log *log = *item;
        struct log_move move = log_move(log);
        if (log == previous || (log_dir_path(log) != path && move.path != path))
            continue;
        previous = log;
        if (!topic || !slice_is(topic->name, log_topic(log))) {
            topic = &out->topics[out->topics_count++];
            topic->name = slice_from(log_topic(log));
            topic->partitions = next;
        }
        topic->partitions_count++;
        bool future = move.path == path;
        *next++ = (struct describe_log_dirs_response_partition){
            .partition_index = log_partition(log),
            .partition_size = future ? move.copied_bytes : log_size_bytes(log),
            .offset_lag = future ? move.offset_lag : 0,
            .is_future_key = future,
        };
    }
}

void handle_describe_log_dirs(struct broker *broker, struct request *request)
{
    struct describe_log_dirs_response *response = request->response;
    struct logs logs = choose_logs(broker->store, request->body);
    WIRE_ARRAY(&request->arena, response, results, describe_log_dirs_response_result,
               broker->config->log_dirs.count);
    struct store_dir dir;
    for (size_t i = 0; store_describe_dir(broker->store, i, &dir); i++) {
        struct describe_log_dirs_response_result *out = &response->results[i];
        out->log_dir = slice_from(dir.path);
        if (dir.failed) {
            out->error_code = KAFKA_STORAGE_ERROR;
            continue;
        }
        out->total_bytes = dir.total_bytes;
        out->usable_bytes = dir.usable_bytes;
        describe_dir(out, dir.path, &logs, &request->arena);
    }
    VEC_FREE(&logs.sorted);
    request_reply(request);
}

void handle_alter_replica_log_dirs(struct broker *broker, struct request *request)
{
    const struct alter_replica_log_dirs_request *in = request->body;
    struct alter_replica_log_dirs_response *response = request->response;
    size_t topic_count = 0;
    WIRE_EACH (dir, in, dirs)
        topic_count += (size_t)dir->topics_count;
    struct alter_replica_log_dirs_response_topic *out_topic = WIRE_ARRAY(
        &request->arena, response, results, alter_replica_log_dirs_response_topic, topic_count);
    WIRE_EACH (dir, in, dirs) {
        WIRE_EACH (topic, dir, topics) {
            out_topic->topic_name = topic->name;
            struct alter_replica_log_dirs_response_partition *out =
                WIRE_ARRAY(&request->arena, out_topic, partitions,
                           alter_replica_log_dirs_response_partition, topic->partitions_count);
            WIRE_EACH (index, topic, partitions) {
                out->partition_index = *index;
                out->error_code = store_move(broker->store, topic->name, *index, dir->path);
                if (out->error_code == KAFKA_REPLICA_NOT_AVAILABLE &&
                    !metadata_partition(&broker->metadata, topic->name, *index))
                    out->error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
                out++;
            }
            out_topic++;
        }
    }
    request_reply(request);
}
