#include "replica/throttle.h"

#include <math.h>

/* The rate may be raised at any time, so a waiter looks again this often. */
static const double longest_delay_ms = 1000;

static void pay_off(struct throttle *throttle, int64_t bytes_per_second, int64_t now_ms)
{
    double rate = (double)bytes_per_second;
    double paid = rate * (double)(now_ms - throttle->updated_ms) / 1000;
    throttle->debt_bytes = fmax(throttle->debt_bytes - paid, -rate);
    throttle->updated_ms = now_ms;
}

void throttle_count(struct throttle *throttle, size_t bytes, int64_t bytes_per_second,
                    int64_t now_ms)
{
    pay_off(throttle, bytes_per_second, now_ms);
    throttle->debt_bytes += (double)bytes;
}

int64_t throttle_delay_ms(struct throttle *throttle, int64_t bytes_per_second, int64_t now_ms)
{
    pay_off(throttle, bytes_per_second, now_ms);
    if (throttle->debt_bytes <= 0)
        return 0;
    double delay_ms = throttle->debt_bytes * 1000 / fmax((double)bytes_per_second, 1);
    return (int64_t)ceil(fmin(delay_ms, longest_delay_ms));
}
