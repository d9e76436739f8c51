#include "wire/frame.h"

#include "wire/base/bytes.h"
#include "wire/messages.h"
#include "wire/varint.h"

enum {
    REQUEST_FIXED_BYTES = 8 /* Key, version and correlation id. */
};

static bool has_client_id(const struct request_header *header)
{
    return header->api_key != API_CONTROLLED_SHUTDOWN || header->api_version != 0;
}

static bool request_has_tags(const struct wire_api *api, int16_t version)
{
    return api && version >= api->first_flexible_version && version <= api->max_version;
}

/* A client reads the answer to ApiVersions before it knows which versions we have. */
static bool response_has_tags(const struct wire_api *api, int16_t version)
{
    return version >= api->first_flexible_version && api->key != API_API_VERSIONS;
}

static bool skip_tagged_fields(struct slice *frame)
{
    uint32_t count;
    if (!varint_take_u32(frame, &count))
        return false;
    for (; count > 0; count--) {
        uint32_t tag;
        uint32_t size;
        if (!varint_take_u32(frame, &tag) || !varint_take_u32(frame, &size) || size > frame->len)
            return false;
        *frame = slice_skip(*frame, size);
    }
    return true;
}

static bool take_client_id(struct slice *frame, struct slice *client_id)
{
    if (frame->len < sizeof(int16_t))
        return false;
    int16_t len = load_i16(frame->data);
    *frame = slice_skip(*frame, sizeof len);
    if (len < 0)
        return true;
    if ((size_t)len > frame->len)
        return false;
    *client_id = (struct slice){frame->data, (size_t)len};
    *frame = slice_skip(*frame, client_id->len);
    return true;
}

bool frame_read_request_header(struct slice *frame, struct request_header *header)
{
    if (frame->len < REQUEST_FIXED_BYTES)
        return false;
    *header = (struct request_header){
        .api_key = load_i16(frame->data),
        .api_version = load_i16(frame->data + 2),
        .correlation_id = load_i32(frame->data + 4),
    };
    *frame = slice_skip(*frame, REQUEST_FIXED_BYTES);
    if (has_client_id(header) && !take_client_id(frame, &header->client_id))
        return false;
    return !request_has_tags(wire_api_find(header->api_key), header->api_version) ||
           skip_tagged_fields(frame);
}

bool frame_read_response_header(struct slice *frame, const struct wire_api *api, int16_t version,
                                int32_t *correlation_id)
{
    if (frame->len < sizeof *correlation_id)
        return false;
    *correlation_id = load_i32(frame->data);
    *frame = slice_skip(*frame, sizeof *correlation_id);
    return !response_has_tags(api, version) || skip_tagged_fields(frame);
}

struct frame_mark {
    size_t prefix_at;
    size_t chain_len;
};

static struct frame_mark begin_frame(struct chain *out)
{
    size_t prefix_at = out->memory.len;
    buf_extend(&out->memory, FRAME_PREFIX_BYTES);
    return (struct frame_mark){prefix_at, chain_len(out)};
}

static void end_frame(struct chain *out, struct frame_mark mark)
{
    size_t size = chain_len(out) - mark.chain_len;
    INVARIANT(size <= INT32_MAX);
    store_i32(out->memory.data + mark.prefix_at, (int32_t)size);
}

void frame_write_request(struct chain *out, const struct request_header *header, const void *body)
{
    const struct wire_api *api = wire_api_find(header->api_key);
    INVARIANT(api);
    struct frame_mark mark = begin_frame(out);
    char *fixed = buf_extend(&out->memory, REQUEST_FIXED_BYTES);
    store_i16(fixed, header->api_key);
    store_i16(fixed + 2, header->api_version);
    store_i32(fixed + 4, header->correlation_id);
    if (has_client_id(header)) {
        size_t len = header->client_id.data ? min_size(header->client_id.len, INT16_MAX) : 0;
        store_i16(buf_extend(&out->memory, sizeof(int16_t)),
                  (int16_t)(header->client_id.data ? (int)len : -1));
        buf_append(&out->memory, header->client_id.data, len);
    }
    if (request_has_tags(api, header->api_version))
        varint_append(&out->memory, 0);
    wire_encode(api->request, header->api_version, body, out);
    end_frame(out, mark);
}

bool frame_write_response_within(struct chain *out, const struct wire_api *api, int16_t version,
                                 int32_t correlation_id, const void *body, size_t max_memory_bytes)
{
    struct frame_mark mark = begin_frame(out);
    store_i32(buf_extend(&out->memory, sizeof correlation_id), correlation_id);
    if (response_has_tags(api, version))
        varint_append(&out->memory, 0);
    if (!wire_encode_within(api->response, version, body, out, mark.prefix_at + max_memory_bytes) ||
        chain_len(out) - mark.chain_len > INT32_MAX)
        return false;
    end_frame(out, mark);
    return true;
}

void frame_write_response(struct chain *out, const struct wire_api *api, int16_t version,
                          int32_t correlation_id, const void *body)
{
    INVARIANT(frame_write_response_within(out, api, version, correlation_id, body, INT32_MAX));
}
