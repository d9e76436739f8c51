/* The known ways in which leaders and followers lose records. Broker 4 is the controller. */
#include "integration-tests/sim/clients/reader.h"
#include "integration-tests/sim/scenarios/script.h"

SCENARIO(a_leader_left_alone_commits_nothing)
{
    begin(4, IDS(1, 2, 3), "");
    int64_t committed = ledger_end(script.ledger);
    network_cut(broker(1)->host, broker(2)->host, true);
    network_cut(broker(1)->host, broker(3)->host, true);
    ck_assert_int_eq(finish_write(start_write(1, -1)), KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND);
    ck_assert(isr_is(IDS(1)));
    ck_assert_int_eq(finish_write(start_write(1, -1)), KAFKA_NOT_ENOUGH_REPLICAS);
    ck_assert_int_eq(finish_write(start_write(1, 1)), KAFKA_NONE);
    HOLDS_FOR(LAG_MS, offsets_on(1).high_watermark == committed);

    node_kill(broker(1));
    write_records(2);
    expect_recovery();
}

SCENARIO(a_restarted_follower_keeps_what_lies_above_its_high_watermark)
{
    begin(4, IDS(1, 2), "");
    commit_behind_the_back_of(2);
    stop(2);
    start(2);
    AWAIT(audit_replica(broker(2), script.ledger));
    HOLDS_FOR(1000, offsets_on(2).end == ledger_end(script.ledger));

    node_kill(broker(1));
    AWAIT(is_leading(2));
    expect_recovery();
}

SCENARIO(logs_that_forked_in_several_epochs_become_one)
{
    begin(4, IDS(1, 2), "min.insync.replicas=1\nunclean.leader.election.enable=true\n");
    script.cluster->may_lose_records = true;
    node_kill(broker(2));
    write_records(1);
    for (int32_t id = 2, round = 0; round < 3; id = 3 - id, round++) {
        node_kill(broker(3 - id));
        start(id);
        AWAIT(is_leading(id));
        write_records((int)sim_between(script.sim, 1, 4));
    }
    expect_recovery();
    ck_assert_int_gt(script.cluster->tallies[TALLY_TRUNCATION], 0);
}

static const struct list_offsets_response_partition *ask_for_end(int32_t id, int32_t leader_epoch)
{
    struct target target = {SLICE(TOPIC), .leader_epoch = leader_epoch};
    const struct list_offsets_response *response =
        call(id, API_LIST_OFFSETS, end_offset_request(&script.sim->arena, &target));
    return response->topics->partitions;
}

SCENARIO(a_new_leader_withholds_the_end_offset_until_it_is_sure)
{
    begin(4, IDS(1, 2, 3), "");
    commit_behind_the_back_of(2);
    int64_t end = ask_for_end(1, -1)->offset;
    process_pause(broker(3)->process);
    node_kill(broker(1));
    AWAIT(is_leading(2));
    ck_assert_int_eq(ask_for_end(2, -1)->error_code, KAFKA_OFFSET_NOT_AVAILABLE);

    process_resume(broker(3)->process);
    AWAIT(offsets_on(2).high_watermark == end);
    ck_assert_int_eq(ask_for_end(2, -1)->offset, end);
    expect_recovery();
}

SCENARIO(a_follower_that_missed_an_epoch_confirms_nothing)
{
    begin(4, IDS(1, 2, 3), "");
    int32_t old_epoch = script.ledger->state.leader_epoch;
    struct hold *news = hold((struct hold){API_LEADER_AND_ISR, .to = broker(3)});
    node_kill(broker(2));
    AWAIT(isr_is(IDS(1, 3)) && is_leading(1));
    ck_assert_int_eq(ask_for_end(1, old_epoch)->error_code, KAFKA_FENCED_LEADER_EPOCH);
    struct call *write = start_write(1, -1);
    HOLDS_FOR(LAG_MS / 2, !write->ended);

    hold_release(news);
    ck_assert_int_eq(finish_write(write), KAFKA_NONE);
    expect_recovery();
}

/* Returns once the leader has proposed to take 3 back. */
static struct hold *catch_proposal(bool let_it_through)
{
    begin(4, IDS(1, 2, 3), "");
    stop(3);
    write_records(2);
    struct hold *proposal = hold((struct hold){API_ALTER_PARTITION, .reply = let_it_through});
    start(3);
    AWAIT(proposal->caught.count);
    return proposal;
}

SCENARIO(commits_wait_for_a_replica_that_may_have_joined_the_isr)
{
    catch_proposal(true);
    process_pause(broker(3)->process);
    struct call *write = start_write(1, -1);
    HOLDS_FOR(LAG_MS / 2, !write->ended);
    ck_assert(isr_is(IDS(1, 2, 3)));

    process_resume(broker(3)->process);
    ck_assert_int_eq(finish_write(write), KAFKA_NONE);
    expect_recovery();
}

SCENARIO(a_late_proposal_does_not_add_a_dead_replica)
{
    struct hold *proposal = catch_proposal(false);
    node_kill(broker(3));
    AWAIT(node_registration(broker(3)) < 0);
    sim_run_for(script.sim, 100);
    hold_release(proposal);
    HOLDS_FOR(LAG_MS, isr_is(IDS(1, 2)));
    write_records(1);
    expect_recovery();
}

SCENARIO(a_late_proposal_does_not_add_a_replica_that_was_emptied_meanwhile)
{
    struct hold *proposal = catch_proposal(false);
    node_kill(broker(3));
    node_wipe(broker(3));
    hold((struct hold){API_FETCH, .from = broker(3)});
    start(3);
    sim_run_for(script.sim, 100);
    hold_release(proposal);
    HOLDS_FOR(LAG_MS, isr_is(IDS(1, 2)));
    node_kill(broker(1));
    AWAIT(is_leading(2));
    expect_recovery();
}

SCENARIO(a_replica_that_lost_its_log_in_a_quick_restart_leaves_the_isr)
{
    begin(4, IDS(1, 2, 3), "");
    disk_sync_all(broker(2)->host->disk);
    write_records(3);
    int64_t old_registration = node_registration(broker(2));
    node_mark_damaged(broker(2));
    node_cut_power(broker(2), LOSE_EVERYTHING);
    hold((struct hold){API_FETCH, .from = broker(2)});
    ck_assert_int_eq(node_registration(broker(2)), old_registration);
    start(2);
    node_kill(broker(1));
    AWAIT(is_leading(3));
    ck_assert(isr_is(IDS(3)));
    expect_recovery();
}

SCENARIO(a_leader_that_wakes_after_its_replacement_acknowledges_nothing)
{
    begin(4, IDS(1, 2, 3), "");
    process_pause(broker(1)->process);
    struct call *queued = start_write(1, -1);
    AWAIT(is_leading(2));
    write_records(2);
    /* It reaches nobody but its client at first, and so believes in its leadership for a while. */
    for (int32_t id = 2; id <= 4; id++)
        network_cut(broker(1)->host, broker(id)->host, true);
    process_resume(broker(1)->process);
    HOLDS_FOR(2 * LAG_MS, !queued->ended);

    network_heal(script.sim->network);
    ck_assert_int_eq(finish_write(queued), KAFKA_NOT_LEADER_OR_FOLLOWER);
    expect_recovery();
    ck_assert(!record_is_committed(script.cluster, queued->parcel.first_id));
}

static bool holds_nothing_below(int32_t id, int64_t below_offset)
{
    struct segment_cursor cursor = {0};
    struct buf batch = {0};
    struct batch_header first;
    bool found =
        segments_read(segments_folder(broker(id), script.ledger), &cursor, 0, &batch, &first);
    buf_free(&batch);
    return found && first.base_offset >= below_offset;
}

SCENARIO(a_fork_is_cut_even_if_compaction_has_removed_the_records_that_replaced_it)
{
    begin(4, IDS(1, 2, 3),
          "log.cleanup.policy=compact\nlog.segment.bytes=500\nlog.cleaner.backoff.ms=100\n");
    script.ledger->topic->compacted = true;
    network_cut(broker(1)->host, broker(2)->host, true);
    network_cut(broker(1)->host, broker(3)->host, true);
    ck_assert_int_eq(finish_write(start_write(1, 1)), KAFKA_NONE);
    int64_t fork_end = offsets_on(1).end;
    node_kill(broker(1));
    write_records(40);
    AWAIT(holds_nothing_below(2, fork_end));

    /* 3 learns the epochs anew, from a log that no longer shows where they began. */
    node_kill(broker(3));
    node_wipe(broker(3));
    start(3);
    write_records(1);
    node_kill(broker(2));
    AWAIT(is_leading(3));
    expect_recovery();
}

/* Were it kept behind the start offset, a crash could bring it back. */
SCENARIO(a_fork_among_deleted_records_is_dropped)
{
    for (int deleted = 1; deleted <= 2; deleted++) {
        begin(4, IDS(1, 2, 3), "log.retention.check.interval.ms=3600000\n");
        int64_t start_offset = offsets_on(1).end + deleted;
        network_cut(broker(1)->host, broker(2)->host, true);
        network_cut(broker(1)->host, broker(3)->host, true);
        for (int i = 0; i < 2; i++)
            ck_assert_int_eq(finish_write(start_write(1, 1)), KAFKA_NONE);
        node_kill(broker(1));
        write_records(5);
        call(leader(), API_DELETE_RECORDS,
             order_delete_records(&script.sim->arena, script.ledger, start_offset).body);

        expect_recovery();

        ck_assert(holds_nothing_below(1, start_offset));
    }
}
