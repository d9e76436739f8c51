#include "log/inspect.h"

#include <errno.h>

#include "log/folder.h"
#include "log/formats.h"
#include "log/internal.h"

#define KRAFT_FOLDER "__cluster_metadata-0"

static bool agree(struct disk_identity *identity, const char *path, const struct properties *meta,
                  struct problem *problem)
{
    const char *version = properties_get(meta, "version");
    const char *id_text = properties_get(meta, "broker.id");
    const char *cluster_id = properties_get(meta, "cluster.id");
    int32_t id = -1;
    if (version && strcmp(version, "0") != 0)
        return problem_set(problem,
                           "%s has version %s, so it belongs to a KRaft cluster. Point log.dirs at "
                           "an empty directory, or at one from a ZooKeeper cluster.",
                           path, version);
    if (id_text && !slice_to_i32(slice_from(id_text), &id))
        return problem_set(problem, "%s: broker.id '%s' is not a number. Correct the file.", path,
                           id_text);
    if (id >= 0 && identity->broker_id >= 0 && id != identity->broker_id)
        return problem_set(problem,
                           "%s belongs to broker %d, but %s to broker %d. Take one of them out of "
                           "log.dirs.",
                           path, id, identity->path, identity->broker_id);
    if (cluster_id && identity->cluster_id && strcmp(cluster_id, identity->cluster_id) != 0)
        return problem_set(problem,
                           "%s belongs to cluster %s, but %s to cluster %s. Take one of them out "
                           "of log.dirs.",
                           path, cluster_id, identity->path, identity->cluster_id);
    if (id >= 0)
        identity->broker_id = id;
    if (cluster_id && !identity->cluster_id)
        identity->cluster_id = xstrdup(cluster_id);
    if (!identity->path)
        identity->path = xstrdup(path);
    return true;
}

bool disk_identity_add(struct disk_identity *identity, struct io *io, const char *dir,
                       bool *complete, struct problem *problem)
{
    const char *path = io_path(io, "%s/" IDENTITY_FILE, dir);
    struct buf text = {0};
    struct properties meta = {0};
    bool ok = !io_read_file(io, path, &text) ||
              (properties_parse(&meta, path, buf_slice(&text), problem) &&
               agree(identity, path, &meta, problem));
    *complete = properties_get(&meta, "broker.id") && properties_get(&meta, "cluster.id");
    properties_free(&meta);
    buf_free(&text);
    return ok;
}

void disk_identity_free(struct disk_identity *identity)
{
    free(identity->cluster_id);
    free(identity->path);
}

/* Returns whether there is one. */
static bool block_newer(struct findings *findings, struct newer_file file)
{
    if (file.path)
        findings_block(findings,
                       "%s has format %d, and this release knows formats up to %d. Run the "
                       "release that wrote it, or empty the directory and let the other replicas "
                       "refill it.",
                       file.path, file.version, file.known_version);
    return file.path != NULL;
}

/* Returns whether it blocks. */
static bool inspect_folder(struct os *os, const char *dir, const char *name,
                           struct findings *findings)
{
    if (strcmp(name, KRAFT_FOLDER) == 0) {
        findings_block(findings,
                       "%s/%s is KRaft's metadata, so this directory belongs to a KRaft cluster or "
                       "to a migration. If that migration was reverted, remove the folder.",
                       dir, name);
        return true;
    }
    struct slice topic;
    int32_t partition;
    if (folder_parse_name(name, &topic, &partition) != FOLDER_CURRENT)
        return false;
    struct io io = {.os = os};
    bool blocks = block_newer(findings, formats_of_folder(&io, io_path(&io, "%s/%s", dir, name)));
    if (io.err && io.err != -ENOENT) /* A running broker may have just deleted it. */
        findings_warn(findings, "%s.", io.failure);
    io_free(&io);
    return blocks;
}

/* Kafka reads its settings as Latin-1, and so gives a directory with a name in UTF-8 another. */
static void look_for_misread_name(struct io *io, const char *dir, struct findings *findings)
{
    struct buf misread = {0};
    latin1_to_utf8(slice_from(dir), &misread);
    struct file_info info;
    if (!slice_is(buf_slice(&misread), dir) &&
        io_stat(io, io_path(io, "%s/" IDENTITY_FILE, buf_text(&misread)), &info))
        findings_block(findings,
                       "%s holds no data, but %s does: Kafka reads its settings as Latin-1. Rename "
                       "that directory, to a name in ASCII that both read alike.",
                       dir, buf_text(&misread));
    buf_free(&misread);
}

/* One reason to refuse a directory is enough, and a later release would give thousands. */
static void inspect_dir(struct io *io, const char *dir, struct disk_identity *identity,
                        struct findings *findings)
{
    struct problem problem;
    bool complete;
    if (!disk_identity_add(identity, io, dir, &complete, &problem)) {
        findings_block(findings, "%s", problem.text);
        return;
    }
    if (!complete)
        look_for_misread_name(io, dir, findings);
    struct file_info info;
    if (!io_stat(io, dir, &info) || block_newer(findings, formats_of_dir(io, dir)))
        return;
    struct listing listing = io_list(io, dir);
    VEC_EACH (entry, &listing.names) {
        if (entry->is_dir && inspect_folder(io->os, dir, entry->name, findings))
            break;
    }
    VEC_FREE(&listing.names);
}

void log_dirs_inspect(struct os *os, const struct broker_config *config,
                      struct disk_identity *identity, struct findings *findings)
{
    VEC_EACH (dir, &config->log_dirs) {
        struct io io = {.os = os};
        inspect_dir(&io, *dir, identity, findings);
        if (io.err)
            findings_warn(findings, "%s.", io.failure);
        io_free(&io);
    }
}
