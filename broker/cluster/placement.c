#include "cluster/placement.h"

#include "wire/base/alloc.h"

/* A broker's place in the ring along which replicas are dealt. */
struct seat {
    int32_t id;
    const char *rack;
    size_t rank; /* Among the brokers of its rack. */
};

struct ring {
    struct seat *seats;
    size_t count;
    size_t rack_count;
};

static int compare_seats(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return strcmp(a->rack, b->rack);
}

/* The first broker of each rack, then the second of each, and so on. */
static struct ring ring_of(const struct placement *placement, struct arena *arena)
{
    struct ring ring = {ARENA_NEW(arena, struct seat, placement->broker_count),
                        placement->broker_count, 0};
    for (size_t i = 0; i < ring.count; i++) {
        const struct placement_broker *broker = &placement->brokers[i];
        struct seat *seat = &ring.seats[i];
        *seat = (struct seat){broker->id, broker->rack ? broker->rack : "", 0};
        for (size_t earlier = 0; earlier < i; earlier++)
            seat->rank += strcmp(ring.seats[earlier].rack, seat->rack) == 0;
        ring.rack_count += seat->rank == 0;
    }
    qsort(ring.seats, ring.count, sizeof *ring.seats, compare_seats);
    return ring;
}

static bool suits(const struct ring *ring, const struct seat *seat, const struct seat **taken,
                  size_t taken_count)
{
    bool racks_left = taken_count < ring->rack_count;
    for (size_t i = 0; i < taken_count; i++) {
        if (taken[i] == seat || (racks_left && strcmp(taken[i]->rack, seat->rack) == 0))
            return false;
    }
    return true;
}

static void deal(const struct ring *ring, size_t leader, size_t shift, const struct seat **taken,
                 size_t wanted)
{
    taken[0] = &ring->seats[leader];
    for (size_t count = 1, step = shift * ring->rack_count; count < wanted; step++) {
        INVARIANT(ring->count > 1);
        const struct seat *seat =
            &ring->seats[(leader + 1 + step % (ring->count - 1)) % ring->count];
        if (suits(ring, seat, taken, count))
            taken[count++] = seat;
    }
}

static enum kafka_error check(const struct placement *placement, struct problem *problem)
{
    if (placement->partition_count <= 0) {
        problem_set(problem, "Number of partitions must be larger than 0.");
        return KAFKA_INVALID_PARTITIONS;
    }
    if (placement->replication_factor <= 0) {
        problem_set(problem, "Replication factor must be larger than 0.");
        return KAFKA_INVALID_REPLICATION_FACTOR;
    }
    if ((size_t)placement->replication_factor > placement->broker_count) {
        problem_set(problem,
                    "Replication factor: %d larger than available brokers: %zu. Start more brokers "
                    "or lower the factor.",
                    placement->replication_factor, placement->broker_count);
        return KAFKA_INVALID_REPLICATION_FACTOR;
    }
    const struct placement_broker *first = placement->brokers;
    const struct placement_broker *last = first + placement->broker_count - 1;
    int64_t total = (int64_t)placement->first_partition + placement->partition_count;
    if (!zk_topic_node_fits(total, placement->replication_factor, last->id)) {
        problem_set(problem, "%lld partitions do not fit in one topic's znode. Use several topics.",
                    (long long)total);
        return KAFKA_INVALID_PARTITIONS;
    }
    for (const struct placement_broker *broker = first; broker <= last; broker++) {
        if (!broker->rack != !first->rack) {
            problem_set(problem,
                        "Not all brokers have rack information: broker %d has none. Set "
                        "broker.rack on every broker, or assign the replicas yourself.",
                        broker->rack ? first->id : broker->id);
            return KAFKA_UNKNOWN_SERVER_ERROR;
        }
    }
    return KAFKA_NONE;
}

enum kafka_error placement_assign(const struct placement *placement, struct arena *arena,
                                  struct assignment **assignments, struct problem *problem)
{
    enum kafka_error error = check(placement, problem);
    if (error)
        return error;

    struct ring ring = ring_of(placement, arena);
    size_t factor = (size_t)placement->replication_factor, shift = placement->shift;
    const struct seat **taken = ARENA_NEW(arena, const struct seat *, factor);
    *assignments = ARENA_NEW(arena, struct assignment, placement->partition_count);
    for (int32_t i = 0; i < placement->partition_count; i++) {
        size_t partition = (size_t)placement->first_partition + (size_t)i;
        shift += partition > 0 && partition % ring.count == 0;
        deal(&ring, (partition + placement->start) % ring.count, shift, taken, factor);
        int32_t *replicas = ARENA_NEW(arena, int32_t, factor);
        for (size_t r = 0; r < factor; r++)
            replicas[r] = taken[r]->id;
        (*assignments)[i].replicas = (struct ids){replicas, factor};
    }
    return KAFKA_NONE;
}
