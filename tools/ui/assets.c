#include "tools/ui/assets.h"

#define HTML "text/html; charset=utf-8"
#define CSS "text/css; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

#define ASSETS(X)                                \
    X(asset_index, "/", "index.html", HTML)      \
    X(asset_style, "/page.css", "page.css", CSS) \
    X(asset_page, "/page.js", "page.js", SCRIPT) \
    X(asset_dom, "/dom.js", "dom.js", SCRIPT)    \
    X(asset_map, "/map.js", "map.js", SCRIPT)    \
    X(asset_znodes, "/znodes.js", "znodes.js", SCRIPT)

#define EMBED(symbol, path, file, type)                                         \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"tools/ui/page/" file \
            "\"\n.byte 0\n.popsection");                                        \
    extern const char symbol[] __attribute__((visibility("hidden")));
ASSETS(EMBED)

#define ROW(symbol, path, file, type) {path, type, symbol},
static const struct {
    const char *path;
    const char *content_type;
    const char *text;
} assets[] = {ASSETS(ROW)};

struct slice asset_find(const char *path, const char **content_type)
{
    for (size_t i = 0; i < COUNT_OF(assets); i++) {
        if (strcmp(path, assets[i].path) == 0) {
            *content_type = assets[i].content_type;
            return slice_from(assets[i].text);
        }
    }
    return SLICE_NULL;
}
