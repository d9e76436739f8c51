#include "integration-tests/bench/generator/load.h"

enum {
    METADATA_VERSION = 12,
    REFRESH_NS = 20 * 1000 * 1000,
};

/* A connection for metadata, one to each broker. */
struct guide {
    struct link link;
    bool asked;
};

static int port_of(const struct metadata_response *metadata, int32_t broker_id)
{
    WIRE_EACH (broker, metadata, brokers)
        if (broker->node_id == broker_id)
            return broker->port;
    return 0;
}

static void note_leaders(struct load *load, const struct metadata_response *metadata)
{
    WIRE_EACH (topic, metadata, topics) {
        WIRE_EACH (described, topic, partitions) {
            if (described->partition_index >= load->options.partitions)
                continue;
            struct partition *partition = &load->partitions[described->partition_index];
            if (described->leader_epoch >= partition->leader_epoch) {
                partition->leader_epoch = described->leader_epoch;
                partition->leader_port = port_of(metadata, described->leader_id);
            }
        }
    }
}

static bool reopen(struct link *link)
{
    int port = link->partition->leader_port;
    if (link->fd < 0 && port && link_connect(link, port))
        link->handler->on_open(link);
    return link->fd >= 0;
}

static void on_metadata(struct link *link, struct slice frame)
{
    struct load *load = link->load;
    struct arena arena = {0};
    CONTAINER_OF(link, struct guide, link)->asked = false;
    note_leaders(load, decode_response(API_METADATA, METADATA_VERSION, frame, &arena));
    arena_free(&arena);

    bool all_open = true;
    PARTITIONS_EACH (p, load) {
        WRITERS_EACH (w, p, load)
            all_open &= reopen(&w->link);
        READERS_EACH (r, p, load)
            all_open &= reopen(&r->link);
    }
    if (all_open)
        load->refresh_due_ns = 0;
}

static void on_guide_lost(struct link *link)
{
    CONTAINER_OF(link, struct guide, link)->asked = false;
}

void leaders_init(struct load *load)
{
    static const struct link_handler handler = {.on_frame = on_metadata, .on_lost = on_guide_lost};
    load->guides = xcalloc(load->options.ports.count, sizeof *load->guides);
    for (size_t i = 0; i < load->options.ports.count; i++)
        link_init(&load->guides[i].link, load, NULL, &handler);
    leaders_seek(load);
}

void leaders_seek(struct load *load)
{
    if (!load->refresh_due_ns)
        load->refresh_due_ns = load->now_ns + REFRESH_NS;
}

void leaders_tick(struct load *load)
{
    if (!load->refresh_due_ns || load->now_ns < load->refresh_due_ns)
        return;
    load->refresh_due_ns = load->now_ns + REFRESH_NS;
    struct metadata_request_topic topic = {.name = slice_from(load->options.topic)};
    struct metadata_request request = {.topics = &topic, .topics_count = 1};
    for (size_t tries = 0; tries < load->options.ports.count; tries++) {
        size_t i = load->next_guide++ % load->options.ports.count;
        struct guide *guide = &load->guides[i];
        if (guide->asked ||
            (guide->link.fd < 0 && !link_connect(&guide->link, load->options.ports.items[i])))
            continue;
        guide->asked = true;
        link_request(&guide->link, API_METADATA, METADATA_VERSION, &request);
        return;
    }
}

void leaders_blame(struct link *link, int16_t error)
{
    switch (error) {
    case KAFKA_UNKNOWN_TOPIC_OR_PARTITION:
    case KAFKA_LEADER_NOT_AVAILABLE:
    case KAFKA_NOT_LEADER_OR_FOLLOWER:
    case KAFKA_REQUEST_TIMED_OUT:
    case KAFKA_NOT_ENOUGH_REPLICAS:
    case KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case KAFKA_OFFSET_NOT_AVAILABLE:
        link_fail(link);
        break;
    default:
        die("partition %d answered %s", link->partition->index, kafka_error_name(error));
    }
}
