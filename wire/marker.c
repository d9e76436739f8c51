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

bool marker_read_key(struct slice key, bool *commits)
{
    int type = key.len < KEY_BYTES ? -1 : load_i16(key.data + FIELD_AT);
    *commits = type == TYPE_COMMIT;
    return type == TYPE_ABORT || type == TYPE_COMMIT;
}

bool marker_read(struct slice batch, struct marker *marker)
{
    struct record_reader reader;
    struct record record;
    bool commits;
    record_reader_open(&reader, batch, RECORDS_MAX_BYTES);
    bool is_marker = reader.header.control && record_reader_next(&reader, &record) &&
                     marker_read_key(record.key, &commits) && record.value.len >= VALUE_BYTES;
    if (is_marker)
        *marker = (struct marker){.producer_id = reader.header.producer_id,
                                  .producer_epoch = reader.header.producer_epoch,
                                  .coordinator_epoch = load_i32(record.value.data + FIELD_AT),
                                  .commits = commits};
    record_reader_close(&reader);
    return is_marker;
}
