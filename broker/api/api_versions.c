#include <ctype.h>

#include "api/handlers.h"
#include "api/table.h"

/* Letters and digits, with dots and dashes between them. */
static bool is_software_word(struct slice word)
{
    for (size_t i = 0; i < word.len; i++) {
        bool is_inner = i > 0 && i + 1 < word.len;
        char c = word.data[i];
        if (!isalnum((unsigned char)c) && !(is_inner && (c == '.' || c == '-')))
            return false;
    }
    return word.len > 0;
}

void handle_api_versions(UNUSED struct broker *broker, struct request *request)
{
    const struct api_versions_request *in = request->body;
    struct api_versions_response *out = request->response;
    if (request->version >= 3 && !(is_software_word(in->client_software_name) &&
                                   is_software_word(in->client_software_version))) {
        out->error_code = KAFKA_INVALID_REQUEST;
        request_reply(request);
        return;
    }

    struct api_versions_response_api_key keys[API_KEY_LIMIT];
    out->api_keys = keys;
    for (int key = 0; key < API_KEY_LIMIT; key++) {
        const struct api *api = api_find((int16_t)key);
        if (api)
            keys[out->api_keys_count++] = (struct api_versions_response_api_key){
                .api_key = api->key, .max_version = api->max_version};
    }
    out->finalized_features_epoch = 0;
    request_reply(request);
}
