#include "os/note.h"

#include "os/world.h"
#include "wire/base/buf.h"

enum {
    RATION_INTERVAL_MS = 1000,
    RATION_BURST_MS = 100 * RATION_INTERVAL_MS,
    RATIONED_LINE_BYTES = 1000,
};

void note_write(struct os *os, enum note_level level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);

    /* Names come from clients, and must neither break the line nor steer a terminal. */
    struct buf line = {0};
    for (const char *c = text; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            buf_printf(&line, "\\x%02x", (unsigned)*c);
        else
            buf_append(&line, c, 1);
    }
    world_write_note(os, level, buf_text(&line));
    buf_free(&line);
    free(text);
}

/* Kinds beyond the table's size share its last row. */
static struct note_ration *ration_of(struct os *os, const char *format)
{
    struct note_ration *ration = os->note_rations;
    while (ration->format && ration->format != format &&
           ration < &os->note_rations[COUNT_OF(os->note_rations) - 1])
        ration++;
    ration->format = format;
    return ration;
}

void note_sparingly(struct os *os, enum note_level level, const char *format, ...)
{
    if (level < os->note_level)
        return;
    struct note_ration *ration = ration_of(os, format);
    int64_t spent_until_ms = max_i64(ration->spent_until_ms, os->now_ms) + RATION_INTERVAL_MS;
    if (spent_until_ms > os->now_ms + RATION_BURST_MS) {
        ration->left_out++;
        limit_count(os, LIMIT_LOG_LINES);
        return;
    }
    ration->spent_until_ms = spent_until_ms;

    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    const char *cut = strlen(text) > RATIONED_LINE_BYTES ? "..." : "";
    if (ration->left_out)
        note_write(os, level, "%.*s%s (%zu more like it were left out)", RATIONED_LINE_BYTES, text,
                   cut, ration->left_out);
    else
        note_write(os, level, "%.*s%s", RATIONED_LINE_BYTES, text, cut);
    ration->left_out = 0;
    free(text);
}

const char *os_error_text(int err)
{
    const char *text = strerrordesc_np(-err);
    return text ? text : "unknown error";
}
