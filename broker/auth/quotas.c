#include "auth/quotas.h"

#include "config/config.h"
#include "os/note.h"
#include "wire/base/bytes.h"

enum {
    /* Clients choose their ids, so past this the account that has rested longest is forgotten. */
    ACCOUNT_LIMIT = 16 * 1024,
    US_PER_PERCENT_SECOND = 10 * 1000,
    KEY_HEADER_BYTES = 2 * sizeof(int32_t),
};

/* Known by a hash of its names, which can be long. */
struct account {
    uint64_t id;
    struct meter meter;
    int64_t used_ms;
    struct list recency_link;
};

static struct slice write_key(struct buf *key, struct client_entity names)
{
    key->len = 0;
    store_i32(buf_extend(key, sizeof(int32_t)), names.user.data ? (int32_t)names.user.len : -1);
    store_i32(buf_extend(key, sizeof(int32_t)),
              names.client_id.data ? (int32_t)names.client_id.len : -1);
    if (names.user.data)
        buf_append(key, names.user.data, names.user.len);
    if (names.client_id.data)
        buf_append(key, names.client_id.data, names.client_id.len);
    return buf_slice(key);
}

static struct quota_entity *entity_find(struct quotas *quotas, struct client_entity names)
{
    return map_get(&quotas->entities, write_key(&quotas->scratch_key, names));
}

static struct quota_entity *entity_add(struct quotas *quotas, struct client_entity names)
{
    struct quota_entity *entity = NEW(struct quota_entity);
    map_add(&quotas->entities, write_key(&entity->key, names), entity);
    entity->names = names;
    if (names.user.data)
        entity->names.user.data = entity->key.data + KEY_HEADER_BYTES;
    if (names.client_id.data)
        entity->names.client_id.data = entity->key.data + KEY_HEADER_BYTES + names.user.len;
    return entity;
}

static void entity_remove(struct quotas *quotas, struct quota_entity *entity)
{
    map_remove(&quotas->entities, buf_slice(&entity->key));
    buf_free(&entity->key);
    free(entity);
}

static void note_unenforced(struct os *os, const struct client_config *config)
{
    struct findings findings = {0};
    quotas_review(config->path, &config->settings, &findings);
    VEC_EACH (finding, &findings.list)
        note_warn(os, "%s", finding->text);
    findings_free(&findings);
}

static void take_in(void *arg, const struct client_config *config)
{
    struct quotas *quotas = arg;
    struct quota_entity *entity = entity_find(quotas, config->entity);
    if (!entity)
        entity = entity_add(quotas, config->entity);
    bool has_any = false;
    for (enum quota_kind kind = 0; kind < QUOTA_KINDS; kind++) {
        quotas->limit_counts[kind] -= entity->limits[kind] > 0;
        entity->limits[kind] = quota_limit(&config->settings, kind);
        quotas->limit_counts[kind] += entity->limits[kind] > 0;
        has_any |= entity->limits[kind] > 0;
    }
    if (!has_any)
        entity_remove(quotas, entity);
    note_unenforced(quotas->os, config);
}

/* Kafka's order: the user, the default user, no user; and within each the same for the client id.
 * An empty name matches nothing, not even the default. */
static struct quota_entity *most_specific(struct quotas *quotas, enum quota_kind kind,
                                          struct slice user, struct slice client_id)
{
    const struct slice users[] = {user, SLICE(""), SLICE_NULL};
    const struct slice ids[] = {client_id, SLICE(""), SLICE_NULL};
    for (size_t u = user.len ? 0 : COUNT_OF(users) - 1; u < COUNT_OF(users); u++) {
        for (size_t i = client_id.len ? 0 : COUNT_OF(ids) - 1; i < COUNT_OF(ids); i++) {
            struct quota_entity *entity =
                entity_find(quotas, (struct client_entity){users[u], ids[i]});
            if (entity && entity->limits[kind] > 0)
                return entity;
        }
    }
    return NULL;
}

static void account_close(struct quotas *quotas, struct account *account)
{
    map_remove(&quotas->accounts, SLICE_OF(account->id));
    list_remove(&account->recency_link);
    meter_free(&account->meter);
    free(account);
}

static struct account *account_of(struct quotas *quotas, enum quota_kind kind,
                                  struct client_entity names, int64_t memory_ms)
{
    int64_t now_ms = quotas->os->now_ms;
    uint64_t id = hash_bytes(write_key(&quotas->scratch_key, names), quotas->account_seed + kind);
    struct account *account = map_get(&quotas->accounts, SLICE_OF(id));
    if (!account) {
        LIST_EACH (oldest, &quotas->accounts_by_recency, struct account, recency_link) {
            if (quotas->accounts.count < ACCOUNT_LIMIT && now_ms - oldest->used_ms < memory_ms)
                break;
            account_close(quotas, oldest);
        }
        account = NEW(struct account);
        account->id = id;
        map_add(&quotas->accounts, SLICE_OF(account->id), account);
    }
    account->used_ms = now_ms;
    list_remove(&account->recency_link);
    list_append(&quotas->accounts_by_recency, &account->recency_link);
    return account;
}

bool quota_find(struct quotas *quotas, enum quota_kind kind, struct slice user,
                struct slice client_id, struct quota *quota)
{
    struct quota_entity *entity =
        quotas->limit_counts[kind] ? most_specific(quotas, kind, user, client_id) : NULL;
    if (!entity)
        return false;
    struct meter_rule rule = {entity->limits[kind] *
                                  (kind == QUOTA_REQUEST_TIME ? US_PER_PERCENT_SECOND : 1),
                              quotas->config->quota_window_num,
                              quotas->config->quota_window_size_seconds * INT64_C(1000)};
    /* Under a default, each user or client id has the whole quota to itself. */
    struct client_entity payer = {entity->names.user.data ? user : SLICE_NULL,
                                  entity->names.client_id.data ? client_id : SLICE_NULL};
    struct account *account = account_of(quotas, kind, payer, meter_memory_ms(rule));
    *quota = (struct quota){rule, &account->meter, &entity->throttled_ms[kind]};
    return true;
}

struct quotas *quotas_new(struct os *os, const struct broker_config *config,
                          struct client_configs *source)
{
    struct quotas *quotas = NEW(struct quotas);
    *quotas = (struct quotas){os, config, source, .account_seed = os_random(os)};
    list_init(&quotas->accounts_by_recency);
    MAP_EACH (known, &source->by_path, struct client_config)
        take_in(quotas, known);
    source->on_change = take_in;
    source->arg = quotas;
    return quotas;
}

void quotas_free(struct quotas *quotas)
{
    if (!quotas)
        return;
    quotas->source->on_change = NULL;
    MAP_EACH (account, &quotas->accounts, struct account)
        account_close(quotas, account);
    MAP_EACH (entity, &quotas->entities, struct quota_entity)
        entity_remove(quotas, entity);
    map_free(&quotas->accounts);
    map_free(&quotas->entities);
    buf_free(&quotas->scratch_key);
    free(quotas);
}
