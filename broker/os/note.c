#include "os/note.h"

#include "os/world.h"
#include "wire/base/buf.h"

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

const char *os_error_text(int err)
{
    const char *text = strerrordesc_np(-err);
    return text ? text : "unknown error";
}
