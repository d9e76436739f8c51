/* odradek zk: the znodes themselves. */
#include <inttypes.h>
#include <time.h>

#include "tools/cli/output.h"
#include "tools/cluster/keeper.h"
#include "tools/commands.h"
#include "wire/base/map.h"
#include "wire/base/nearest.h"
#include "zk/paths.h"

struct browser {
    struct cli *cli;
    struct map nodes;  /* Path to struct znode. */
    struct map owners; /* Session id to the struct znode of the registration that it holds. */
};

static const char *name_of(const char *path)
{
    return path[1] ? strrchr(path, '/') + 1 : path;
}

static const char *child_path(struct browser *browser, const struct znode *parent, size_t index)
{
    return arena_printf(&browser->cli->arena, "%s/%s", parent->path[1] ? parent->path : "",
                        parent->children[index])
        .data;
}

/* Reads the children of a level's nodes all at once. Returns how many there are. */
static size_t read_below(struct browser *browser, struct znode **level, size_t count)
{
    struct znode *parents = *level;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += parents[i].child_count;
    struct znode *next = *level = ARENA_NEW(&browser->cli->arena, struct znode, total);
    for (struct znode *parent = parents; parent < parents + count; parent++) {
        for (size_t i = 0; i < parent->child_count; i++, next++) {
            next->path = child_path(browser, parent, i);
            if (!map_get(&browser->nodes, slice_from(next->path)))
                map_add(&browser->nodes, slice_from(next->path), next);
        }
    }
    keeper_read(browser->cli, *level, total);
    return total;
}

static struct znode *read_one(struct cli *cli, const char *path)
{
    struct znode *node = ARENA_NEW(&cli->arena, struct znode, 1);
    node->path = path;
    keeper_read(cli, node, 1);
    return node;
}

static void learn_owners(struct browser *browser)
{
    struct znode *level = read_one(browser->cli, ZK_BROKER_IDS);
    for (size_t i = read_below(browser, &level, 1); i-- > 0;) {
        struct slice session = SLICE_OF(level[i].stat.ephemeral_owner);
        if (!map_get(&browser->owners, session))
            map_add(&browser->owners, session, &level[i]);
    }
}

static _Noreturn void fail_absent(struct browser *browser, const char *path)
{
    struct cli *cli = browser->cli;
    const char *name = name_of(path);
    if (!path[1]) {
        struct problem problem = {"the chroot has just been deleted."};
        keeper_has_cluster(cli, &problem);
        fail("%s", problem.text);
    }
    struct slice above = {path, max_size((size_t)(name - path) - 1, 1)};
    struct znode *parent = read_one(cli, arena_copy(&cli->arena, above).data);
    struct nearest nearest = nearest_to(slice_from(name));
    for (size_t i = 0; i < parent->child_count; i++)
        nearest_offer(&nearest, parent->children[i]);
    if (nearest.best)
        fail("there is no znode %s. Did you mean %.*s%s?", path, (int)(name - path), path,
             nearest.best);
    fail("there is no znode %s. See odradek zk ls %s", path, parent->error ? "/" : parent->path);
}

static struct znode *open_browser(struct browser *browser, int64_t depth)
{
    struct cli *cli = browser->cli;
    struct slice given = slice_from(cli_argument(cli, 0));
    while (given.len > 0 && given.data[given.len - 1] == '/')
        given.len--;
    const char *path =
        arena_printf(&cli->arena, "%s%.*s", slice_starts_with(given, SLICE("/")) ? "" : "/",
                     SLICE_ARGS(given))
            .data;
    if (!zk_read_valid(path))
        fail("'%s' is not a znode's path, such as /brokers/ids.", path);
    struct problem problem;
    if (!keeper_find(cli, &problem))
        fail("%s", problem.text);
    struct znode *top = read_one(cli, path);
    if (top->error == ZK_NO_NODE)
        fail_absent(browser, path);
    if (top->error)
        keeper_fail("read", path, top->error);

    struct znode *level = top;
    for (size_t count = 1; count > 0 && depth > 0; depth--)
        count = read_below(browser, &level, count);
    learn_owners(browser);
    return top;
}

static int close_browser(struct browser *browser)
{
    map_free(&browser->nodes);
    map_free(&browser->owners);
    return EXIT_FINE;
}

/* NULL if it was not read, or has gone since it was listed. */
static const struct znode *child_of(struct browser *browser, const struct znode *parent,
                                    size_t index)
{
    const struct znode *child =
        map_get(&browser->nodes, slice_from(child_path(browser, parent, index)));
    return child && child->error != ZK_NO_NODE ? child : NULL;
}

/* NULL for a persistent node. */
static const char *owner_of(struct browser *browser, const struct znode *node)
{
    if (!node->stat.ephemeral_owner)
        return NULL;
    const struct znode *registration =
        map_get(&browser->owners, SLICE_OF(node->stat.ephemeral_owner));
    return arena_printf(&browser->cli->arena, "0x%" PRIx64 "%s%s%s",
                        (uint64_t)node->stat.ephemeral_owner, registration ? " (broker " : "",
                        registration ? name_of(registration->path) : "", registration ? ")" : "")
        .data;
}

static json_t *data_json(struct slice data)
{
    if (data.len == 0)
        return json_null();
    json_t *json = json_loadb(data.data, data.len, JSON_DECODE_ANY, NULL);
    return json ? json : zk_json_text(data);
}

static json_t *time_json(int64_t time_ms)
{
    time_t seconds = time_ms / 1000;
    struct tm utc = {0};
    char text[32] = "";
    if (gmtime_r(&seconds, &utc))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &utc);
    return json_sprintf("%s.%03dZ", text, (int)(time_ms % 1000));
}

static json_t *node_json(struct browser *browser, const struct znode *node)
{
    return json_pack("{s:o, s:o, s:i, s:o, s:o, s:i, s:o, s:o*}", "path", json_text(node->path),
                     "name", json_text(name_of(node->path)), "version", node->stat.version,
                     "modified", time_json(node->stat.mtime_ms), "ephemeral_owner",
                     json_text(owner_of(browser, node)), "children", (int)node->child_count, "data",
                     data_json(node->data), "error",
                     node->error ? json_text(zk_error_text(node->error)) : NULL);
}

static void add_subtree(struct browser *browser, const struct znode *node, json_t *rows)
{
    json_array_append_new(rows, node_json(browser, node));
    for (size_t i = 0; i < node->child_count; i++) {
        const struct znode *child = child_of(browser, node, i);
        if (child)
            add_subtree(browser, child, rows);
    }
}

static void print_subtree(struct browser *browser, const struct znode *node, int depth)
{
    print(TONE_STRONG, "%*s%s", 2 * depth, "", depth ? name_of(node->path) : node->path);
    const char *owner = owner_of(browser, node);
    if (node->error)
        print(TONE_WARNING, "  %s", zk_error_text(node->error));
    else if (node->data.len > 0 || owner)
        print(TONE_FAINT, "  v%d%s%s", node->stat.version, owner ? " ephemeral " : "",
              owner ? owner : "");
    if (node->data.len > 0)
        print(TONE_PLAIN, "  %.*s", SLICE_ARGS(node->data));
    say_nothing();
    for (size_t i = 0; i < node->child_count; i++) {
        const struct znode *child = child_of(browser, node, i);
        if (child)
            print_subtree(browser, child, depth + 1);
    }
}

static int run_tree(struct cli *cli)
{
    enum {
        DEEPEST = 1000
    };
    struct browser browser = {.cli = cli};
    const struct znode *top =
        open_browser(&browser, cli_option_number(cli, "depth", DEEPEST, 0, DEEPEST));
    if (cli->json) {
        json_t *rows = json_array();
        add_subtree(&browser, top, rows);
        print_json(rows);
    } else {
        print_subtree(&browser, top, 0);
    }
    return close_browser(&browser);
}

static int run_ls(struct cli *cli)
{
    struct browser browser = {.cli = cli};
    const struct znode *top = open_browser(&browser, 1);
    json_t *rows = json_array();
    for (size_t i = 0; i < top->child_count; i++) {
        const struct znode *child = child_of(&browser, top, i);
        if (child)
            json_array_append_new(rows, node_json(&browser, child));
    }
    print_rows(cli, rows, "name version children modified ephemeral_owner");
    return close_browser(&browser);
}

static void print_data(const json_t *data)
{
    const char *key;
    const json_t *value;
    if (json_is_string(data))
        say(TONE_PLAIN, "%s", json_string_value(data));
    else if (!json_is_object(data))
        print_json_line(json_deep_copy(data));
    int width = 0;
    json_object_foreach ((json_t *)data, key, value)
        width = (int)max_size((size_t)width, strlen(key));
    json_object_foreach ((json_t *)data, key, value) {
        print(TONE_STRONG, "%-*s  ", width, key);
        print_json_line(json_deep_copy(value));
    }
}

static int run_get(struct cli *cli)
{
    struct browser browser = {.cli = cli};
    const struct znode *node = open_browser(&browser, 0);
    json_t *json = node_json(&browser, node);
    if (cli->json) {
        print_json(json);
        return close_browser(&browser);
    }
    const char *owner = owner_of(&browser, node);
    say(TONE_FAINT, "%s: version %d, modified %s, %s%s", node->path, node->stat.version,
        text_in(json, "modified"), owner ? "ephemeral, owned by " : "persistent",
        owner ? owner : "");
    if (node->data.len > 0)
        print_data(json_object_get(json, "data"));
    json_decref(json);
    return close_browser(&browser);
}

const struct command zk_tree_command = {
    .name = "zk tree",
    .arguments = "[PATH]",
    .summary = "Show the znodes below a path, with their data",
    .example = "zk tree /brokers",
    OPTIONS({"depth", "N", "Go no more than this many levels down", 'd'}),
    .run = run_tree,
};

const struct command zk_ls_command = {
    .name = "zk ls",
    .arguments = "[PATH]",
    .summary = "List a znode's children",
    .example = "zk ls /brokers/ids",
    .run = run_ls,
};

const struct command zk_get_command = {
    .name = "zk get",
    .arguments = "[PATH]",
    .summary = "Show one znode",
    .example = "zk get /controller",
    .run = run_get,
};
