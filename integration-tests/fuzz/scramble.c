#include "integration-tests/fuzz/scramble.h"

#include "api/table.h"
#include "integration-tests/fuzz/fuzz.h"
#include "wire/batch_builder.h"
#include "wire/descriptor.h"
#include "wire/frame.h"
#include "wire/samples_testing.h"

struct scrambler {
    int16_t version;
    struct arena *arena;
};

static void fill_struct(struct scrambler s, const struct wire_type *type, char *value);

static int64_t pick_number(void)
{
    static const int64_t common[] = {0, 0, 0, 0, 1, 1, -1, -1, 2, 3, 10000};
    static const int64_t rare[] = {-2,           -3,        INT8_MAX,  INT16_MAX, INT16_MAX - 1,
                                   INT16_MIN,    INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN,
                                   INT64_MAX - 1};
    if (!fuzz_one_in(5))
        return FUZZ_PICK(common);
    return fuzz_one_in(2) ? FUZZ_PICK(rare) : (int64_t)fuzz_below(64);
}

static struct slice mutated(struct scrambler s, struct slice bytes, void (*mend)(struct buf *))
{
    struct buf copy = {0};
    buf_append(&copy, bytes.data, bytes.len);
    fuzz_mutate_bytes(&copy);
    if (mend)
        mend(&copy);
    bytes = arena_copy(s.arena, buf_slice(&copy));
    buf_free(&copy);
    return bytes;
}

static struct slice pick_text(struct scrambler s, struct slice old)
{
    static const char *const words[] = {NULL,
                                        "",
                                        "",
                                        "u",
                                        "*",
                                        "..",
                                        "1",
                                        "100",
                                        "-1",
                                        "true",
                                        "/a",
                                        "/b",
                                        "%s%n",
                                        "\xff",
                                        "consumer",
                                        "__consumer_offsets",
                                        "__transaction_state",
                                        "cleanup.policy",
                                        "compact",
                                        "retention.ms",
                                        "segment.bytes",
                                        "compression.type",
                                        "gzip",
                                        "message.max.bytes",
                                        "min.insync.replicas",
                                        "leader.replication.throttled.replicas",
                                        "PLAINTEXT",
                                        "PLAIN",
                                        "User:ANONYMOUS",
                                        "user",
                                        "client-id",
                                        "producer_byte_rate",
                                        "request_percentage"};
    if (fuzz_one_in(12))
        return mutated(s, old, NULL);
    return fuzz_one_in(3) ? slice_from(FUZZ_PICK(words)) : SLICE(SCRAMBLE_NAME);
}

static struct slice pick_records(struct scrambler s, struct slice old)
{
    if (old.len && fuzz_one_in(2))
        return mutated(s, old, reseal);
    if (fuzz_one_in(4)) {
        struct buf sample = bytes_from_hex(FUZZ_PICK(samples).hex);
        struct slice kept = arena_copy(s.arena, buf_slice(&sample));
        buf_free(&sample);
        return kept;
    }
    struct batch_header like = batch_header_defaults;
    if (fuzz_one_in(2)) {
        like.producer_id = pick_number();
        like.producer_epoch = (int16_t)pick_number();
        like.base_sequence = (int32_t)pick_number();
        like.transactional = fuzz_one_in(2);
    }
    struct batch_builder builder;
    batch_builder_begin(&builder, &like);
    batch_builder_append(&builder, (int32_t)pick_number(), SLICE("key"), SLICE("value"));
    struct batch batch = batch_builder_finish(&builder);
    struct slice kept = arena_copy(s.arena, batch_bytes(batch));
    blob_unref(batch.owner);
    return kept;
}

static void fill_value(struct scrambler s, const struct wire_field *field, void *value)
{
    switch (field->kind) {
    case WIRE_BOOL:
        *(bool *)value = fuzz_one_in(2);
        break;
    case WIRE_INT8:
        *(int8_t *)value = (int8_t)pick_number();
        break;
    case WIRE_INT16:
        *(int16_t *)value = (int16_t)pick_number();
        break;
    case WIRE_INT32:
        *(int32_t *)value = (int32_t)pick_number();
        break;
    case WIRE_INT64:
        *(int64_t *)value = pick_number();
        break;
    case WIRE_FLOAT64:
        *(double *)value =
            (double)pick_number() / (fuzz_one_in(4) ? (double)fuzz_below(3) * 1e9 : 1);
        break;
    case WIRE_UUID:
        memset(value, (int)fuzz_below(2), sizeof(struct uuid));
        if (!fuzz_one_in(3))
            INVARIANT(uuid_parse(SLICE(SCRAMBLE_TOPIC_ID), value));
        break;
    case WIRE_STRING:
    case WIRE_BYTES:
        *(struct slice *)value = pick_text(s, *(struct slice *)value);
        break;
    case WIRE_RECORDS:
        *(struct slice *)value = pick_records(s, ((struct wire_records *)value)->bytes);
        break;
    default:
        fill_struct(s, field->type, value);
    }
}

/* Keeps the elements that it had, as far as they fit. */
static void resize_array(struct scrambler s, const struct wire_field *field, char *member)
{
    static const int32_t counts[] = {-1, 0, 1, 1, 1, 1, 1, 1, 2, 2, 3};
    struct wire_array old = wire_array_load(member);
    struct wire_array array = {.count = FUZZ_PICK(counts)};
    size_t size = wire_value_size(field);
    size_t count = (size_t)max_i64(array.count, 0);
    array.items =
        field->type ? wire_new(field->type, s.arena, count) : arena_alloc(s.arena, count, size);
    for (int32_t i = 0; i < array.count; i++) {
        if (i < old.count)
            memcpy(array.items + i * size, old.items + i * size, size);
        else
            fill_value(s, field, array.items + i * size);
    }
    wire_array_store(member, array);
}

static void fill_struct(struct scrambler s, const struct wire_type *type, char *value)
{
    for (const struct wire_field *field = type->fields; field < type->fields + type->field_count;
         field++) {
        if (field->is_array)
            resize_array(s, field, value + field->offset);
        else if (field->kind > WIRE_INT64 || fuzz_one_in(2))
            fill_value(s, field, value + field->offset);
    }
}

static void change_struct(struct scrambler s, const struct wire_type *type, char *value)
{
    const struct wire_field *field = NULL;
    for (size_t i = 0, present = 0; i < type->field_count; i++)
        if (wire_versions_have(type->fields[i].versions, s.version) && fuzz_one_in(++present))
            field = &type->fields[i];
    if (!field)
        return;
    char *member = value + field->offset;
    if (field->is_array) {
        struct wire_array array = wire_array_load(member);
        if (array.count <= 0 || fuzz_one_in(5)) {
            resize_array(s, field, member);
            return;
        }
        member = array.items + fuzz_below((size_t)array.count) * wire_value_size(field);
    }
    if (field->kind == WIRE_STRUCT)
        change_struct(s, field->type, member);
    else
        fill_value(s, field, member);
}

void *scramble(const struct wire_type *type, int16_t version, struct slice bytes,
               struct arena *arena)
{
    struct scrambler s = {version, arena};
    struct problem problem;
    void *message = wire_decode(type, version, &bytes, arena, &problem);
    if (message) {
        change_struct(s, type, message);
        return message;
    }
    message = wire_new(type, arena, 1);
    fill_struct(s, type, message);
    return message;
}

const struct wire_api *scramble_pick_api(void)
{
    const struct wire_api *api = NULL;
    while (!api)
        api = wire_api_find((int16_t)fuzz_below(API_KEY_LIMIT));
    return api;
}

void scramble_request(struct buf *frame)
{
    struct slice body = buf_slice(frame);
    struct request_header header = {0};
    const struct wire_api *api =
        frame_read_request_header(&body, &header) ? wire_api_find(header.api_key) : NULL;
    bool is_new = !api || header.api_version < 0 || header.api_version > api->max_version;
    if (is_new) {
        api = scramble_pick_api();
        header = (struct request_header){api->key, .client_id = SLICE(SCRAMBLE_NAME)};
        body = SLICE("");
    }
    struct arena arena = {0};
    const void *message = scramble(api->request, header.api_version, body, &arena);
    if (is_new || fuzz_one_in(8))
        header.api_version = (int16_t)fuzz_below((size_t)api->max_version + 1);
    struct chain out = {0};
    frame_write_request(&out, &header, message);
    frame->len = 0;
    buf_append(frame, out.memory.data + FRAME_PREFIX_BYTES, out.memory.len - FRAME_PREFIX_BYTES);
    chain_free(&out);
    arena_free(&arena);
}
