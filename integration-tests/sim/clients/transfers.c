#include "integration-tests/sim/clients/transactor.h"

void transfers_finish(struct transfers *transfers)
{
    transfers->finish_from = transfers->all.count + 1;
}

static enum marker outcome_of(const struct cluster *cluster, const struct parcel *parcel)
{
    if (!parcel->count)
        return MARKER_ABORT;
    struct placement placement = cluster->books.placements.items[parcel->first_id - 1];
    return placement.ledger ? ledger_outcome(placement.ledger, placement.offset) : MARKER_ABORT;
}

bool transfer_late_write_is_stored(const struct transfer *transfer, const struct cluster *cluster)
{
    const struct parcel *parcel = &transfer->parcels[transfer->late_partition];
    return cluster->books.placements.items[parcel->first_id - 1].ledger != NULL;
}

bool transfers_are_ending(const struct transfers *transfers, const struct cluster *cluster)
{
    VEC_EACH (transfer, &transfers->all)
        for (int i = 0; i < TRANSFER_PARTITIONS && !cluster->may_lose_records; i++)
            if (outcome_of(cluster, &transfer->parcels[i]) == MARKER_NONE)
                return true;
    return false;
}

static void check(const struct transfer *transfer, size_t number, struct cluster *cluster)
{
    int effective = 0;
    for (int i = 0; i < TRANSFER_PARTITIONS; i++) {
        bool effect = outcome_of(cluster, &transfer->parcels[i]) == MARKER_COMMIT;
        if (i == transfer->late_partition && transfer->late_write_may_join_next)
            cluster->tallies[TALLY_LATE_PRODUCE] += effect;
        else
            effective += effect;
    }
    bool is_whole = effective == TRANSFER_PARTITIONS ? transfer->commit_asked
                                                     : !effective && !transfer->known_committed;
    if (!is_whole && transfer->follows_late_end)
        cluster->tallies[TALLY_LATE_END]++;
    else if (!is_whole)
        sim_fail(cluster->sim, "transaction %zu, which %s, took effect in %d of %d partitions",
                 number,
                 transfer->known_committed ? "committed"
                 : transfer->commit_asked  ? "may have committed"
                                           : "was never asked to commit",
                 effective, TRANSFER_PARTITIONS);
}

void transfers_check(const struct transfers *transfers, struct cluster *cluster)
{
    for (size_t i = 0; i < transfers->all.count && !cluster->may_lose_records; i++)
        check(&transfers->all.items[i], i, cluster);
}
