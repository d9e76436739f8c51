/* Jobs that decompress a client's records. Only a few run at once, which bounds their memory and
 * leaves workers for the disk. State thread only. */
#pragma once
#include "api/request.h"

struct codec_lane {
    size_t running;
    struct list waiting;
    struct list orphans; /* Their clients have gone, so they go last. */
};

void codec_lane_init(struct codec_lane *lane);

/* As os_submit(). The request must last until done runs. */
void codec_lane_submit(struct request *request, os_cb *work, os_cb *done, void *arg);
