/* odradek ui: serves the status page, and the JSON that it asks for. */
#include <inttypes.h>
#include <signal.h>

#include "os/linux/http.h"
#include "os/linux/loop.h"
#include "tools/cluster/addresses.h"
#include "tools/cluster/condenser.h"
#include "tools/cluster/keeper.h"
#include "tools/cluster/status.h"
#include "tools/cluster/survey.h"
#include "tools/cluster/timeline.h"
#include "tools/commands.h"
#include "tools/ui/assets.h"
#include "tools/ui/poll.h"
#include "tools/ui/znode_cache.h"

enum {
    DEFAULT_PORT = 8080,
    MOST_EVENTS = 300,
    POLL_MS = 1000,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
};

struct site {
    struct cli *cli;
    struct server address;
    struct mirror mirror;
    struct timeline *timeline;
    struct condenser *condenser;
    struct znode_cache znodes;
    json_t *events; /* The newest last. */
    json_t *groups;
    uint64_t version; /* Grows with whatever /api/cluster shows. */
    bool watched;     /* A page has asked since the brokers were last polled. */
    bool stopping;
};

static void keep_event(void *arg, const struct timeline_event *event)
{
    static const char *const tones[] = {"", "", "faint", "good", "warning", "bad"};
    struct site *site = arg;
    json_t *json = json_copy(event->json);
    json_object_set_new(json, "tone", json_string(tones[event->tone]));
    json_array_append_new(site->events, json);
    if (json_array_size(site->events) > MOST_EVENTS)
        json_array_remove(site->events, 0);
    site->version++;
}

static void take_change(void *arg, const struct change *change)
{
    struct site *site = arg;
    timeline_take(site->timeline, change);
    site->version++;
}

/* JSON's null if the page has this version already. */
static json_t *cluster_json(struct site *site, const char *known_version)
{
    char version[32];
    snprintf(version, sizeof version, "%" PRIx64, site->version);
    if (known_version && strcmp(known_version, version) == 0)
        return json_null();

    const struct picture *picture = &site->mirror.picture;
    struct arena arena = {0};
    struct status status = status_of(picture, 1, &arena);
    json_t *partitions = json_array();
    for (struct seen_topic **topic = picture_topics(picture, &arena); *topic; topic++) {
        for (size_t i = 0; i < (*topic)->partitions.count; i++)
            json_array_append_new(partitions, partition_json(picture, *topic, i));
    }
    json_t *json = json_pack(
        "{s:s, s:o, s:b, s:o, s:o, s:O}", "version", version, "zookeeper",
        json_text(site->cli->keeper->address), "connected", site->cli->keeper->connected, "status",
        status_json(&status, 0, &arena), "partitions", partitions, "events", site->events);
    arena_free(&arena);
    return json;
}

static int append(const char *bytes, size_t len, void *body)
{
    buf_append(body, bytes, len);
    return 0;
}

static void send_json(struct http_exchange *exchange, json_t *json)
{
    exchange->content_type = "application/json";
    INVARIANT(json_dump_callback(json, append, &exchange->body, JSON_COMPACT | JSON_ENCODE_ANY) ==
              0);
    json_decref(json);
}

static void refuse(struct http_exchange *exchange, unsigned status, const char *why)
{
    exchange->status = status;
    buf_printf(&exchange->body, "%s\n", why);
}

/* Another site could point a name of its own at this address, and so read the page through its
 * visitor's browser. A number or a name without a dot cannot be such a name. */
static bool is_our_name(const struct site *site, const char *header)
{
    struct address address;
    if (!header || !address_parse(slice_from(header), &address))
        return false;
    struct slice host = address.host;
    const char *allowed = cli_option(site->cli, "host");
    return !memchr(host.data, '.', host.len) || strspn(host.data, "0123456789.") == host.len ||
           slice_is(host, site->address.host) || (allowed && slice_is(host, allowed));
}

static void handle(void *arg, struct http_exchange *exchange)
{
    struct site *site = arg;
    const char *znode = http_query(exchange, "path");
    struct slice asset;
    if (!is_our_name(site, exchange->host)) {
        refuse(exchange, HTTP_FORBIDDEN,
               "To be reached by this name, odradek ui needs --host NAME.");
    } else if (strcmp(exchange->path, "/api/cluster") == 0) {
        site->watched = true;
        send_json(exchange, cluster_json(site, http_query(exchange, "version")));
    } else if (strcmp(exchange->path, "/api/groups") == 0) {
        site->watched = true;
        send_json(exchange, json_incref(site->groups));
    } else if (strcmp(exchange->path, "/api/znode") == 0) {
        if (znode && zk_read_valid(znode))
            send_json(exchange, znode_cache_get(&site->znodes, znode));
        else
            refuse(exchange, HTTP_BAD_REQUEST, "Name a znode, as in ?path=/controller");
    } else if ((asset = asset_find(exchange->path, &exchange->content_type)).data) {
        buf_append(&exchange->body, asset.data, asset.len);
    } else {
        refuse(exchange, HTTP_NOT_FOUND, "The status page is at /");
    }
}

static int64_t sum_of_minimums(const struct picture *picture)
{
    int64_t sum = 0;
    MAP_EACH (topic, &picture->topics, struct seen_topic)
        sum += topic->min_insync_replicas;
    return sum;
}

/* The brokers are left alone while nobody looks, and otherwise for as long as they were asked. */
static void poll_until_stopped(struct site *site)
{
    struct cli *cli = site->cli;
    while (!site->stopping) {
        int64_t began_ms = cli->os->now_ms;
        if (site->watched) {
            site->watched = false;
            int64_t minimums = sum_of_minimums(&site->mirror.picture);
            json_t *groups = poll_brokers(cli, &site->mirror.picture);
            json_decref(site->groups);
            site->groups = groups;
            site->version += minimums != sum_of_minimums(&site->mirror.picture);
        }
        cli_await(cli, &site->stopping, max_i64(POLL_MS, cli->os->now_ms - began_ms));
    }
}

static void stop(void *arg)
{
    struct site *site = arg;
    site->stopping = true;
}

static void open_site(struct site *site)
{
    struct cli *cli = site->cli;
    site->events = json_array();
    site->groups = json_null();
    site->version = os_random(cli->os); /* So that an open page notices a restart. */
    site->condenser = condenser_new(cli->os, keep_event, site);
    site->timeline = timeline_new(cli->os, &site->mirror.picture, condenser_take, site->condenser);
    survey_follow(cli, &site->mirror, take_change, site);
    site->znodes.scope = zk_scope_open(cli->keeper->client, (struct zk_observer){0});
}

static void close_site(struct site *site)
{
    znode_cache_free(&site->znodes);
    mirror_stop(&site->mirror);
    timeline_free(site->timeline);
    condenser_free(site->condenser);
    picture_free(&site->mirror.picture);
    json_decref(site->events);
    json_decref(site->groups);
}

static int run(struct cli *cli)
{
    const char *listen = cli_option(cli, "listen");
    struct site site = {
        cli, .address = servers_parse(cli, listen ? listen : "localhost", DEFAULT_PORT).items[0]};
    open_site(&site);
    struct http_server *server;
    int err = http_start(cli->os, site.address.host, site.address.port, handle, &site, &server);
    if (err)
        fail("cannot listen at %s:%d: %s. Choose another address with --listen HOST:PORT.",
             site.address.host, site.address.port, connect_error_text(err));
    loop_on_signal(cli->os, SIGINT, stop, &site);
    loop_on_signal(cli->os, SIGTERM, stop, &site);
    bool ipv6 = strchr(site.address.host, ':') != NULL;
    say(TONE_PLAIN, "The status page is at http://%s%s%s:%d/", ipv6 ? "[" : "", site.address.host,
        ipv6 ? "]" : "", site.address.port);
    fflush(stdout);
    poll_until_stopped(&site);
    http_stop(server);
    close_site(&site);
    return EXIT_FINE;
}

const struct command ui_command = {
    .name = "ui",
    .summary = "Serve a read-only status page",
    .details = "The page asks for no password, so by default only this machine can reach it.",
    .example = "ui --listen localhost:8080",
    OPTIONS({"listen", "HOST:PORT", "Where to serve it (localhost:8080)", 'l'},
            {"host", "NAME", "A domain name by which browsers may also reach it", 0}),
    .text_only = true,
    .run = run,
};
