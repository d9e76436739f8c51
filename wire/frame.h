/* The size prefix and the headers around a request or a response. */
#pragma once
#include "wire/codec.h"

enum {
    FRAME_PREFIX_BYTES = 4
};

struct request_header {
    int16_t api_key;
    int16_t api_version;
    int32_t correlation_id;
    struct slice client_id;
};

/* These take a header off the front of a frame that has lost its size prefix. A request of a key
 * or version without a schema is read up to its client id. */
bool frame_read_request_header(struct slice *frame, struct request_header *header);
bool frame_read_response_header(struct slice *frame, const struct wire_api *api, int16_t version,
                                int32_t *correlation_id);

/* These append size, header and body. */
void frame_write_request(struct chain *out, const struct request_header *header, const void *body);
void frame_write_response(struct chain *out, const struct wire_api *api, int16_t version,
                          int32_t correlation_id, const void *body);

/* False if it would add more than max_memory_bytes to the memory of out, which must then not be
 * sent. */
bool frame_write_response_within(struct chain *out, const struct wire_api *api, int16_t version,
                                 int32_t correlation_id, const void *body, size_t max_memory_bytes);
