#include "auth/meter.h"

#include <math.h>

static void forget_old(struct meter *meter, struct meter_rule rule, int64_t now_ms)
{
    size_t old = 0;
    while (old < meter->samples.count &&
           now_ms - meter->samples.items[old].last_ms >= meter_memory_ms(rule))
        old++;
    VEC_REMOVE(&meter->samples, 0, old);
}

/* A short history counts as all windows but one, so that a first use is not a huge rate. */
static int64_t span_ms(struct meter_rule rule, int64_t elapsed_ms)
{
    int64_t missing_windows = max_i64(rule.windows - 1 - elapsed_ms / rule.window_ms, 0);
    return max_i64(elapsed_ms + missing_windows * rule.window_ms, 1);
}

double meter_burst(struct meter_rule rule)
{
    return rule.per_second * (double)span_ms(rule, 0) / 1000;
}

void meter_add(struct meter *meter, struct meter_rule rule, int64_t now_ms, double amount)
{
    forget_old(meter, rule, now_ms);
    size_t count = meter->samples.count;
    if (!count || now_ms - meter->samples.items[count - 1].first_ms >= rule.window_ms)
        VEC_PUSH(&meter->samples, (struct meter_sample){.first_ms = now_ms});
    struct meter_sample *newest = &meter->samples.items[meter->samples.count - 1];
    newest->last_ms = now_ms;
    newest->amount += amount;
}

int32_t meter_pause_ms(struct meter *meter, struct meter_rule rule, int64_t now_ms, double extra)
{
    forget_old(meter, rule, now_ms);
    double used = extra;
    VEC_EACH (sample, &meter->samples)
        used += sample->amount;
    int64_t elapsed_ms = meter->samples.count ? now_ms - meter->samples.items[0].first_ms : 0;
    double pause_ms = used / rule.per_second * 1000 - (double)span_ms(rule, elapsed_ms);
    return (int32_t)round(fmin(fmax(pause_ms, 0), INT32_MAX));
}

void meter_free(struct meter *meter)
{
    VEC_FREE(&meter->samples);
}
