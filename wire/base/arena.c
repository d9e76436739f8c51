#include "wire/base/arena.h"

#include "wire/base/alloc.h"

enum {
    ALIGNMENT = 8,
    SMALLEST_BLOCK = 1000,
    LARGEST_BLOCK = 64 * 1024
};

struct arena_block {
    struct arena_block *older;
    _Alignas(ALIGNMENT) char bytes[];
};

void arena_init(struct arena *arena, void *first_block, size_t size)
{
    *arena = (struct arena){.next = first_block, .room = size};
}

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = xmalloc(sizeof *block + size);
    block->older = arena->blocks;
    arena->blocks = block;
    arena->heap_bytes += size;
    return block->bytes;
}

static char *take(struct arena *arena, size_t size)
{
    INVARIANT(size < SIZE_MAX / 2);
    size = (max_size(size, 1) + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (size > arena->room) {
        size_t block_size = min_size(max_size(arena->heap_bytes, SMALLEST_BLOCK), LARGEST_BLOCK);
        if (size > block_size / 2)
            return add_block(arena, size);
        arena->next = add_block(arena, block_size);
        arena->room = block_size;
    }
    char *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    INVARIANT(!__builtin_mul_overflow(count, size, &total));
    return memset(take(arena, total), 0, total);
}

struct slice arena_copy(struct arena *arena, struct slice s)
{
    if (!s.data)
        return s;
    char *copy = take(arena, s.len + 1);
    memcpy(copy, s.data, s.len);
    copy[s.len] = '\0';
    return (struct slice){copy, s.len};
}

struct slice arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    struct slice copy = arena_copy(arena, slice_from(text));
    free(text);
    return copy;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
