#include "tools/cluster/brokers.h"

#include <errno.h>

#include "config/describe.h"
#include "net/peer.h"
#include "tools/cli/output.h"
#include "tools/cluster/addresses.h"
#include "tools/cluster/credentials.h"
#include "tools/cluster/keeper.h"
#include "zk/broker_node.h"
#include "zk/paths.h"

#define CLIENT_ID "odradek"

enum {
    PATIENCE_MS = 4000,
    METADATA_VERSION = 9,
};

struct link {
    int32_t id;
    struct server address;
    struct peer *peer;
    int err; /* Of the call that failed. */
};

struct brokers {
    VEC(struct server) seeds;
    VEC(struct link) links; /* The live brokers, as the last metadata had them. */
    int32_t controller_id;
    int32_t informant_id; /* One that is known to answer. */
};

/* One request, sent to any number of peers, of which the first to answer counts. */
struct exchange {
    struct call call;
    const char *cluster_id;
    size_t pending;
    bool over;
    int err;
    const void *response;
};

struct attempt {
    struct exchange *exchange;
    struct peer *peer;
    bool won;
};

/* A reply lasts only for its callback, so it is written out and read again into the arena. */
static const void *keep(const struct call *call, const void *body)
{
    const struct wire_type *type = wire_api_find(call->api)->response;
    struct chain chain = {0};
    wire_encode(type, call->version, body, &chain);
    struct slice bytes = arena_copy(call->arena, buf_slice(&chain.memory));
    chain_free(&chain);
    struct problem problem;
    return wire_decode(type, call->version, &bytes, call->arena, &problem);
}

/* An address such as localhost:9092 in a registration can lead anywhere from here. */
static int check_informant(const struct metadata_response *metadata, const char *cluster_id)
{
    if (cluster_id && !slice_is(metadata->cluster_id, cluster_id))
        return OTHER_CLUSTER;
    return metadata->brokers_count > 0 ? 0 : NOT_JOINED;
}

static void replied(void *arg, const struct peer_reply *reply)
{
    struct attempt *attempt = arg;
    struct exchange *exchange = attempt->exchange;
    if (exchange->over)
        return;
    int err = reply->err;
    if (!err && exchange->call.api == API_METADATA)
        err = check_informant(reply->body, exchange->cluster_id);
    exchange->response = err ? NULL : keep(&exchange->call, reply->body);
    if (exchange->err != OTHER_CLUSTER && exchange->err != NOT_JOINED && exchange->err != -EACCES)
        exchange->err = err ? err : -EBADMSG;
    attempt->won = exchange->response != NULL;
    exchange->over = attempt->won || --exchange->pending == 0;
}

static struct exchange run_exchange(struct cli *cli, struct call call, struct attempt *attempts,
                                    size_t count)
{
    struct exchange exchange = {call, cli->cluster_id, .pending = count};
    if (!call.arena)
        exchange.call.arena = &cli->arena;
    for (size_t i = 0; i < count; i++) {
        attempts[i].exchange = &exchange;
        peer_send(attempts[i].peer, call.api, call.version, call.body,
                  call.timeout_ms ? call.timeout_ms : PATIENCE_MS, replied, &attempts[i]);
    }
    cli_await(cli, &exchange.over, INT64_MAX);
    for (size_t i = 0; i < count; i++)
        attempts[i].exchange = NULL;
    return exchange;
}

static void drop_links(struct brokers *brokers)
{
    VEC_EACH (link, &brokers->links)
        peer_close(link->peer);
    VEC_FREE(&brokers->links);
}

static void add_seed(struct brokers *brokers, struct server server)
{
    VEC_EACH (seed, &brokers->seeds) {
        if (seed->port == server.port && strcmp(seed->host, server.host) == 0)
            return;
    }
    VEC_PUSH(&brokers->seeds, server);
}

static void learn(struct cli *cli, const struct metadata_response *metadata,
                  struct server informant)
{
    struct brokers *brokers = cli->brokers;
    drop_links(brokers);
    brokers->controller_id = metadata->controller_id;
    brokers->informant_id = -1;
    WIRE_EACH (broker, metadata, brokers) {
        struct server address = {arena_copy(&cli->arena, broker->host).data, broker->port};
        VEC_PUSH(&brokers->links, (struct link){.id = broker->node_id, .address = address});
        bool same_port = address.port == informant.port;
        if (brokers->informant_id < 0 || (same_port && strcmp(address.host, informant.host) == 0))
            brokers->informant_id = broker->node_id;
    }
}

/* Asks every seed at once, as some may be dead, frozen, or on a network that we cannot reach. */
static const struct metadata_response *ask_seeds(struct cli *cli, struct metadata_request *request,
                                                 struct arena *arena, struct problem *problem)
{
    struct brokers *brokers = cli->brokers;
    size_t count = brokers->seeds.count;
    const struct server *seeds = brokers->seeds.items;
    struct attempt *attempts = xcalloc(count, sizeof *attempts);
    for (size_t i = 0; i < count; i++)
        attempts[i].peer = peer_open(cli->net, seeds[i].host, seeds[i].port, CLIENT_ID);
    struct call call = {.api = API_METADATA, METADATA_VERSION, request, .arena = arena};
    struct exchange exchange = run_exchange(cli, call, attempts, count);
    for (size_t i = 0; i < count; i++) {
        peer_close(attempts[i].peer);
        if (attempts[i].won)
            learn(cli, exchange.response, seeds[i]);
    }
    free(attempts);
    if (!exchange.response && exchange.err == -EACCES)
        problem_set(problem, "cannot use the broker at %s:%d%s: %s.", seeds[0].host, seeds[0].port,
                    count > 1 ? " or the other addresses" : "", broker_error_text(cli, -EACCES));
    else if (!exchange.response)
        problem_set(problem,
                    "cannot reach a broker at %s:%d%s: %s. Start one, or name another with -b "
                    "HOST:PORT (ZooKeeper goes with -z).",
                    seeds[0].host, seeds[0].port, count > 1 ? " or the other addresses" : "",
                    broker_error_text(cli, exchange.err));
    return exchange.response;
}

const struct metadata_response *brokers_metadata(struct cli *cli, const char *topic,
                                                 struct arena *arena, struct problem *problem)
{
    VEC_EACH (link, &cli->brokers->links)
        add_seed(cli->brokers, link->address);
    struct metadata_request_topic named = {.name = slice_from(topic)};
    struct metadata_request request = {.topics = &named,
                                       .topics_count = topic ? named.name.len > 0 : -1};
    return ask_seeds(cli, &request, arena, problem);
}

static bool seed_from_zookeeper(struct cli *cli, struct problem *problem)
{
    struct znode ids = {.path = ZK_BROKER_IDS};
    keeper_read(cli, &ids, 1);
    struct znode *nodes = keeper_read_children(cli, &ids);
    const char *other_protocol = NULL;
    for (size_t i = 0; i < ids.child_count; i++) {
        struct zk_broker_node node;
        if (!zk_broker_node_decode(&cli->arena, nodes[i].data, &node, problem))
            continue;
        for (struct zk_endpoint *at = node.endpoints; at < node.endpoints + node.endpoint_count;
             at++) {
            if (strcmp(at->security_protocol, credentials_protocol(cli)) == 0)
                add_seed(cli->brokers, (struct server){at->host, at->port});
            else
                other_protocol = at->security_protocol;
        }
    }
    if (cli->brokers->seeds.count > 0)
        return true;
    if (other_protocol)
        return problem_set(problem,
                           "no broker has a %s listener; for the %s one, " CREDENTIALS_HINT ".",
                           credentials_protocol(cli), other_protocol);
    return problem_set(problem, "no broker is registered at %s. Start one.", cli->keeper->address);
}

static bool seed(struct cli *cli, struct problem *problem)
{
    const char *bootstrap = named_bootstrap(cli);
    if (!bootstrap && keeper_find(cli, problem) && keeper_has_cluster(cli, problem))
        return seed_from_zookeeper(cli, problem);
    if (!bootstrap && named_zookeeper(cli))
        return false;
    struct servers_list list =
        servers_parse(cli, bootstrap ? bootstrap : DEFAULT_BOOTSTRAP, BROKER_PORT);
    for (size_t i = 0; i < list.count; i++)
        add_seed(cli->brokers, list.items[i]);
    return true;
}

bool brokers_try(struct cli *cli, struct problem *problem)
{
    if (cli->brokers)
        return true;
    cli->brokers = NEW(struct brokers);
    if (seed(cli, problem) && ask_seeds(cli, &(struct metadata_request){0}, NULL, problem))
        return true;
    brokers_close(cli);
    return false;
}

void brokers_find(struct cli *cli)
{
    struct problem problem;
    if (!brokers_try(cli, &problem))
        fail("%s", problem.text);
}

static struct link *link_to(struct brokers *brokers, int32_t id)
{
    VEC_EACH (link, &brokers->links) {
        if (link->id == id)
            return link;
    }
    return NULL;
}

const void *brokers_try_call(struct cli *cli, struct call call, struct problem *problem)
{
    if (!brokers_try(cli, problem))
        return NULL;
    struct link *link = link_to(cli->brokers, call.broker_id);
    if (!link) {
        problem_set(problem, "broker %d is down", call.broker_id);
        return NULL;
    }
    if (!link->peer)
        link->peer = peer_open(cli->net, link->address.host, link->address.port, CLIENT_ID);
    if (!link->err) {
        struct exchange exchange =
            run_exchange(cli, call, &(struct attempt){.peer = link->peer}, 1);
        if (exchange.response)
            return exchange.response;
        link->err = exchange.err;
    }
    problem_set(problem, "cannot reach broker %d at %s:%d: %s", link->id, link->address.host,
                link->address.port, broker_error_text(cli, link->err));
    return NULL;
}

const void *brokers_call(struct cli *cli, struct call call)
{
    struct problem problem;
    brokers_find(cli);
    const void *response = brokers_try_call(cli, call, &problem);
    if (!response)
        fail("%s. See odradek status.", problem.text);
    return response;
}

int32_t brokers_controller(struct cli *cli)
{
    brokers_find(cli);
    if (cli->brokers->controller_id < 0)
        fail("the cluster has no controller now. Try again after odradek status --wait.");
    return cli->brokers->controller_id;
}

int32_t brokers_any(struct cli *cli)
{
    brokers_find(cli);
    return cli->brokers->informant_id;
}

struct ids brokers_live(struct cli *cli)
{
    brokers_find(cli);
    struct ids live = {0};
    VEC_EACH (link, &cli->brokers->links)
        live = ids_with(&cli->arena, live, link->id);
    return live;
}

const char *brokers_setting(struct cli *cli, const char *name)
{
    int32_t id = cli->brokers->informant_id;
    struct slice key = slice_from(name);
    struct describe_configs_request_resource resource = {
        RESOURCE_BROKER, arena_printf(&cli->arena, "%d", id), &key, 1};
    struct describe_configs_request request = {.resources = &resource, .resources_count = 1};
    struct problem problem;
    const struct describe_configs_response *response = brokers_try_call(
        cli, (struct call){id, API_DESCRIBE_CONFIGS, 2, .body = &request}, &problem);
    if (!response || response->results_count != 1 || response->results[0].configs_count != 1)
        return NULL;
    return arena_copy(&cli->arena, response->results[0].configs[0].value).data;
}

void brokers_check(int16_t code, struct slice message, const char *format, ...)
{
    if (code == KAFKA_NONE)
        return;
    va_list args;
    va_start(args, format);
    char *what = xvprintf(format, args);
    va_end(args);
    if (message.len > 0)
        fail("cannot %s: %.*s", what, SLICE_ARGS(message));
    fail("cannot %s: the broker answered %s. See odradek status.", what, kafka_error_name(code));
}

void brokers_close(struct cli *cli)
{
    if (!cli->brokers)
        return;
    drop_links(cli->brokers);
    VEC_FREE(&cli->brokers->seeds);
    free(cli->brokers);
    cli->brokers = NULL;
}
