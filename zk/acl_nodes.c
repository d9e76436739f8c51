#include "zk/acl_nodes.h"

#include "zk/json.h"
#include "zk/types.h"

enum {
    NODE_VERSION = 1
};

const char *zk_acl_parent(struct arena *arena, enum acl_pattern_type type,
                          enum acl_resource resource)
{
    const char *root = type == ACL_LITERAL ? "/kafka-acl" : "/kafka-acl-extended/prefixed";
    return arena_printf(arena, "%s/%s", root, acl_word_name(ACL_WORD_RESOURCE, (int)resource)).data;
}

const char *zk_acl_path(struct arena *arena, const struct acl_pattern *pattern)
{
    const char *parent = zk_acl_parent(arena, pattern->type, pattern->resource);
    return arena_printf(arena, "%s/%.*s", parent, SLICE_ARGS(pattern->name)).data;
}

const char *zk_acl_changes_parent(enum acl_pattern_type type)
{
    return type == ACL_LITERAL ? "/kafka-acl-changes" : "/kafka-acl-extended-changes";
}

bool zk_acl_storable(const struct acl *acl, struct problem *problem)
{
    if (!zk_json_is_utf8(acl->pattern.name) || !zk_json_is_utf8(acl->entry.principal) ||
        !zk_json_is_utf8(acl->entry.host))
        return problem_set(problem, "its name, principal and host must be UTF-8");
    struct arena arena = {0};
    bool valid = zk_read_valid(zk_acl_path(&arena, &acl->pattern));
    arena_free(&arena);
    return valid || problem_set(problem, "no znode can have its name; use a prefix of it");
}

struct slice zk_acls_encode(struct arena *arena, struct acl_entries entries)
{
    json_t *list = json_array();
    for (size_t i = 0; i < entries.count; i++) {
        const struct acl_entry *entry = &entries.items[i];
        json_t *item = json_pack(
            "{s:o, s:s, s:s, s:o}", "principal", zk_json_text(entry->principal), "permissionType",
            acl_word_name(ACL_WORD_PERMISSION, entry->permission), "operation",
            acl_word_name(ACL_WORD_OPERATION, entry->operation), "host", zk_json_text(entry->host));
        INVARIANT(json_array_append_new(list, item) == 0);
    }
    return zk_json_dump(arena, json_pack("{s:i, s:o}", "version", NODE_VERSION, "acls", list));
}

static bool get_text(struct arena *arena, const json_t *object, const char *key, struct slice *text,
                     struct problem *problem)
{
    const char *value;
    if (!zk_json_get_string(object, key, &value, problem))
        return false;
    *text = arena_copy(arena, slice_from(value));
    return true;
}

static bool get_word(const json_t *object, const char *key, enum acl_word kind, int8_t *word,
                     struct problem *problem)
{
    const char *value;
    if (!zk_json_get_string(object, key, &value, problem))
        return false;
    *word = acl_word_parse(kind, slice_from(value));
    return *word > ACL_ANY || problem_set(problem, "\"%s\" cannot be \"%s\"", key, value);
}

static bool decode_entries(struct arena *arena, const json_t *root, struct acl_entries *entries,
                           struct problem *problem)
{
    int32_t version;
    if (!zk_json_get_int32(root, "version", &version, problem))
        return false;
    if (version != NODE_VERSION)
        return problem_set(problem, "its version is %d, not %d", version, NODE_VERSION);
    const json_t *list = json_object_get(root, "acls");
    if (!json_is_array(list))
        return problem_set(problem, "\"acls\" is missing, or is not a list");
    size_t count = json_array_size(list);
    struct acl_entry *items = ARENA_NEW(arena, struct acl_entry, count);
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(list, i);
        struct acl_entry *entry = &items[i];
        if (!get_text(arena, item, "principal", &entry->principal, problem) ||
            !get_text(arena, item, "host", &entry->host, problem) ||
            !get_word(item, "operation", ACL_WORD_OPERATION, &entry->operation, problem) ||
            !get_word(item, "permissionType", ACL_WORD_PERMISSION, &entry->permission, problem) ||
            !acl_check_entry(entry, problem))
            return false;
    }
    *entries = (struct acl_entries){items, count};
    acl_entries_sort(entries);
    return true;
}

bool zk_acls_decode(struct arena *arena, struct slice json, struct acl_entries *entries,
                    struct problem *problem)
{
    *entries = (struct acl_entries){0};
    if (!json.len)
        return true;
    json_t *root = zk_json_parse(json, problem);
    bool valid = root && decode_entries(arena, root, entries, problem);
    json_decref(root);
    return valid;
}

struct slice zk_acl_change_encode(struct arena *arena, const struct acl_pattern *pattern)
{
    static const char *const resources[ACL_RESOURCE_LIMIT] = {
        [ACL_TOPIC] = "TOPIC",
        [ACL_GROUP] = "GROUP",
        [ACL_CLUSTER] = "CLUSTER",
        [ACL_TRANSACTIONAL_ID] = "TRANSACTIONAL_ID",
        [ACL_DELEGATION_TOKEN] = "DELEGATION_TOKEN",
        [ACL_USER] = "USER",
    };
    const char *resource = resources[pattern->resource];
    if (pattern->type == ACL_LITERAL)
        return arena_printf(arena, "%s:%.*s", resource, SLICE_ARGS(pattern->name));
    return zk_json_dump(arena, json_pack("{s:i, s:s, s:o, s:s}", "version", NODE_VERSION,
                                         "resourceType", resource, "name",
                                         zk_json_text(pattern->name), "patternType", "PREFIXED"));
}

static bool decode_extended_change(struct arena *arena, struct slice json,
                                   struct acl_pattern *pattern, struct problem *problem)
{
    json_t *root = zk_json_parse(json, problem);
    bool valid = root &&
                 get_word(root, "resourceType", ACL_WORD_RESOURCE, &pattern->resource, problem) &&
                 get_word(root, "patternType", ACL_WORD_PATTERN_TYPE, &pattern->type, problem) &&
                 get_text(arena, root, "name", &pattern->name, problem);
    json_decref(root);
    return valid;
}

bool zk_acl_change_decode(struct arena *arena, enum acl_pattern_type type, struct slice data,
                          struct acl_pattern *pattern, struct problem *problem)
{
    *pattern = (struct acl_pattern){.type = ACL_LITERAL};
    struct slice resource;
    if (type != ACL_LITERAL) {
        if (!decode_extended_change(arena, data, pattern, problem))
            return false;
    } else if (slice_split(&data, ':', &resource)) {
        pattern->resource = acl_word_parse(ACL_WORD_RESOURCE, resource);
        pattern->name = arena_copy(arena, data);
    }
    struct slice name = pattern->name;
    return (pattern->resource >= ACL_TOPIC && pattern->type >= ACL_LITERAL && name.len &&
            strcspn(name.data, "/") == name.len) ||
           problem_set(problem, "it names no pattern");
}
