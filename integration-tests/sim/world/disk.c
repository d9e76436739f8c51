#include "integration-tests/sim/world/disk.h"

#include <errno.h>

#include "os/note.h"

/* A creation has no from.dir, and a removal no to.dir. */
struct name_change {
    struct place from;
    struct place to;
    struct inode *inode;
    struct inode *replaced;
    bool undone;
};

static struct inode *inode_new(struct disk *disk, bool is_dir)
{
    struct inode *inode = ARENA_NEW(&disk->host->sim->arena, struct inode, 1);
    inode->is_dir = is_dir;
    inode->modified_ms = sim_wall_ms(disk->host->sim);
    VEC_PUSH(&disk->inodes, inode);
    return inode;
}

struct disk *disk_new(struct host *host)
{
    struct disk *disk = NEW(struct disk);
    disk->host = host;
    disk->capacity_bytes = DISK_CAPACITY_BYTES;
    disk->root = inode_new(disk, true);
    return disk;
}

static void free_inodes(struct disk *disk)
{
    VEC_EACH (inode, &disk->inodes) {
        INVARIANT((*inode)->open_count == 0);
        contents_free(&(*inode)->contents);
        VEC_FREE(&(*inode)->entries);
    }
    VEC_FREE(&disk->inodes);
    VEC_FREE(&disk->unsynced);
}

void disk_free(struct disk *disk)
{
    free_inodes(disk);
    free(disk);
}

static struct entry *find_entry(struct place place)
{
    VEC_EACH (entry, &place.dir->entries)
        if (entry->name_len == place.name.len &&
            memcmp(entry->name, place.name.data, place.name.len) == 0)
            return entry;
    return NULL;
}

struct inode *place_inode(struct place place)
{
    if (place.name.len == 0)
        return place.dir;
    struct entry *entry = find_entry(place);
    return entry ? entry->inode : NULL;
}

int disk_locate(const struct disk *disk, const char *path, struct place *place)
{
    *place = (struct place){.dir = disk->root};
    struct slice rest = slice_from(path);
    for (struct slice name; slice_split(&rest, '/', &name);) {
        if (name.len == 0 || slice_is(name, "."))
            continue;
        struct inode *dir = place_inode(*place);
        if (!dir)
            return -ENOENT;
        if (!dir->is_dir)
            return -ENOTDIR;
        if (name.len > 255)
            return -ENAMETOOLONG;
        *place = (struct place){dir, name};
    }
    return 0;
}

struct inode *disk_find(const struct disk *disk, const char *path)
{
    struct place place;
    return disk_locate(disk, path, &place) == 0 ? place_inode(place) : NULL;
}

/* Puts inode, or nothing if that is NULL, at a place whose name lasts. */
static void put(struct place place, struct inode *inode)
{
    if (!place.dir)
        return;
    struct entry *old = find_entry(place);
    if (old) {
        old->inode->linked = false;
        VEC_REMOVE(&place.dir->entries, (size_t)(old - place.dir->entries.items), 1);
    }
    if (!inode)
        return;
    struct entry added = {place.name.data, place.name.len, inode};
    VEC_PUSH(&place.dir->entries, added);
    struct entry *entries = place.dir->entries.items;
    size_t at = place.dir->entries.count - 1;
    for (; at > 0 && strcmp(entries[at - 1].name, added.name) > 0; at--)
        entries[at] = entries[at - 1];
    entries[at] = added;
    inode->linked = true;
}

static void change_name(struct disk *disk, struct place from, struct place to, struct inode *inode)
{
    from.name = arena_copy(&disk->host->sim->arena, from.name);
    to.name = arena_copy(&disk->host->sim->arena, to.name);
    struct inode *replaced = to.dir ? place_inode(to) : NULL;
    put(from, NULL);
    put(to, inode);
    VEC_PUSH(&disk->unsynced, (struct name_change){from, to, inode, replaced, false});
    disk_release(disk, replaced ? replaced : inode);
}

struct inode *disk_create(struct disk *disk, struct place place, bool is_dir)
{
    struct inode *inode = inode_new(disk, is_dir);
    change_name(disk, (struct place){0}, place, inode);
    return inode;
}

void disk_move(struct disk *disk, struct place from, struct place to)
{
    change_name(disk, from, to, place_inode(from));
}

void disk_release(struct disk *disk, const struct inode *inode)
{
    if (!inode->linked && inode->open_count == 0)
        disk->used_bytes -= inode->contents.size;
}

void disk_sync_dir(struct disk *disk, const struct inode *dir)
{
    size_t kept = 0;
    VEC_EACH (change, &disk->unsynced)
        if (change->from.dir != dir && change->to.dir != dir)
            disk->unsynced.items[kept++] = *change;
    disk->unsynced.count = kept;
}

static bool same_place(struct place a, struct place b)
{
    return a.dir && a.dir == b.dir && slice_equal(a.name, b.name);
}

/* Whether a later change that stays has used one of this one's names. */
static bool is_built_upon(const struct disk *disk, size_t index)
{
    const struct name_change *change = &disk->unsynced.items[index];
    for (size_t i = index + 1; i < disk->unsynced.count; i++) {
        const struct name_change *later = &disk->unsynced.items[i];
        if (!later->undone &&
            (same_place(later->from, change->from) || same_place(later->from, change->to) ||
             same_place(later->to, change->from) || same_place(later->to, change->to)))
            return true;
    }
    return false;
}

static void undo_name_changes(struct disk *disk, enum loss loss)
{
    struct sim *sim = disk->host->sim;
    size_t kept = loss == LOSE_FILE_DATA ? disk->unsynced.count : 0;
    if (loss == LOSE_TAILS)
        kept = (size_t)sim_between(sim, 0, (int64_t)disk->unsynced.count);
    for (size_t i = disk->unsynced.count; i-- > kept;) {
        struct name_change *change = &disk->unsynced.items[i];
        if (loss == LOSE_AT_RANDOM && (sim_chance(sim, 50) || is_built_upon(disk, i)))
            continue;
        change->undone = true;
        put(change->to, change->replaced);
        put(change->from, change->inode);
    }
    disk->unsynced.count = 0;
}

void disk_cut_power_at(struct disk *disk, int64_t nth)
{
    disk->changes_until_cut = nth;
}

void disk_restart(struct disk *disk, enum loss loss)
{
    disk->off = false;
    disk->changes_until_cut = 0;
    disk->fault = (struct disk_fault){0};
    if (loss == LOSE_NOTHING)
        return;
    undo_name_changes(disk, loss);
    disk->used_bytes = 0;
    VEC_EACH (inode, &disk->inodes) {
        INVARIANT((*inode)->open_count == 0);
        if (!(*inode)->linked)
            continue;
        contents_lose_power(&(*inode)->contents, disk->host->sim, loss);
        disk->used_bytes += (*inode)->contents.size;
    }
}

void disk_wipe(struct disk *disk)
{
    free_inodes(disk);
    disk->root = inode_new(disk, true);
    disk_restart(disk, LOSE_EVERYTHING);
}

void disk_sync_all(struct disk *disk)
{
    disk->unsynced.count = 0;
    VEC_EACH (inode, &disk->inodes)
        contents_sync(&(*inode)->contents);
}

void disk_drop_caches(struct disk *disk)
{
    VEC_EACH (inode, &disk->inodes)
        contents_drop_clean_pages(&(*inode)->contents);
}

static int injected_error(struct disk *disk, enum disk_operation operation, const char *path)
{
    struct disk_fault *fault = &disk->fault;
    if (!(fault->operations & operation) || fault->count == 0 ||
        (fault->path_part && !strstr(path, fault->path_part)) || fault->skip-- > 0)
        return 0;
    fault->count--;
    disk->faults_injected++;
    const char *what = operation == DISK_READ ? "read" : operation == DISK_SYNC ? "sync" : "change";
    sim_trace(disk->host->sim, "FAULT", "%s cannot %s %s: %s", disk->host->name, what, path,
              os_error_text(fault->err));
    return fault->err;
}

int disk_begin(struct disk *disk, enum disk_operation operation, const char *path)
{
    if (operation == DISK_READ)
        return injected_error(disk, operation, path);
    disk->changes++;
    if (disk->changes_until_cut == 0 || --disk->changes_until_cut > 0)
        return injected_error(disk, operation, path);
    sim_trace(disk->host->sim, "FAULT", "%s goes down while changing %s", disk->host->name, path);
    disk->off = true;
    return -EIO;
}
