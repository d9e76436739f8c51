#include "txn/verifier.h"

#include "cluster/peers.h"
#include "config/topic_name.h"
#include "group/placement.h"
#include "replica/partition.h"
#include "txn/txns.h"

enum {
    VERIFYING_VERSION = 5
};

struct verifier {
    const struct broker_config *config;
    const struct metadata *metadata;
    struct replicas *replicas;
    struct txns *txns;
    struct peers *peers;
    struct list under_way;
};

static enum kafka_error in_writers_terms(int error)
{
    switch (error) {
    case KAFKA_NONE:
    case KAFKA_TRANSACTION_ABORTABLE:
    case KAFKA_INVALID_TXN_STATE:
    case KAFKA_INVALID_PRODUCER_ID_MAPPING:
        return error;
    case KAFKA_PRODUCER_FENCED:
    case KAFKA_INVALID_PRODUCER_EPOCH:
        return KAFKA_INVALID_PRODUCER_EPOCH;
    case KAFKA_INVALID_REQUEST:
        return KAFKA_INVALID_TXN_STATE;
    default:
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    }
}

static int read_verdict(const struct peer_reply *reply)
{
    const struct add_partitions_to_txn_response *response = reply->body;
    if (reply->err || response->error_code)
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    WIRE_EACH (transaction, response, results_by_transaction)
        WIRE_EACH (topic, transaction, topic_results)
            if (topic->results_by_partition_count)
                return topic->results_by_partition[0].partition_error_code;
    return KAFKA_COORDINATOR_NOT_AVAILABLE;
}

/* A marker may have ended the transaction since the coordinator answered: here, or under another
 * leader. */
static void on_verdict(void *arg, const struct peer_reply *reply)
{
    struct verification *verification = arg;
    list_remove(&verification->link);
    enum kafka_error error;
    const struct partition *partition = replicas_find_leader(
        verification->verifier->replicas, verification->topic, verification->index, &error);
    if (!partition || partition->leader_epoch != verification->leader_epoch)
        error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    else
        error = in_writers_terms(read_verdict(reply));
    if (!error && verification->outrun_by_marker)
        error = KAFKA_INVALID_TXN_STATE;
    verification->done(verification, error);
}

static void ask(struct verifier *verifier, int32_t coordinator_id,
                struct verification *verification)
{
    struct add_partitions_to_txn_request_topic topic = {
        .name = verification->topic, .partitions = &verification->index, .partitions_count = 1};
    struct add_partitions_to_txn_request_transaction transaction = {
        .transactional_id = verification->transactional_id,
        .producer_id = verification->producer_id,
        .producer_epoch = verification->producer_epoch,
        .verify_only = true,
        .topics = &topic,
        .topics_count = 1,
    };
    list_append(&verifier->under_way, &verification->link);
    peers_send(verifier->peers, coordinator_id, API_ADD_PARTITIONS_TO_TXN, VERIFYING_VERSION,
               &(struct add_partitions_to_txn_request){.transactions = &transaction,
                                                       .transactions_count = 1},
               on_verdict, verification);
}

void verifier_check(struct verifier *verifier, struct verification *verification)
{
    enum kafka_error error;
    const struct partition *partition =
        replicas_find_leader(verifier->replicas, verification->topic, verification->index, &error);
    if (!partition) {
        verification->done(verification, KAFKA_NOT_LEADER_OR_FOLLOWER);
        return;
    }
    if (!verifier->config->transaction_partition_verification_enable ||
        log_transaction_is_open(partition->log, verification->producer_id,
                                verification->producer_epoch)) {
        verification->done(verification, KAFKA_NONE);
        return;
    }

    int32_t coordinator_id =
        placement_of(verifier->metadata, TRANSACTION_TOPIC, verification->transactional_id).leader;
    if (coordinator_id == verifier->config->broker_id) {
        error = txns_verify(verifier->txns, verification->transactional_id,
                            verification->producer_id, verification->producer_epoch,
                            (struct txn_partition){verification->topic, verification->index});
        verification->done(verification, in_writers_terms(error));
    } else if (!peers_can_reach(verifier->peers, coordinator_id)) {
        verification->done(verification, KAFKA_COORDINATOR_NOT_AVAILABLE);
    } else {
        verification->verifier = verifier;
        verification->leader_epoch = partition->leader_epoch;
        verification->outrun_by_marker = false;
        ask(verifier, coordinator_id, verification);
    }
}

void verifier_on_marker(struct verifier *verifier, struct slice topic, int32_t index,
                        int64_t producer_id)
{
    LIST_EACH (verification, &verifier->under_way, struct verification, link)
        if (verification->producer_id == producer_id && verification->index == index &&
            slice_equal(verification->topic, topic))
            verification->outrun_by_marker = true;
}

struct verifier *verifier_new(struct net *net, const struct broker_config *config,
                              struct metadata *metadata, struct replicas *replicas,
                              struct txns *txns)
{
    struct verifier *verifier = NEW(struct verifier);
    *verifier = (struct verifier){.config = config,
                                  .metadata = metadata,
                                  .replicas = replicas,
                                  .txns = txns,
                                  .peers = peers_new(net, config, metadata, "txn-verifier")};
    list_init(&verifier->under_way);
    return verifier;
}

void verifier_free(struct verifier *verifier)
{
    if (!verifier)
        return;
    peers_free(verifier->peers);
    free(verifier);
}
