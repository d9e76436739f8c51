#include "metrics/page.h"

#include <inttypes.h>

#include "zk/json.h"

static void begin_family(struct page *page, const char *name, const char *help, const char *type)
{
    page->family = name;
    buf_printf(&page->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void page_family(struct page *page, const char *name, const char *help)
{
    const char *last_word = strrchr(name, '_');
    begin_family(page, name, help, strcmp(last_word, "_total") == 0 ? "counter" : "gauge");
}

void page_histogram_family(struct page *page, const char *name, const char *help)
{
    begin_family(page, name, help, "histogram");
}

static void begin_label(struct buf *labels, const char *name)
{
    buf_append(labels, ",", labels->len > 0);
    buf_append(labels, name, strlen(name));
    buf_append(labels, "=\"", 2);
}

/* Clients choose group ids, and Prometheus drops a whole page for one that is not UTF-8. */
void page_label(struct page *page, const char *name, struct slice value)
{
    struct buf *labels = &page->labels;
    begin_label(labels, name);
    bool checked = false, utf8 = false;
    for (size_t i = 0; i < value.len; i++) {
        unsigned char c = (unsigned char)value.data[i];
        if (c > 0x7f && !checked) {
            utf8 = zk_json_is_utf8(value);
            checked = true;
        }
        if (c == '"' || c == '\\')
            buf_printf(labels, "\\%c", c);
        else if (c < ' ' || c == 0x7f || (c > 0x7f && !utf8))
            buf_printf(labels, "\\\\x%02x", c);
        else
            buf_append(labels, &c, 1);
    }
    buf_append(labels, "\"", 1);
}

void page_label_number(struct page *page, const char *name, int64_t value)
{
    begin_label(&page->labels, name);
    buf_printf(&page->labels, "%" PRId64 "\"", value);
}

static void begin_sample(struct page *page, const char *suffix)
{
    if (page->labels.len)
        buf_printf(&page->text, "%s%s{%s} ", page->family, suffix, buf_text(&page->labels));
    else
        buf_printf(&page->text, "%s%s ", page->family, suffix);
}

static void add_integer(struct page *page, const char *suffix, int64_t value)
{
    begin_sample(page, suffix);
    buf_printf(&page->text, "%" PRId64 "\n", value);
}

static void add_seconds(struct page *page, const char *suffix, int64_t us)
{
    begin_sample(page, suffix);
    buf_printf(&page->text, "%.6f\n", (double)us / 1e6);
}

void page_sample(struct page *page, int64_t value)
{
    add_integer(page, "", value);
    page->labels.len = 0;
}

void page_sample_seconds(struct page *page, int64_t us)
{
    add_seconds(page, "", us);
    page->labels.len = 0;
}

void page_histogram(struct page *page, const struct histogram *histogram)
{
    size_t shared_len = page->labels.len;
    int64_t so_far = 0;
    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        begin_label(&page->labels, "le");
        if (i < HISTOGRAM_BOUNDS)
            buf_printf(&page->labels, "%g\"", (double)histogram_bounds_us[i] / 1e6);
        else
            buf_printf(&page->labels, "+Inf\"");
        so_far += (int64_t)histogram->counts[i];
        add_integer(page, "_bucket", so_far);
        page->labels.len = shared_len;
    }
    add_seconds(page, "_sum", histogram->sum_us);
    add_integer(page, "_count", so_far);
    page->labels.len = 0;
}

void page_single(struct page *page, const char *name, const char *help, int64_t value)
{
    page_family(page, name, help);
    page_sample(page, value);
}

struct buf page_finish(struct page *page)
{
    buf_free(&page->labels);
    return page->text;
}
