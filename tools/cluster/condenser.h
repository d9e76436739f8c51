/* Passes a timeline's events on, but counts those of topics once there are too many to read. */
#pragma once
#include "tools/cluster/timeline.h"

struct condenser;

/* The counts come as events of the kind "folded". */
struct condenser *condenser_new(struct os *os, timeline_cb *tell, void *arg);

/* A timeline_cb, with the condenser as its arg. */
void condenser_take(void *arg, const struct timeline_event *event);

/* Tells what it still holds back. */
void condenser_free(struct condenser *condenser);
