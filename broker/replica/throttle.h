/* Holds replication traffic to a rate. What is moved is counted afterwards, so it runs into debt,
 * and traffic waits until that is paid off. All zeroes is a fresh one. */
#pragma once
#include "wire/base/util.h"

struct throttle {
    double debt_bytes; /* Negative for credit, of which it saves up one second's worth. */
    int64_t updated_ms;
};

void throttle_count(struct throttle *throttle, size_t bytes, int64_t bytes_per_second,
                    int64_t now_ms);

/* How long traffic must wait; 0 if it need not. */
int64_t throttle_delay_ms(struct throttle *throttle, int64_t bytes_per_second, int64_t now_ms);
