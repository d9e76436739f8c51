#include "tools/cluster/folder.h"

#include "wire/base/buf.h"

enum {
    UNFOLDED_PER_BURST = 20,
    FOLD_MS = 500,
};

struct fold {
    const char *kind;
    size_t count;
};

struct folder {
    timeline_cb *tell;
    void *arg;
    size_t burst_size;
    VEC(struct fold) folds;
    int64_t latest_ms;
    struct timer timer;
};

static void tell_folds(struct folder *folder)
{
    if (folder->folds.count == 0)
        return;
    struct buf text = {0};
    VEC_EACH (fold, &folder->folds)
        buf_printf(&text, "%s %zu more %s", text.len ? "," : "...", fold->count, fold->kind);
    for (char *mark; (mark = strchr(buf_text(&text), '_'));)
        *mark = ' ';
    json_t *json = json_pack("{s:I, s:s, s:s}", "time_ms", (json_int_t)folder->latest_ms, "event",
                             "folded", "text", buf_text(&text));
    folder->tell(folder->arg, &(struct timeline_event){"folded", TONE_PLAIN, .json = json});
    json_decref(json);
    buf_free(&text);
    VEC_FREE(&folder->folds);
}

/* A burst ends with the first interval in which nothing had to be folded. */
static void interval_ended(void *arg)
{
    struct folder *folder = arg;
    if (folder->folds.count > 0)
        timer_start(&folder->timer, FOLD_MS);
    else
        folder->burst_size = 0;
    tell_folds(folder);
}

struct folder *folder_new(struct os *os, timeline_cb *tell, void *arg)
{
    struct folder *folder = NEW(struct folder);
    *folder = (struct folder){.tell = tell, .arg = arg};
    timer_init(&folder->timer, os, interval_ended, folder);
    return folder;
}

void folder_take(void *arg, const struct timeline_event *event)
{
    struct folder *folder = arg;
    if (!timer_running(&folder->timer))
        timer_start(&folder->timer, FOLD_MS);
    if (!event->of_topic || ++folder->burst_size <= UNFOLDED_PER_BURST) {
        tell_folds(folder);
        folder->tell(folder->arg, event);
        return;
    }
    folder->latest_ms = number_in(event->json, "time_ms");
    VEC_EACH (fold, &folder->folds) {
        if (strcmp(fold->kind, event->kind) == 0) {
            fold->count++;
            return;
        }
    }
    VEC_PUSH(&folder->folds, (struct fold){event->kind, 1});
}

void folder_free(struct folder *folder)
{
    tell_folds(folder);
    timer_stop(&folder->timer);
    free(folder);
}
