/* What the store does at intervals, for all its logs. */
#include "log/internal.h"

enum {
    UPKEEP_INTERVAL_MS = 1000,
    SPACE_INTERVAL_MS = 10000, /* While nothing is written. */
    IDLE_SEGMENT_MS = 30000,
};

enum routine_type {
    ROUTINE_UPKEEP,
    ROUTINE_RETENTION,
    ROUTINE_COMPACTION,
    ROUTINE_SPACE,
    ROUTINE_PRODUCER_EXPIRY,
    ROUTINE_RECOVERY_CHECKPOINT,
    ROUTINE_START_CHECKPOINT,
    ROUTINE_WATERMARK_CHECKPOINT,
    ROUTINE_TYPES
};

struct routine {
    struct store *store;
    enum routine_type type;
    struct timer timer;
};

static void keep_up(struct store *store)
{
    store_close_unused(store, store->os->now_ms - IDLE_SEGMENT_MS);
    store_retry(store);
    DIR_EACH (dir, store) {
        if (dir->taken_bytes || dir->refused_bytes || dir->room_bytes <= 0)
            dir_probe_space(dir);
        if (dir->round_postponed)
            task_defer(&dir->round_task);
        dir->round_postponed = false;
    }
}

static void write_if_stale(struct store *store, enum checkpoint_type type)
{
    DIR_EACH (dir, store)
        dir_write_checkpoints(dir, dir->checkpoints_stale & (1U << type));
}

static void perform(struct store *store, enum routine_type type)
{
    switch (type) {
    case ROUTINE_UPKEEP:
        keep_up(store);
        break;
    case ROUTINE_RETENTION:
        MAP_EACH (log, &store->logs, struct log)
            log_apply_retention(log);
        break;
    case ROUTINE_COMPACTION:
        store_clean(store);
        break;
    case ROUTINE_SPACE:
        DIR_EACH (dir, store)
            dir_probe_space(dir);
        break;
    case ROUTINE_PRODUCER_EXPIRY:
        MAP_EACH (log, &store->logs, struct log)
            producers_expire(&log->state.producers, store_expired_ms(store));
        break;
    case ROUTINE_RECOVERY_CHECKPOINT:
        write_if_stale(store, CHECKPOINT_RECOVERY);
        break;
    case ROUTINE_START_CHECKPOINT:
        write_if_stale(store, CHECKPOINT_START);
        break;
    default:
        write_if_stale(store, CHECKPOINT_WATERMARK);
    }
}

static void schedule(struct routine *routine)
{
    const struct broker_config *config = routine->store->config;
    const int64_t intervals_ms[ROUTINE_TYPES] = {
        [ROUTINE_UPKEEP] = UPKEEP_INTERVAL_MS,
        [ROUTINE_RETENTION] = config->log_retention_check_interval_ms,
        [ROUTINE_COMPACTION] = config->log_cleaner_backoff_ms,
        [ROUTINE_SPACE] = SPACE_INTERVAL_MS,
        [ROUTINE_PRODUCER_EXPIRY] = config->producer_id_expiration_check_interval_ms,
        [ROUTINE_RECOVERY_CHECKPOINT] = config->log_flush_offset_checkpoint_interval_ms,
        [ROUTINE_START_CHECKPOINT] = config->log_flush_start_offset_checkpoint_interval_ms,
        [ROUTINE_WATERMARK_CHECKPOINT] = config->replica_high_watermark_checkpoint_interval_ms,
    };
    timer_start(&routine->timer, max_i64(intervals_ms[routine->type], 1));
}

static void run(void *arg)
{
    struct routine *routine = arg;
    perform(routine->store, routine->type);
    schedule(routine);
}

void store_start_routines(struct store *store)
{
    store->routines = xcalloc(ROUTINE_TYPES, sizeof(struct routine));
    for (enum routine_type type = 0; type < ROUTINE_TYPES; type++) {
        struct routine *routine = &store->routines[type];
        *routine = (struct routine){.store = store, .type = type};
        timer_init(&routine->timer, store->os, run, routine);
        schedule(routine);
    }
}

void store_stop_routines(struct store *store)
{
    for (size_t i = 0; store->routines && i < ROUTINE_TYPES; i++)
        timer_stop(&store->routines[i].timer);
    free(store->routines);
    store->routines = NULL;
}
