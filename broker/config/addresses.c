#include "config/addresses.h"

#include <ctype.h>

enum {
    HIGHEST_PORT = 65535
};

bool is_alphanumeric_or(struct slice text, const char *punctuation)
{
    for (size_t i = 0; i < text.len; i++) {
        if (!isalnum((unsigned char)text.data[i]) && !strchr(punctuation, text.data[i]))
            return false;
    }
    return true;
}

bool address_parse(struct slice text, struct address *address)
{
    *address = (struct address){text, NO_PORT};
    const char *colon = memrchr(text.data, ':', text.len);
    if (colon && text.data[text.len - 1] != ']') {
        address->host.len = (size_t)(colon - text.data);
        if (!slice_to_i32(slice_skip(text, address->host.len + 1), &address->port) ||
            address->port < 0 || address->port > HIGHEST_PORT)
            return false;
    }
    struct slice host = address->host;
    if (host.len >= 2 && host.data[0] == '[' && host.data[host.len - 1] == ']')
        address->host = (struct slice){host.data + 1, host.len - 2};
    return is_alphanumeric_or(address->host, ".-_:%");
}
