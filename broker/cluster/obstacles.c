#include "cluster/obstacles.h"

#include "config/dynamic.h"
#include "config/table.h"
#include "config/topic_settings.h"
#include "zk/access.h"
#include "zk/client_nodes.h"
#include "zk/configs.h"
#include "zk/controller_nodes.h"
#include "zk/paths.h"

struct search {
    struct zk_scope *scope;
    const struct broker_config *config;
    struct findings findings;
    size_t pending;
    bool cut_short;
    bool found_open;
    obstacles_cb *done;
    void *arg;
};

/* Runs for a znode that exists. */
typedef void judge_cb(struct search *search, const struct zk_result *result);

struct look {
    struct search *search;
    judge_cb *judge;
};

static void looked(void *arg, const struct zk_result *result)
{
    struct look *look = arg;
    struct search *search = look->search;
    search->cut_short |= zk_cut_short(result);
    if (!search->cut_short && !result->error)
        look->judge(search, result);
    else if (result->error == ZK_NO_AUTH)
        findings_block(&search->findings,
                       "%s may not be read with this broker's ZooKeeper login. Give it the login "
                       "of the other brokers, in odradek.zookeeper.login. If Kafka has protected "
                       "the znodes, open them first with zookeeper-security-migration.sh.",
                       result->path);
    free(look);
    if (--search->pending > 0)
        return;
    if (!search->cut_short)
        search->done(search->arg, &search->findings);
    findings_free(&search->findings);
    free(search);
}

static void look_at(struct search *search, enum zk_read_kind kind, const char *path,
                    judge_cb *judge)
{
    struct look look = {search, judge};
    search->pending++;
    zk_read(search->scope, kind, path, false, looked, xmemdup(&look, sizeof look));
}

static void judge_migration(struct search *search, const struct zk_result *result)
{
    findings_block(&search->findings,
                   "%s exists, so a migration to KRaft is under way or over. Stay on Kafka, or "
                   "revert the migration as its manual says, which removes that znode.",
                   result->path);
}

static void judge_controller(struct search *search, const struct zk_result *result)
{
    if (zk_controller_is_kraft(result->data))
        findings_block(&search->findings,
                       "%s is held by a KRaft controller. Stay on Kafka, or revert the migration "
                       "as its manual says.",
                       result->path);
}

static void judge_features(struct search *search, const struct zk_result *result)
{
    const char *name = zk_required_feature(&search->findings.arena, result->data);
    if (name)
        findings_block(&search->findings,
                       "%s asks every broker for the feature %s, which this one lacks. Disable it "
                       "with kafka-features.sh.",
                       result->path, name);
}

static void judge_tokens(struct search *search, const struct zk_result *result)
{
    if (result->stat.child_count > 0)
        findings_block(&search->findings,
                       "%s holds delegation tokens, with which clients could not log in here. Give "
                       "them SCRAM users, and expire the tokens with kafka-delegation-tokens.sh.",
                       result->path);
}

static void judge_protection(struct search *search, const struct zk_result *result)
{
    if (!search->config->zookeeper_set_acl || search->found_open ||
        result->protection >= zk_protection_of(result->path))
        return;
    search->found_open = true;
    findings_add(&search->findings, FINDING_WARNING, OPEN_ZNODES_SETTING,
                 "zookeeper.set.acl protects only new znodes, and %s is still open to strangers. "
                 "Once every broker has that setting, run odradek zk secure.",
                 result->path);
}

/* A znode that cannot be read only holds back retention, which the broker then reports. */
static bool decode(struct search *search, const struct zk_result *result, struct overrides *stored)
{
    struct problem problem;
    if (zk_config_decode(result->data, stored, &problem))
        return true;
    findings_warn(&search->findings, "%s cannot be read: %s.", result->path, problem.text);
    return false;
}

static void judge_broker(struct search *search, const struct zk_result *result)
{
    struct overrides stored = {0};
    if (decode(search, result, &stored))
        config_dynamic_review(search->config, result->path, &stored, &search->findings);
    overrides_free(&stored);
}

static void judge_topic(struct search *search, const struct zk_result *result)
{
    struct overrides stored = {0};
    struct problem why;
    decode(search, result, &stored);
    if (!topic_settings_check_format(search->config, &stored, &why))
        findings_block(&search->findings, "%s: %s", result->path, why.text);
    VEC_EACH (entry, &stored.entries) {
        struct slice name = slice_from(entry->name);
        if (setting_accept(SCOPE_TOPIC, name, slice_from(entry->value), &why))
            continue;
        const struct setting *setting = setting_find(SCOPE_TOPIC, name);
        bool blocks = setting && setting->support == SETTING_UNSUPPORTED;
        findings_add(&search->findings, blocks ? FINDING_BLOCKING : FINDING_WARNING, entry->name,
                     "%s: %s", result->path, why.text);
    }
    overrides_free(&stored);
}

static void judge_topics(struct search *search, const struct zk_result *result)
{
    struct arena arena = {0};
    for (size_t i = 0; i < result->child_count; i++)
        look_at(search, ZK_GET, zk_topic_config_path(&arena, slice_from(result->children[i])),
                judge_topic);
    arena_free(&arena);
}

void obstacles_search(struct zk_scope *scope, const struct broker_config *config, int32_t broker_id,
                      obstacles_cb *done, void *arg)
{
    struct search *search = NEW(struct search);
    *search = (struct search){.scope = scope, .config = config, .done = done, .arg = arg};
    zk_read(scope, ZK_SYNC, ZK_CLUSTER_ID, false, NULL, NULL);
    look_at(search, ZK_EXISTS, ZK_MIGRATION, judge_migration);
    look_at(search, ZK_GET, ZK_CONTROLLER, judge_controller);
    look_at(search, ZK_GET, ZK_FEATURES, judge_features);
    look_at(search, ZK_EXISTS, ZK_DELEGATION_TOKENS, judge_tokens);
    look_at(search, ZK_PROTECTION, ZK_USER_CONFIGS, judge_protection);
    if (config->zookeeper_set_acl) {
        look_at(search, ZK_PROTECTION, ZK_BROKER_IDS, judge_protection);
        look_at(search, ZK_PROTECTION, "/", judge_protection);
    }
    look_at(search, ZK_GET, ZK_CLUSTER_CONFIG, judge_broker);
    if (broker_id >= 0)
        look_at(search, ZK_GET, zk_broker_config_path(&search->findings.arena, broker_id),
                judge_broker);
    look_at(search, ZK_CHILDREN, ZK_TOPIC_CONFIGS, judge_topics);
}
