#include "os/os.h"

uint32_t os_random_below(struct os *os, uint32_t bound)
{
    INVARIANT(bound > 0);
    return (uint32_t)(os_random(os) % bound);
}

struct uuid os_random_uuid(struct os *os)
{
    struct uuid id;
    for (size_t at = 0; at < sizeof id.bytes; at += sizeof(uint64_t)) {
        uint64_t word = os_random(os);
        memcpy(id.bytes + at, &word, sizeof word);
    }
    return uuid_from_random(id);
}
