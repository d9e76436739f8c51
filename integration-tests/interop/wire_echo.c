/* Decodes each frame that WireSamples.java printed, and prints it as we encode it. */
#include <stdio.h>

#include "wire/frame.h"

/* In place. */
static struct slice parse_hex(char *text)
{
    size_t len = strspn(text, "0123456789abcdef") / 2;
    for (size_t i = 0; i < len; i++)
        text[i] = (char)strtol((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    return (struct slice){text, len};
}

static bool recode(bool is_request, const struct wire_api *api, int16_t version, struct slice frame,
                   struct chain *out, struct problem *problem)
{
    struct request_header header;
    if (is_request ? !frame_read_request_header(&frame, &header)
                   : !frame_read_response_header(&frame, api, version, &header.correlation_id))
        return problem_set(problem, "a malformed header");

    struct arena arena = {0};
    void *body =
        wire_decode(is_request ? api->request : api->response, version, &frame, &arena, problem);
    if (body && is_request)
        frame_write_request(out, &header, body);
    else if (body)
        frame_write_response(out, api, version, header.correlation_id, body);
    arena_free(&arena);
    return body && (frame.len == 0 || problem_set(problem, "%zu bytes are left", frame.len));
}

static void echo(char *line)
{
    char *rest = strchr(line, ' ');
    INVARIANT(rest);
    const struct wire_api *api = wire_api_find((int16_t)strtol(rest, &rest, 10));
    int16_t version = (int16_t)strtol(rest, &rest, 10);
    INVARIANT(api && *rest++ == ' ');
    printf("%.*s", (int)(rest - line), line);

    struct chain out = {0};
    struct problem problem;
    bool is_request = slice_starts_with(slice_from(line), SLICE("request"));
    if (!recode(is_request, api, version, parse_hex(rest), &out, &problem))
        printf("%s ", problem.text);
    for (size_t i = FRAME_PREFIX_BYTES; i < out.memory.len; i++)
        printf("%02x", (uint8_t)out.memory.data[i]);
    printf("\n");
    chain_free(&out);
}

int main(void)
{
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0)
        echo(line);
    free(line);
    return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
