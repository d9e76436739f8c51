/* What Fetch and ListOffsets give in place of a broker's id, or of a time. */
#pragma once

enum {
    CONSUMER_REPLICA_ID = -1,
    /* A tool that reads any replica, to its end. */
    DEBUGGING_REPLICA_ID = -2,
};

enum {
    LATEST_TIMESTAMP = -1,
    EARLIEST_TIMESTAMP = -2,
    LARGEST_TIMESTAMP = -3,
    EARLIEST_LOCAL_TIMESTAMP = -4,
    LATEST_TIERED_TIMESTAMP = -5,
};
