/* How the allocator treats freed memory. Frames of megabytes come and go thousands of times a
 * second, and to fault their pages in afresh would cost a tenth of the broker's time. */
#include <malloc.h>

#include "os/linux/world.h"

enum {
    /* Above a follower's largest fetch, by default. */
    LARGEST_REUSED_BLOCK_BYTES = 16 << 20,
    KEPT_FREE_BYTES = 64 << 20,
    RELEASE_INTERVAL_MS = 10 * 1000,
};

void heap_prepare(struct loop *loop)
{
    /* Hints only: an allocator that refuses them still works. */
    (void)mallopt(M_MMAP_THRESHOLD, LARGEST_REUSED_BLOCK_BYTES);
    (void)mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES);
    loop->heap_released_ms = loop->os.now_ms;
}

void heap_release_if_due(struct loop *loop)
{
    if (loop->os.now_ms - loop->heap_released_ms < RELEASE_INTERVAL_MS)
        return;
    loop->heap_released_ms = loop->os.now_ms;
    (void)malloc_trim(0); /* It only says whether there was any. */
}
