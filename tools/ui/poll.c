#include "tools/ui/poll.h"

#include "config/setting.h"
#include "tools/cli/output.h"
#include "tools/cluster/addresses.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/consumers.h"
#include "tools/cluster/survey.h"

/* Whoever can write to ZooKeeper can register any host, and one that -b refuses ends the run. */
static void list_addresses(const struct picture *live, struct buf *list)
{
    VEC_EACH (broker, &live->brokers) {
        for (struct slice rest = slice_from(broker->bootstrap), item;
             list_text_next(&rest, &item);) {
            struct address address;
            if (address_parse(item, &address) && address.host.len > 0 && address.port > 0)
                buf_printf(list, "%s%.*s", list->len ? "," : "", SLICE_ARGS(item));
        }
    }
}

static json_t *describe_groups(struct cli *cli, const struct picture *picture)
{
    struct ids silent = {0};
    json_t *listed = listing_gather(cli, &group_listing, &silent), *groups = json_array();
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *row = json_array_get(listed, i);
        struct problem problem;
        json_t *group = consumers_describe(cli, picture, text_in(row, "group"),
                                           (int32_t)number_in(row, "coordinator"), &problem);
        if (group)
            json_array_append_new(groups, group);
    }
    json_decref(listed);
    return groups;
}

static json_t *ask(struct cli *cli, struct picture *live)
{
    struct picture picture;
    struct problem problem;
    json_t *groups = json_null();
    if (survey_try(cli, NULL, &picture, &problem)) {
        survey_minimums(cli, &picture, false);
        MAP_EACH (topic, &picture.topics, struct seen_topic) {
            struct seen_topic *own = picture_topic(live, slice_from(topic->name));
            if (own && topic->min_insync_replicas != UNKNOWN)
                own->min_insync_replicas = topic->min_insync_replicas;
        }
        groups = describe_groups(cli, &picture);
    }
    picture_free(&picture);
    return groups;
}

/* Each poll is a run of its own, with -b for the brokers that are registered now. */
json_t *poll_brokers(const struct cli *cli, struct picture *live)
{
    struct buf addresses = {0};
    list_addresses(live, &addresses);
    if (addresses.len == 0)
        return json_null();
    struct cli run = {.command = cli->command,
                      .os = cli->os,
                      .net = cli->net,
                      .credentials = cli->credentials,
                      .cluster_id = cli->cluster_id};
    VEC_PUSH(&run.options, (struct given_option){"bootstrap", buf_text(&addresses)});
    json_t *groups = ask(&run, live);
    brokers_close(&run);
    VEC_FREE(&run.options);
    arena_free(&run.arena);
    buf_free(&addresses);
    return groups;
}
