#include "integration-tests/sim/world/contents.h"

static struct page *page_new(void)
{
    struct page *page = NEW(struct page);
    page->references = 1;
    return page;
}

void page_unref(struct page *page)
{
    if (page && --page->references == 0)
        free(page);
}

static void drop_page(struct page **page)
{
    page_unref(*page);
    *page = NULL;
}

static size_t slot_index(int64_t position)
{
    return (size_t)(position / PAGE_BYTES);
}

static size_t page_offset(int64_t position)
{
    return (size_t)(position % PAGE_BYTES);
}

static int64_t slot_start(size_t index)
{
    return (int64_t)index * PAGE_BYTES;
}

/* How much of a range lies in its first page. */
static size_t first_part(size_t len, int64_t position)
{
    return min_size(len, PAGE_BYTES - page_offset(position));
}

/* What a read of that page would see; NULL for zeroes. */
static const struct page *visible_page(const struct contents *contents, size_t index)
{
    if (index >= contents->slots.count)
        return NULL;
    const struct page_slot *slot = &contents->slots.items[index];
    if (slot->cached)
        return slot->cached;
    return slot_start(index) < contents->lowest_size ? slot->stored : NULL;
}

struct page *contents_page(struct contents *contents, int64_t position)
{
    size_t index = slot_index(position);
    while (contents->slots.count <= index)
        VEC_PUSH(&contents->slots, (struct page_slot){0});
    struct page_slot *slot = &contents->slots.items[index];
    if (!slot->cached) {
        const struct page *stored = visible_page(contents, index);
        slot->cached = page_new();
        if (stored)
            memcpy(slot->cached->bytes, stored->bytes, PAGE_BYTES);
    }
    return slot->cached;
}

void contents_peek(const struct contents *contents, void *into, size_t len, int64_t position)
{
    for (size_t done = 0, part; done < len; done += part, position += (int64_t)part) {
        part = first_part(len - done, position);
        const struct page *page = visible_page(contents, slot_index(position));
        if (page)
            memcpy((char *)into + done, page->bytes + page_offset(position), part);
        else
            memset((char *)into + done, 0, part);
    }
}

static bool is_cold(const struct contents *contents, size_t index)
{
    return visible_page(contents, index) && !contents->slots.items[index].cached;
}

void contents_read(struct contents *contents, void *into, size_t len, int64_t position)
{
    for (size_t i = slot_index(position); slot_start(i) < position + (int64_t)len; i++)
        if (is_cold(contents, i))
            contents_page(contents, slot_start(i));
    contents_peek(contents, into, len, position);
}

bool contents_are_cached(const struct contents *contents, size_t len, int64_t position)
{
    for (size_t i = slot_index(position); slot_start(i) < position + (int64_t)len; i++)
        if (is_cold(contents, i))
            return false;
    return true;
}

static char *dirty_bytes(struct contents *contents, int64_t position)
{
    struct page *page = contents_page(contents, position);
    contents->slots.items[slot_index(position)].dirty = true;
    return page->bytes + page_offset(position);
}

void contents_write(struct contents *contents, const void *from, size_t len, int64_t position)
{
    for (size_t done = 0, part; done < len; done += part, position += (int64_t)part) {
        part = first_part(len - done, position);
        memcpy(dirty_bytes(contents, position), (const char *)from + done, part);
        contents->size = max_i64(contents->size, position + (int64_t)part);
    }
}

void contents_resize(struct contents *contents, int64_t size)
{
    if (size < contents->size) {
        if (page_offset(size))
            memset(dirty_bytes(contents, size), 0, first_part(PAGE_BYTES, size));
        for (size_t i = slot_index(size + PAGE_BYTES - 1); i < contents->slots.count; i++) {
            drop_page(&contents->slots.items[i].cached);
            contents->slots.items[i].dirty = false;
        }
        contents->lowest_size = min_i64(contents->lowest_size, size);
    }
    contents->size = size;
}

static void truncate_stored(struct contents *contents, int64_t size)
{
    for (size_t i = slot_index(size); i < contents->slots.count; i++) {
        struct page **stored = &contents->slots.items[i].stored;
        if (slot_start(i) >= size)
            drop_page(stored);
        else if (*stored)
            memset((*stored)->bytes + page_offset(size), 0, first_part(PAGE_BYTES, size));
    }
}

static void store_prefix(struct page_slot *slot, size_t len)
{
    if (!slot->stored)
        slot->stored = page_new();
    memcpy(slot->stored->bytes, slot->cached->bytes, len);
}

void contents_sync(struct contents *contents)
{
    truncate_stored(contents, contents->lowest_size);
    VEC_EACH (slot, &contents->slots) {
        if (slot->dirty)
            store_prefix(slot, PAGE_BYTES);
        slot->dirty = false;
    }
    contents->stored_size = contents->lowest_size = contents->size;
}

void contents_fail_sync(struct contents *contents)
{
    VEC_EACH (slot, &contents->slots)
        slot->dirty = false;
    contents_sync(contents);
}

void contents_drop_clean_pages(struct contents *contents)
{
    VEC_EACH (slot, &contents->slots)
        if (!slot->dirty)
            drop_page(&slot->cached);
}

/* Writes out some of the dirty pages, and returns the size that the disk is left with. */
static int64_t store_some(struct contents *contents, struct sim *sim, enum loss loss)
{
    truncate_stored(contents, contents->lowest_size);
    VEC_EACH (slot, &contents->slots) {
        if (!slot->dirty)
            continue;
        if (loss == LOSE_TAILS || sim_chance(sim, 60))
            store_prefix(slot, PAGE_BYTES);
        else if (sim_chance(sim, 50))
            store_prefix(slot, (size_t)sim_between(sim, 1, PAGE_BYTES));
    }
    return sim_chance(sim, 40) ? contents->size
                               : sim_between(sim, contents->lowest_size, contents->size);
}

void contents_lose_power(struct contents *contents, struct sim *sim, enum loss loss)
{
    if (loss >= LOSE_TAILS && sim_chance(sim, 80))
        contents->stored_size = store_some(contents, sim, loss);
    truncate_stored(contents, contents->stored_size);
    contents->size = contents->lowest_size = contents->stored_size;
    VEC_EACH (slot, &contents->slots) {
        drop_page(&slot->cached);
        slot->dirty = false;
    }
}

void contents_free(struct contents *contents)
{
    VEC_EACH (slot, &contents->slots) {
        page_unref(slot->cached);
        page_unref(slot->stored);
    }
    VEC_FREE(&contents->slots);
}
