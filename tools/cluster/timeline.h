/* Turns a mirror's changes into a story: events in plain words and in the order in which they
 * happened, with a summary after each incident. */
#pragma once
#include "tools/cli/output.h"
#include "tools/cluster/mirror.h"

struct timeline_event {
    const char *kind; /* Like "broker_gone". */
    enum tone tone;
    bool of_topic; /* These may come in thousands. */
    json_t *json;  /* With time_ms, event, text, znode and what its kind adds. */
};

struct timeline;

/* The event is valid during the callback. */
typedef void timeline_cb(void *arg, const struct timeline_event *event);

struct timeline *timeline_new(struct os *os, const struct picture *picture, timeline_cb *tell,
                              void *arg);

/* A mirror's on_change, with the timeline as its arg. */
void timeline_take(void *arg, const struct change *change);

/* Tells what it still holds back. */
void timeline_free(struct timeline *timeline);
