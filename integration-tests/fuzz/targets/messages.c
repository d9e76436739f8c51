/* The codec, on requests and responses. The input is a request's frame, and is also read as an API
 * key and version with a response's frame behind them. */
#include "integration-tests/fuzz/fuzz.h"
#include "integration-tests/fuzz/scramble.h"
#include "wire/base/bytes.h"
#include "wire/frame.h"

enum {
    KEY_AND_VERSION_BYTES = 4
};

/* Whatever is read can be written, and that reads back as the same. */
static void round_trip(const struct wire_type *type, int16_t version, struct slice bytes)
{
    struct arena arena = {0};
    struct problem problem;
    const void *message = wire_decode(type, version, &bytes, &arena, &problem);
    if (message) {
        struct chain first = {0};
        struct chain second = {0};
        wire_encode(type, version, message, &first);
        struct slice written = buf_slice(&first.memory);
        message = wire_decode(type, version, &written, &arena, &problem);
        INVARIANT(message && written.len == 0);
        wire_encode(type, version, message, &second);
        INVARIANT(slice_equal(buf_slice(&first.memory), buf_slice(&second.memory)));
        chain_free(&first);
        chain_free(&second);
    }
    arena_free(&arena);
}

static void run(struct slice input)
{
    struct slice rest = input;
    struct request_header header;
    bool has_header = frame_read_request_header(&rest, &header);
    const struct wire_api *api =
        input.len < KEY_AND_VERSION_BYTES ? NULL : wire_api_find(load_i16(input.data));
    if (!api)
        return;
    if (has_header)
        round_trip(api->request, header.api_version, rest);

    int16_t version = load_i16(input.data + sizeof api->key);
    int32_t correlation_id;
    rest = slice_skip(input, KEY_AND_VERSION_BYTES);
    if (frame_read_response_header(&rest, api, version, &correlation_id))
        round_trip(api->response, version, rest);
}

static void invent_response(struct buf *input)
{
    const struct wire_api *api = scramble_pick_api();
    int16_t version = (int16_t)fuzz_below((size_t)api->max_version + 1);
    struct arena arena = {0};
    struct chain out = {0};
    frame_write_response(&out, api, version, 0, scramble(api->response, 0, SLICE(""), &arena));
    /* These take the place of the size. */
    store_i16(out.memory.data, api->key);
    store_i16(out.memory.data + sizeof api->key, version);
    input->len = 0;
    buf_append(input, out.memory.data, out.memory.len);
    chain_free(&out);
    arena_free(&arena);
}

static void mutate(struct buf *input)
{
    if (fuzz_one_in(50))
        invent_response(input);
    else if (fuzz_one_in(20))
        scramble_request(input);
    else
        fuzz_mutate_bytes(input);
}

FUZZ_TARGET("messages", run, .mutate = mutate)
