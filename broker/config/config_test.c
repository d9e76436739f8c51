#include "config/config_testing.h"
#include "config/state.h"
#include "config/table.h"
#include "wire/base/unit_testing.h"

static bool remarks(const struct broker_config *config, const char *part)
{
    VEC_EACH (remark, &config->state->remarks) {
        if (strstr(remark->text, part))
            return true;
    }
    return false;
}

UNIT_TEST(every_row_has_a_valid_default_a_reason_and_a_name_of_its_own)
{
    struct setting_cursor cursor = {0};
    for (const struct setting *setting; (setting = setting_next(&cursor));) {
        struct problem problem = {""};
        ck_assert(setting->doc);
        ck_assert_msg(!setting->default_text ||
                          setting_check(setting, slice_from(setting->default_text), &problem),
                      "%s %s", setting->name, problem.text);
        ck_assert(!setting->fallback || setting_fallback(setting));
        for (enum setting_scope scope = SCOPE_BROKER; scope <= SCOPE_TOPIC; scope++) {
            const char *name = setting_name_in(setting, scope);
            ck_assert(!name || setting_find(scope, slice_from(name)) == setting);
        }
    }
}

UNIT_TEST(a_wrong_setting_is_refused_with_its_place_and_what_is_allowed)
{
    static const char *const cases[][2] = {
        {"\nnum.partitions=many", "test:2: num.partitions must be a whole number from 1 to"},
        {"num.partitions=2147483648", "to 2147483647, not '2147483648'"},
        {"num.partitions=3 # three", "A comment needs a line of its own"},
        {"delete.topic.enable=yes", "must be true or false"},
        {"compression.type=brotli", "one of uncompressed, gzip"},
        {"log.retention.hours=0", "test:1: log.retention.hours must be above 0"},
        {"log.dirs=/a,/a/", "lists /a twice"},
        {"broker.id=1001", "at most reserved.broker.max.id"},
        {"broker.id=1\nnode.id=2", "test:2: node.id must equal broker.id"},
        {"replica.lag.time.max.ms=100", "must be at least replica.fetch.wait.max.ms"},
        {"listeners=localhost:9092", "NAME://host:port"},
        {"listeners=PLAINTEXT://:70000", "ports up to 65535"},
        {"listeners=PLAINTEXT://0.0.0.0:1", "advertised.listeners"},
        {"listeners=IN://:1", "Add IN:PLAINTEXT to listener.security.protocol.map"},
        {"security.inter.broker.protocol=SSL", "has none named SSL"},
        {"security.inter.broker.protocol=SSL\ninter.broker.listener.name=PLAINTEXT", "Remove it"},
        {"listener.name.a.b.principal.builder.class=Mine", "plug-ins"},
        {"listeners=PLAINTEXT://:1,plaintext://:2", "has PLAINTEXT twice"},
        {"listeners=PLAINTEXT://:1,SSL://:1", "has port 1 twice"},
        {"listeners=,", "must have at least one"},
        {"listener.security.protocol.map=PLAINTEXT:TLS", "a list of NAME:PROTOCOL"},
        {"broker.id.generation.enable=false", "broker.id must be set"},
        {"max.connections.per.ip.overrides=[::1]:2,somehost:1", "with numeric addresses"},
        {"max.connections.per.ip.overrides=192.0.2.1:-1", "a list of ADDRESS:COUNT"},
        {"advertised.listeners=OUT://h:1", "not in listeners"},
        {"inter.broker.listener.name=IN", "must name one of listeners"},
        {"authorizer.class.name=kafka.Acls", "or kafka.security.authorizer.AclAuthorizer"},
        {"super.users=User:a;b", "like User:broker;User:admin"},
        {"process.roles=broker", "ZooKeeper mode only"},
        {"zookeeper.connect=a:1/k,b:1/k", "at most one chroot"},
        {"zookeeper.conect=a", "Did you mean zookeeper.connect?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct problem problem;
        ck_assert_msg(!config_try(cases[i][0], &problem), "%s passed", cases[i][0]);
        ck_assert_contains(problem.text, cases[i][1]);
    }
}

UNIT_TEST(a_refused_password_is_not_repeated)
{
    struct problem problem;
    ck_assert(!config_try("delegation.token.secret.key=sesame", &problem));
    ck_assert(!strstr(problem.text, "sesame"));
}

UNIT_TEST(what_is_not_acted_on_gets_a_remark)
{
    struct broker_config *config =
        config_from("num.partition=2\nretention.ms=1\nnum.io.threads=2\nbroker.id=1\nbroker.id=2");
    ck_assert(remarks(config, "test:1: 'num.partition' is not a broker setting. Did you mean "
                              "num.partitions?"));
    ck_assert(remarks(config, "Did you mean log.retention.ms?"));
    ck_assert(remarks(config, "test:3: num.io.threads has no effect"));
    ck_assert(remarks(config, "test:5: broker.id replaces its value from test:4"));
    config_free(config);
}

UNIT_TEST(a_listeners_setting_under_a_name_that_is_never_read_gets_a_remark)
{
    struct broker_config *config =
        config_from("listener.name.other.max.connections=1\n"
                    "listener.name.plaintext.SCRAM-SHA-512.connections.max.reauth.ms=1\n"
                    "listener.name.plaintext.plain.ssl.client.auth=required\n"
                    "listener.name.plaintext.scram-sha-512.connections.max.reauth.ms=1\n"
                    "listener.name.plaintext.ssl.client.auth=required\n");
    ck_assert(remarks(config, "test:1: listener.name.other.max.connections is ignored"));
    ck_assert(remarks(config, "as listener.name.LISTENER.MECHANISM.connections.max.reauth.ms, in"));
    ck_assert(remarks(config, "as listener.name.LISTENER.ssl.client.auth, in"));
    ck_assert_int_eq(config->state->remarks.count, 3);
    config_free(config);
}

UNIT_TEST(quotes_and_comments_in_a_text_get_a_remark)
{
    struct broker_config *config = config_from("log.dirs=\"/data\"\nbroker.rack=a # zone");
    ck_assert(remarks(config, "log.dirs is <\"/data\">"));
    ck_assert(remarks(config, "broker.rack is <a # zone>"));
    config_free(config);
}

UNIT_TEST(overrides_beat_variables_which_beat_the_file)
{
    const char *const environment[] = {"KAFKA_CFG_NUM_PARTITIONS=4", "KAFKA_NUM_PARTITIONS=3",
                                       "KAFKA_BROKER_ID=2",          "KAFKA_BROKER_RACK=b",
                                       "KAFKA_PORT=tcp://h:9092",    "KAFKA_HEAP_OPTS=-Xmx1g",
                                       "KAFKA_A_B__C___D=1",         NULL};
    const char *const overrides[] = {"broker.rack=c"};
    struct config_input input = {.file_name = "test",
                                 .text = SLICE("zookeeper.connect=zk\nbroker.id=1"),
                                 .environment = environment,
                                 .overrides = overrides,
                                 .override_count = 1};
    struct problem problem;
    struct broker_config *config = config_load(&input, &problem);
    ck_assert_int_eq(config->num_partitions, 4);
    ck_assert_int_eq(config->broker_id, 2);
    ck_assert_str_eq(config->broker_rack, "c");
    ck_assert_int_eq(config->state->remarks.count, 1);
    ck_assert(remarks(config, "variable KAFKA_A_B__C___D: 'a.b_c-d' is not"));
    config_free(config);
}

UNIT_TEST(the_finest_unit_of_a_time_wins)
{
    struct broker_config *config =
        config_from("log.retention.hours=1\nlog.retention.minutes=2\nlog.roll.hours=3");
    ck_assert_int_eq(config->topic_defaults.retention_ms, 120000);
    ck_assert_int_eq(config->topic_defaults.segment_ms, 10800000);
    config_free(config);
}

UNIT_TEST(reads_listeners_and_the_ensemble)
{
    struct broker_config *config = config_from("listeners=in://[::1]:1, OUT://:2\n"
                                               "advertised.listeners=IN://[::1]:1,OUT://far:3\n"
                                               "listener.security.protocol.map=IN:PLAINTEXT,"
                                               "OUT:PLAINTEXT\n"
                                               "inter.broker.listener.name=in\n"
                                               "zookeeper.connect=a, b:1/x/y\n");
    const struct listener_config *outside = config_listener(config, "OUT");
    ck_assert_str_eq(config->inter_broker_listener_name, "IN");
    ck_assert_str_eq(config_listener(config, "IN")->host, "::1");
    ck_assert_str_eq(outside->host, "");
    ck_assert_str_eq(outside->advertised_host, "far");
    ck_assert_int_eq(outside->advertised_port, 3);
    ck_assert_str_eq(config->zookeeper_servers, "a:2181,b:1");
    ck_assert_str_eq(config->zookeeper_chroot, "/x/y");
    config_free(config);
}

static bool apply(struct broker_config *config, enum config_layer layer, const char *value)
{
    struct overrides settings = {0};
    struct problem problem;
    if (value)
        overrides_set(&settings, SLICE("log.retention.ms"), slice_from(value));
    bool applied = config_dynamic_apply(config, layer, &settings, &problem);
    overrides_free(&settings);
    return applied;
}

UNIT_TEST(a_brokers_dynamic_setting_beats_the_clusters_which_beats_the_file)
{
    struct broker_config *config = config_from("log.retention.ms=1");
    ck_assert(apply(config, LAYER_BROKER, "3") && apply(config, LAYER_CLUSTER, "2"));
    ck_assert_int_eq(config->topic_defaults.retention_ms, 3);
    ck_assert(apply(config, LAYER_BROKER, NULL));
    ck_assert_int_eq(config->topic_defaults.retention_ms, 2);
    ck_assert(apply(config, LAYER_CLUSTER, NULL));
    ck_assert_int_eq(config->topic_defaults.retention_ms, 1);
    config_free(config);
}

UNIT_TEST(nothing_expires_while_a_dynamic_setting_is_wrong)
{
    struct broker_config *config = config_from("log.retention.ms=1");
    ck_assert(!apply(config, LAYER_CLUSTER, "for ever"));
    ck_assert_int_eq(config->topic_defaults.retention_ms, -1);
    ck_assert(apply(config, LAYER_CLUSTER, "2"));
    ck_assert_int_eq(config->topic_defaults.retention_ms, 2);
    config_free(config);
}
