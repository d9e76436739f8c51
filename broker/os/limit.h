/* The limits that clients can meet, and how often each has held one back. docs/limits.md
 * describes them. */
#pragma once

enum limit {
    LIMIT_CONNECTIONS,
    LIMIT_CONNECTIONS_PER_ADDRESS,
    LIMIT_CONNECTION_RATE,
    LIMIT_IDLE_TIME,
    LIMIT_LOGIN_TIME,
    LIMIT_REQUEST_SIZE,
    LIMIT_ARRAY_LENGTH,
    LIMIT_REPLY_SIZE,
    LIMIT_DECOMPRESSED_SIZE,
    LIMIT_TRAFFIC_MEMORY,
    LIMIT_PARTITIONS,
    LIMIT_GROUPS,
    LIMIT_MEMBERS,
    LIMIT_TRANSACTIONAL_IDS,
    LIMIT_PRODUCER_IDS,
    LIMIT_FETCH_SESSIONS,
    LIMIT_LOG_LINES,
    LIMIT_COUNT,
};

#define limit_count(os, limit) ((void)(os)->limit_refusals[limit]++)

/* Counts a refusal, and notes its cause and the way out. Needs os/note.h. */
#define limit_refuse(os, limit, ...) \
    (limit_count(os, limit), note_sparingly(os, NOTE_WARN, __VA_ARGS__))
