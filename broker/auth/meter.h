/* What was used lately, in Kafka's sampled windows. All zeroes is a meter with no use. Pure. */
#pragma once
#include "wire/base/vec.h"

struct meter_rule {
    double per_second; /* Above 0. */
    int32_t windows;
    int64_t window_ms;
};

struct meter_sample {
    int64_t first_ms;
    int64_t last_ms;
    double amount;
};

struct meter {
    VEC(struct meter_sample) samples; /* Oldest first. */
};

/* How long a use counts. */
static inline int64_t meter_memory_ms(struct meter_rule rule)
{
    return rule.windows * rule.window_ms;
}

/* The most that may be used at once after a rest. */
double meter_burst(struct meter_rule rule);

void meter_add(struct meter *meter, struct meter_rule rule, int64_t now_ms, double amount);

/* The pause that would bring the rate down to the rule's, if extra were used now too. */
int32_t meter_pause_ms(struct meter *meter, struct meter_rule rule, int64_t now_ms, double extra);

void meter_free(struct meter *meter);
