/* odradek check: whether a Kafka broker can be swapped for ours, by the rules of our start. */
#include <errno.h>
#include <unistd.h>

#include "cluster/identity.h"
#include "cluster/obstacles.h"
#include "config/dynamic.h"
#include "log/inspect.h"
#include "net/tls/keyring.h"
#include "os/linux/settings_file.h"
#include "os/note.h"
#include "tools/cli/output.h"
#include "tools/cluster/keeper.h"
#include "tools/cluster/quotas.h"
#include "tools/commands.h"
#include "zk/cluster_nodes.h"
#include "zk/configs.h"
#include "zk/paths.h"

enum {
    PATIENCE_MS = 60000,
    LINE_WIDTH = 100,
};

static const struct {
    const char *key;
    const char *title;
    enum tone tone;
} kinds[] = {
    [FINDING_HONOURED] = {"honoured", "Honoured", TONE_GOOD},
    [FINDING_NO_EFFECT] = {"no_effect", "Without meaning here", TONE_STRONG},
    [FINDING_WARNING] = {"warnings", "Warnings", TONE_WARNING},
    [FINDING_BLOCKING] = {"blocking", "Blocking", TONE_BAD},
};

struct check {
    struct cli *cli;
    struct broker_config *config;
    struct findings findings;
    struct disk_identity disk;
    int32_t broker_id;
    bool searched;
};

static void review_settings(struct check *check)
{
    const char *path = cli_argument(check->cli, 0);
    struct buf text = {0};
    struct problem problem;
    if (!settings_file_read(path, &text, &problem))
        fail("%s.", problem.text);
    VEC(const char *) overrides = {0};
    VEC_EACH (option, &check->cli->options) {
        if (strcmp(option->name, "override") == 0)
            VEC_PUSH(&overrides, option->value);
    }
    check->config =
        config_review(&(struct config_input){.file_name = path,
                                             .text = buf_slice(&text),
                                             .environment = (const char *const *)environ,
                                             .overrides = overrides.items,
                                             .override_count = overrides.count,
                                             .read_file = settings_file_read},
                      &check->findings);
    VEC_FREE(&overrides);
    buf_free(&text);
}

static struct membership_options membership_of(const struct check *check)
{
    return (struct membership_options){.config = check->config,
                                       .stored_broker_id = check->disk.broker_id,
                                       .stored_cluster_id = check->disk.cluster_id,
                                       .stored_in = check->disk.path};
}

static void inspect_data(struct check *check)
{
    struct findings *findings = &check->findings;
    size_t warnings = findings_count(findings, FINDING_WARNING);
    log_dirs_inspect(check->cli->os, check->config, &check->disk, findings);
    if (findings_count(findings, FINDING_WARNING) > warnings)
        findings_block(findings, "Not all of log.dirs can be read. Run this as the broker's user, "
                                 "and replace a disk that has failed.");
    VEC_EACH (dir, &check->config->log_dirs) {
        if (access(*dir, W_OK) == 0)
            continue;
        if (errno == ENOENT)
            findings_warn(findings,
                          "%s does not exist, so the broker would start without its data.", *dir);
        else
            findings_warn(findings, "This user cannot write to %s: %s. The broker's user must.",
                          *dir, os_error_text(-errno));
    }

    struct membership_options membership = membership_of(check);
    struct problem problem;
    if (!identity_is_possible(&membership, &problem))
        findings_block(findings, "%s.", problem.text);
    check->broker_id =
        check->config->broker_id >= 0 ? check->config->broker_id : check->disk.broker_id;
}

static void obstacles_found(void *arg, const struct findings *found)
{
    struct check *check = arg;
    VEC_EACH (finding, &found->list)
        findings_add(&check->findings, finding->kind, finding->setting, "%s", finding->text);
    check->searched = true;
}

static void compare_cluster_ids(struct check *check)
{
    struct cli *cli = check->cli;
    struct znode node = {.path = ZK_CLUSTER_ID};
    keeper_read(cli, &node, 1);
    struct membership_options membership = membership_of(check);
    struct problem problem;
    if (node.error)
        problem_set(&problem, "%s", zk_error_text(node.error));
    else
        cli->cluster_id = zk_cluster_id_decode(&cli->arena, node.data, &problem);

    if (!cli->cluster_id && node.error != ZK_NO_NODE)
        findings_block(&check->findings, ZK_CLUSTER_ID " cannot be read: %s.", problem.text);
    else if (!identity_fits_cluster(&membership, cli->cluster_id, &problem))
        findings_block(&check->findings, "%s.", problem.text);
    else if (!cli->cluster_id)
        findings_warn(&check->findings, "There is no cluster at %s, so the broker would found one.",
                      cli->keeper->address);
}

/* What is wrong with them is among the obstacles. */
static void apply_stored_settings(struct check *check)
{
    struct znode node = {.path = zk_broker_config_path(&check->cli->arena, check->broker_id)};
    keeper_read(check->cli, &node, 1);
    struct overrides stored = {0};
    struct problem problem;
    if (!node.error && zk_config_decode(node.data, &stored, &problem))
        (void)config_dynamic_apply(check->config, LAYER_BROKER, &stored, &problem);
    overrides_free(&stored);
}

static void try_certificates(struct check *check)
{
    struct problem problem;
    struct keyring *keyring = keyring_load(check->cli->net, check->config, &problem);
    if (!keyring)
        findings_block(&check->findings, "%s.", problem.text);
    keyring_free(keyring);
}

static void search_zookeeper(struct check *check)
{
    struct cli *cli = check->cli;
    const struct broker_config *config = check->config;
    const char *address =
        arena_printf(&cli->arena, "%s%s", config->zookeeper_servers, config->zookeeper_chroot).data;
    struct problem problem;
    cli->zookeeper_logins = config->zookeeper_logins;
    if (!keeper_try(cli, address, &problem)) {
        findings_block(&check->findings,
                       "ZooKeeper at %s does not answer, so the cluster was not checked. Start it, "
                       "or correct zookeeper.connect.",
                       config->zookeeper_servers);
        return;
    }
    obstacles_search(cli->keeper->scope, config, check->broker_id, obstacles_found, check);
    if (!cli_await(cli, &check->searched, PATIENCE_MS))
        fail("ZooKeeper at %s has stopped answering. Try again.", address);
    stored_quotas_review(cli, &check->findings);
    compare_cluster_ids(check);
    apply_stored_settings(check);
}

static json_t *report_json(const struct check *check, bool swappable)
{
    json_t *report =
        json_pack("{s:b, s:o, s:o}", "swappable", swappable, "broker", json_known(check->broker_id),
                  "cluster_id", json_text(check->cli->cluster_id));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        json_object_set_new(report, kinds[i].key, json_array());
    VEC_EACH (finding, &check->findings.list)
        json_array_append_new(json_object_get(report, kinds[finding->kind].key),
                              json_pack("{s:o, s:o}", "setting", json_text(finding->setting),
                                        "text", json_text(finding->text)));
    return report;
}

/* The settings of one kind; with a reason, only those that have it. */
static void print_names(const struct findings *findings, enum finding_kind kind, const char *reason)
{
    const char *indent = reason ? "    " : "  ";
    size_t column = 0;
    VEC_EACH (finding, &findings->list) {
        if (finding->kind != kind || (reason && strcmp(finding->text, reason) != 0))
            continue;
        if (column && column + strlen(finding->setting) >= LINE_WIDTH) {
            say_nothing();
            column = 0;
        }
        const char *gap = column ? "  " : indent;
        print(TONE_PLAIN, "%s%s", gap, finding->setting);
        column += strlen(gap) + strlen(finding->setting);
    }
    say_nothing();
}

static bool repeats_a_reason(const struct findings *findings, const struct finding *finding)
{
    for (const struct finding *earlier = findings->list.items; earlier < finding; earlier++) {
        if (strcmp(earlier->text, finding->text) == 0)
            return true;
    }
    return false;
}

static void print_kind(const struct findings *findings, enum finding_kind kind)
{
    size_t count = findings_count(findings, kind);
    if (count == 0)
        return;
    say(kinds[kind].tone, "%s (%zu)", kinds[kind].title, count);
    if (kind == FINDING_HONOURED)
        print_names(findings, kind, NULL);
    VEC_EACH (finding, &findings->list) {
        if (finding->kind != kind || kind == FINDING_HONOURED ||
            repeats_a_reason(findings, finding))
            continue;
        say(TONE_PLAIN, "  %s", finding->text);
        if (kind == FINDING_NO_EFFECT)
            print_names(findings, kind, finding->text);
    }
    say_nothing();
}

static void print_report(const struct check *check, bool swappable)
{
    for (enum finding_kind kind = 0; kind < COUNT_OF(kinds); kind++)
        print_kind(&check->findings, kind);
    const char *name = check->broker_id < 0
                           ? "This broker"
                           : arena_printf(&check->cli->arena, "Broker %d", check->broker_id).data;
    if (swappable)
        say(TONE_GOOD, "%s can be swapped.", name);
    else
        say(TONE_BAD, "%s cannot be swapped as it is.", name);
}

static int run(struct cli *cli)
{
    struct check check = {.cli = cli, .disk = DISK_IDENTITY_UNKNOWN};
    review_settings(&check);
    inspect_data(&check);
    if (check.config->zookeeper_servers)
        search_zookeeper(&check);
    if (check.config->inter_broker_listener_name)
        try_certificates(&check);

    bool swappable = findings_count(&check.findings, FINDING_BLOCKING) == 0;
    if (cli->json)
        print_json(report_json(&check, swappable));
    else
        print_report(&check, swappable);
    findings_free(&check.findings);
    disk_identity_free(&check.disk);
    config_free(check.config);
    return swappable ? EXIT_FINE : EXIT_UNWELL;
}

const struct command check_command = {
    .name = "check",
    .arguments = "FILE",
    .summary = "Say whether a Kafka broker can be swapped for this one",
    .details =
        "Reads FILE, a server.properties, then its log directories and its ZooKeeper, and\n"
        "changes nothing. The broker may be running. Run it as that broker's user, with the\n"
        "same KAFKA_* variables. Exits with 1 if anything blocks.",
    .example = "check /etc/kafka/server.properties",
    OPTIONS({"override", "KEY=VALUE", "As the broker is given. May be repeated", 0}),
    .names_own_cluster = true,
    .run = run,
};
