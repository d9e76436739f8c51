#include "wire/marker.h"

#include "wire/base/unit_testing.h"
#include "wire/batch_builder.h"

UNIT_TEST(a_marker_has_kafkas_layout)
{
    struct marker written = {
        .producer_id = 7, .producer_epoch = 3, .coordinator_epoch = 0x01020304, .commits = true};
    struct batch batch = marker_build(&written, 1000);
    static const char record[] = "\x20\x00\x00\x00"
                                 "\x08\x00\x00\x00\x01"
                                 "\x0c\x00\x00\x01\x02\x03\x04"
                                 "\x00";
    ck_assert_uint_eq(batch.size, BATCH_HEADER_BYTES + sizeof record - 1);
    ck_assert_mem_eq(batch.data + BATCH_HEADER_BYTES, record, sizeof record - 1);
    ck_assert_int_eq(load_i16(batch.data + BATCH_AT_ATTRIBUTES), 0x30);
    ck_assert_int_eq(load_i32(batch.data + BATCH_AT_BASE_SEQUENCE), -1);

    struct marker read;
    ck_assert(marker_read(batch_bytes(batch), &read));
    ck_assert(read.commits && read.producer_id == 7 && read.producer_epoch == 3);
    ck_assert_int_eq(read.coordinator_epoch, 0x01020304);
    blob_unref(batch.owner);
}

UNIT_TEST(a_plain_record_that_looks_like_a_marker_is_none)
{
    struct batch_builder builder;
    batch_builder_begin(&builder, NULL);
    batch_builder_append(&builder, 1000, SLICE("\0\0\0\1"), SLICE("\0\0\0\0\0\1"));
    struct batch batch = batch_builder_finish(&builder);
    struct marker read;
    ck_assert(!marker_read(batch_bytes(batch), &read));
    blob_unref(batch.owner);
}
