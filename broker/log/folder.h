/* A partition's folder: its name, and the files in it. On a worker, unless noted. */
#pragma once
#include "log/segment.h"

#define METADATA_FILE "partition.metadata"
/* In a future folder that lacks nothing. */
#define MOVED_MARKER_FILE "move-complete"

enum folder_kind {
    FOLDER_FOREIGN,
    FOLDER_CURRENT,
    FOLDER_FUTURE, /* On its way from another log directory. */
    FOLDER_DELETED,
    FOLDER_STRAY, /* Of a deleted topic, and kept for the operator. It parses as foreign. */
};

/* Any thread. */
enum folder_kind folder_parse_name(const char *name, struct slice *topic, int32_t *partition);
bool folder_future_name_fits(struct slice topic, int32_t partition);
/* For a folder of the last three kinds. State thread only; the caller frees it. */
char *folder_unique_path(struct os *os, const char *dir, const char *topic, int32_t partition,
                         enum folder_kind kind);
/* Likewise, but it lasts until io_free(). */
const char *folder_unique_path_in(struct io *io, const char *dir, struct slice topic,
                                  int32_t partition, enum folder_kind kind);

/* Gives a new folder its topic id and an empty first segment, as part of the next commit. */
void folder_fill(struct io *io, const char *folder, struct uuid topic_id);
/* A log that is made while a directory is offline may have a predecessor there. Its folder then
 * says when it was made, so that a later start can tell which of the two counts. Part of the next
 * commit. */
void folder_mark_stand_in(struct io *io, const char *folder, int64_t made_ms);
/* 0 if it is no stand-in. */
int64_t folder_read_stand_in_ms(struct io *io, const char *folder);
/* Zero if there is none. */
struct uuid folder_read_topic_id(struct io *io, const char *folder);
void folder_replace_topic_id(struct io *io, const char *folder, struct uuid topic_id);

/* What follows the offset in a file's name, or NULL if it does not start with one. */
const char *folder_parse_file_name(const struct listed *file, int64_t *offset);

void offsets_sort(int64_t *offsets, size_t count);
bool offsets_contain(const int64_t *sorted, size_t count, int64_t offset);

/* Offsets, in rising order. */
struct folder_files {
    VEC(int64_t) segments;
    VEC(int64_t) snapshots;
    VEC(int64_t) abort_indexes;
};

struct folder_files folder_list(struct io *io, const char *folder);
/* Likewise, but first finishes or undoes what a crash interrupted. */
struct folder_files folder_tidy(struct io *io, const char *folder);
void folder_files_free(struct folder_files *files);

/* Puts the synced files of the segment bases[0] that end in .cleaned in the place of the segments
 * at bases, by Kafka's steps. */
void folder_swap_in(struct io *io, const char *folder, const int64_t *bases, size_t count,
                    bool has_aborts);
void folder_remove_cleaned(struct io *io, const char *folder, int64_t base);

/* Copies a range of a segment to a file that nothing reads or removes, and returns its path. It
 * does without the copy if there is no room for it. */
const char *folder_keep_aside(struct io *io, const char *folder, int64_t base, int64_t position,
                              int64_t end_position);

/* Removes some of its files. Returns true once the folder itself is gone. */
bool folder_remove_some(struct io *io, const char *folder);
