/* How brokers are found. */
#include "integration-tests/sim/scenarios/script.h"

UNIT_TEST(a_listener_without_a_host_is_advertised_under_the_name_of_its_machine)
{
    begin(2, IDS(1, 2), "listeners=PLAINTEXT://:9092\n");
    const struct metadata_response *metadata = call(1, API_METADATA, &metadata_request_defaults);
    ck_assert_int_eq(metadata->brokers_count, 2);
    WIRE_EACH (listed, metadata, brokers)
        ck_assert_slice_eq(listed->host, broker(listed->node_id)->host->name);
}
