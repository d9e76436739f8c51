/* Deleting a topic: a marker in ZooKeeper, then its replicas, then its znodes with the marker. */
#pragma once
#include "controller/term.h"

const char *deletion_marker_path(struct arena *arena, struct slice topic);
void deletion_list_markers(struct term *term);

/* The topic's marker exists. */
void deletion_begin(struct topic_view *topic);
/* Writes the marker, or removes the znodes if the time has come. */
void deletion_work_on(struct topic_view *topic);
/* Marks the topics whose time has come. */
void deletion_review(struct term *term);

/* Whether every replica of the partition is gone. */
bool deletion_replicas_gone(const struct partition_view *partition);
/* Whether clients no longer see the topic, and the rest must wait for a broker to return. */
bool deletion_stalled(const struct topic_view *topic);
