/* Passes a timeline's events on, but counts those of topics once there are too many to read. */
#pragma once
#include "tools/cluster/timeline.h"

struct folder;

/* The counts come as events of the kind "folded". */
struct folder *folder_new(struct os *os, timeline_cb *tell, void *arg);

/* A timeline_cb, with the folder as its arg. */
void folder_take(void *arg, const struct timeline_event *event);

/* Tells what it still holds back. */
void folder_free(struct folder *folder);
