/* integration-tests/interop holds every schema, at every version, against Kafka's library. */
#include "wire/base/unit_testing.h"
#include "wire/frame.h"
#include "wire/messages.h"
#include "wire/samples_testing.h"

/* One Fetch response, as Kafka 3.9.2 writes it. */
static const char fetch_v4[] = "0000000700000001000174000000010000000300060000010000000000"
                               "ffffffffffffffffffffffff00000003616263";
static const char fetch_v16[] =
    "000000070000000000000200000000000000010000000000000002020000000300060000010000000000"
    "ffffffffffffffffffffffffffffffff00ffffffff046162630101090000000200000005000001000d"
    "02000000020268000023840000";

static void assert_encodes(const struct wire_type *type, int16_t version, const void *message,
                           const char *hex)
{
    struct chain out = {0};
    struct buf expected = bytes_from_hex(hex);
    wire_encode(type, version, message, &out);
    assert_same_bytes(buf_slice(&out.memory), buf_slice(&expected));
    buf_free(&expected);
    chain_free(&out);
}

/* The empty text if it decodes. */
static struct problem fault_in(const struct wire_type *type, int16_t version, struct slice input)
{
    struct buf exact = exact_copy(input);
    struct arena arena = {0};
    struct problem problem = {""};
    input = buf_slice(&exact);
    bool decoded = wire_decode(type, version, &input, &arena, &problem);
    INVARIANT(decoded == !*problem.text && arena.heap_bytes < 8192 + 32 * exact.len);
    arena_free(&arena);
    buf_free(&exact);
    return problem;
}

static void assert_fault(const struct wire_type *type, int16_t version, struct slice input,
                         const char *words)
{
    struct problem problem = fault_in(type, version, input);
    ck_assert_msg(strstr(problem.text, words), "\"%s\" lacks \"%s\"", problem.text, words);
}

UNIT_TEST(reads_and_writes_kafkas_bytes_with_each_versions_own_fields)
{
    struct buf bytes = bytes_from_hex(fetch_v16);
    struct slice input = buf_slice(&bytes);
    struct arena arena = {0};
    struct problem problem;
    struct fetch_response *fetch = wire_decode(&fetch_response_type, 16, &input, &arena, &problem);
    ck_assert(fetch && input.len == 0 && fetch->throttle_time_ms == 7);
    ck_assert(fetch->node_endpoints_count == 1 && !fetch->node_endpoints->rack.data);
    const struct fetch_response_partition *partition = fetch->responses->partitions;
    ck_assert(partition->high_watermark == 1LL << 40 &&
              partition->aborted_transactions_count == -1);
    ck_assert(partition->current_leader.leader_id == 2 && partition->diverging_epoch.epoch == -1);
    ck_assert_ptr_eq(partition->records.bytes.data, memmem(bytes.data, bytes.len, "abc", 3));

    fetch->responses->topic = SLICE("t");
    assert_encodes(&fetch_response_type, 16, fetch, fetch_v16);
    assert_encodes(&fetch_response_type, 4, fetch, fetch_v4);
    arena_free(&arena);
    buf_free(&bytes);
}

UNIT_TEST(a_message_that_is_cut_anywhere_is_refused_and_no_change_of_a_byte_does_harm)
{
    for (int16_t version = 4; version <= 16; version += 12) {
        struct buf bytes = bytes_from_hex(version == 4 ? fetch_v4 : fetch_v16);
        for (size_t at = 0; at < bytes.len; at++) {
            assert_fault(&fetch_response_type, version, (struct slice){bytes.data, at},
                         "malformed");
            for (int step = 0; step <= UINT8_MAX; step++) {
                ((uint8_t *)bytes.data)[at]++;
                (void)fault_in(&fetch_response_type, version, buf_slice(&bytes));
            }
        }
        buf_free(&bytes);
    }
}

UNIT_TEST(a_fault_names_its_field)
{
    const struct wire_type *type = &metadata_request_type;
    assert_fault(type, 13, SLICE(""), "no version 13");
    assert_fault(type, 0, SLICE("\xff\xff\xff\xff"), "topics is null");
    assert_fault(type, 1, SLICE("\0\0\0\1\xff\xff"), "name is null");
    assert_fault(type, 1, SLICE("\0\0\0\1\0\2x"), "name runs past the end");
    assert_fault(type, 1, SLICE("\x7f\xff\xff\xff"), "topics has more elements than");
    assert_fault(type, 9, SLICE("\x80\x80\x80\x80\x80\0"), "topics has a broken varint");
    assert_fault(type, 9, SLICE("\2\x81\x80\2"), "name is longer than");
    assert_fault(type, 9, SLICE("\1\0\0\0\xff\xff\xff\xff\x0f"), "tagged fields");
}

UNIT_TEST(a_count_takes_no_memory_unless_the_elements_can_follow)
{
    static char request[100000];
    store_i32(request + 4, sizeof request - 8);
    assert_fault(&fetch_response_type, 4, SLICE_OF(request), "responses has more elements");
}

UNIT_TEST(the_memory_of_one_message_is_capped)
{
    const int32_t count = 5 * 1000 * 1000;
    size_t len = sizeof count + (size_t)count * sizeof(int16_t);
    char *request = xcalloc(len, 1);
    store_i32(request, count);
    assert_fault(&metadata_request_type, 1, (struct slice){request, len}, "too many elements");
    free(request);
}

UNIT_TEST(unknown_tags_are_skipped_and_a_known_one_stays_within_its_size)
{
    struct problem problem = fault_in(&produce_response_type, 10, SLICE("\1\0\0\0\0\1\x63\2xy"));
    ck_assert_str_eq(problem.text, "");
    assert_fault(&produce_response_type, 10, SLICE("\1\0\0\0\0\1\0\1\2\0\0\0\1\1\0\0\0\0\0\0"),
                 "node_id runs past the end");
}

UNIT_TEST(null_is_written_as_empty_where_it_is_not_allowed)
{
    struct metadata_request request = {.topics_count = -1};
    assert_encodes(&metadata_request_type, 0, &request, "00000000");
    assert_encodes(&metadata_request_type, 1, &request, "ffffffff");
}

UNIT_TEST(a_long_string_is_cut_between_characters)
{
    struct buf text = {0};
    while (text.len < 40000)
        buf_append(&text, "\xc3\xa1", 2);
    struct chain out = {0};
    wire_encode(&find_coordinator_request_type, 0,
                &(struct find_coordinator_request){.key = buf_slice(&text)}, &out);
    ck_assert(load_i16(out.memory.data) == 32766 && out.memory.len == 2 + 32766);
    chain_free(&out);
    buf_free(&text);
}

UNIT_TEST(a_file_range_is_pinned_and_counted_but_not_copied)
{
    struct shared_file file = {.pins = 1};
    struct fetch_response_partition partition = {.records.range = {&file, 10, 5000}};
    struct fetch_response_topic topic = {.partitions = &partition, .partitions_count = 1};
    struct fetch_response response = {.responses = &topic, .responses_count = 1};
    struct chain out = {0};
    frame_write_response(&out, wire_api_find(API_FETCH), 4, 1, &response);
    ck_assert_int_eq(load_i32(out.memory.data), out.memory.len - FRAME_PREFIX_BYTES + 5000);
    ck_assert(file.pins == 2 && out.splices.count == 1 && out.splices.items->at == out.memory.len);
    ck_assert_int_eq(load_i32(out.memory.data + out.memory.len - sizeof(int32_t)), 5000);
    chain_free(&out);
    ck_assert_uint_eq(file.pins, 1);
}

UNIT_TEST(a_request_header_is_read_only_when_whole)
{
    struct slice whole = SLICE("\0\3\0\x09\0\0\0\7\0\2me\1\5\2xy");
    struct request_header header;
    for (size_t len = 0; len < whole.len; len++)
        ck_assert(!frame_read_request_header(&(struct slice){whole.data, len}, &header));
    ck_assert(frame_read_request_header(&whole, &header) && whole.len == 0);
    ck_assert(header.api_key == API_METADATA && header.api_version == 9);
    ck_assert(header.correlation_id == 7 && slice_is(header.client_id, "me"));
}

UNIT_TEST(a_header_of_an_unknown_key_or_version_is_still_read)
{
    struct request_header header;
    ck_assert(frame_read_request_header(&SLICE("\0\x12\0\x63\0\0\0\7\xff\xff"), &header));
    ck_assert(header.api_version == 99 && !header.client_id.data);
    ck_assert(frame_read_request_header(&SLICE("\xff\xff\0\0\0\0\0\7\0\0"), &header));
    ck_assert(!wire_api_find(header.api_key) && !wire_api_find(INT16_MAX));
}
