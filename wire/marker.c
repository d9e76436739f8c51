#include "wire/marker.h"

#include "wire/batch_builder.h"

/* Key and value each start with an int16 version, which is 0. Later ones may only add fields. */
enum {
    FIELD_AT = sizeof(int16_t),
    KEY_BYTES = FIELD_AT + sizeof(int16_t),
    VALUE_BYTES = FIELD_AT + sizeof(int32_t),
    TYPE_ABORT = 0,
    TYPE_COMMIT = 1,
};

struct batch marker_build(const struct marker *marker, int64_t timestamp)
{
    char key[KEY_BYTES] = {0};
    char value[VALUE_BYTES] = {0};
    store_i16(key + FIELD_AT, marker->commits ? TYPE_COMMIT : TYPE_ABORT);
    store_i32(value + FIELD_AT, marker->coordinator_epoch);

    struct batch_header header = batch_header_defaults;
    header.producer_id = marker->producer_id;
    header.producer_epoch = marker->producer_epoch;
    header.transactional = true;
    header.control = true;
    struct batch_builder builder;
    batch_builder_begin(&builder, &header);
    batch_builder_append(&builder, timestamp, (struct slice){key, sizeof key},
                         (struct slice){value, sizeof value});
    return batch_builder_finish(&builder);
}

bool marker_read(struct slice batch, struct marker *marker)
{
    struct record_reader reader;
    struct record record;
    record_reader_open(&reader, batch, RECORDS_MAX_BYTES);
    int type = -1;
    if (reader.header.control && record_reader_next(&reader, &record) &&
        record.key.len >= KEY_BYTES && record.value.len >= VALUE_BYTES) {
        type = load_i16(record.key.data + FIELD_AT);
        *marker = (struct marker){.producer_id = reader.header.producer_id,
                                  .producer_epoch = reader.header.producer_epoch,
                                  .coordinator_epoch = load_i32(record.value.data + FIELD_AT),
                                  .commits = type == TYPE_COMMIT};
    }
    record_reader_close(&reader);
    return type == TYPE_ABORT || type == TYPE_COMMIT;
}
