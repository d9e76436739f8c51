#include "tools/cluster/condenser.h"

#include "wire/base/buf.h"

enum {
    UNFOLDED_PER_BURST = 20,
    FOLD_MS = 500,
};

struct fold {
    const char *kind;
    size_t count;
};

struct condenser {
    timeline_cb *tell;
    void *arg;
    size_t burst_size;
    VEC(struct fold) folds;
    int64_t latest_ms;
    struct timer timer;
};

static void tell_folds(struct condenser *condenser)
{
    if (condenser->folds.count == 0)
        return;
    struct buf text = {0};
    VEC_EACH (fold, &condenser->folds)
        buf_printf(&text, "%s %zu more %s", text.len ? "," : "...", fold->count, fold->kind);
    for (char *mark; (mark = strchr(buf_text(&text), '_'));)
        *mark = ' ';
    json_t *json = json_pack("{s:I, s:s, s:s}", "time_ms", (json_int_t)condenser->latest_ms,
                             "event", "folded", "text", buf_text(&text));
    condenser->tell(condenser->arg, &(struct timeline_event){"folded", TONE_PLAIN, .json = json});
    json_decref(json);
    buf_free(&text);
    VEC_FREE(&condenser->folds);
}

/* A burst ends with the first interval in which nothing had to be folded. */
static void interval_ended(void *arg)
{
    struct condenser *condenser = arg;
    if (condenser->folds.count > 0)
        timer_start(&condenser->timer, FOLD_MS);
    else
        condenser->burst_size = 0;
    tell_folds(condenser);
}

struct condenser *condenser_new(struct os *os, timeline_cb *tell, void *arg)
{
    struct condenser *condenser = NEW(struct condenser);
    *condenser = (struct condenser){.tell = tell, .arg = arg};
    timer_init(&condenser->timer, os, interval_ended, condenser);
    return condenser;
}

void condenser_take(void *arg, const struct timeline_event *event)
{
    struct condenser *condenser = arg;
    if (!timer_running(&condenser->timer))
        timer_start(&condenser->timer, FOLD_MS);
    if (!event->of_topic || ++condenser->burst_size <= UNFOLDED_PER_BURST) {
        tell_folds(condenser);
        condenser->tell(condenser->arg, event);
        return;
    }
    condenser->latest_ms = number_in(event->json, "time_ms");
    VEC_EACH (fold, &condenser->folds) {
        if (strcmp(fold->kind, event->kind) == 0) {
            fold->count++;
            return;
        }
    }
    VEC_PUSH(&condenser->folds, (struct fold){event->kind, 1});
}

void condenser_free(struct condenser *condenser)
{
    tell_folds(condenser);
    timer_stop(&condenser->timer);
    free(condenser);
}
