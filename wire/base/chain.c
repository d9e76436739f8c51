#include "wire/base/chain.h"

void chain_add_range(struct chain *chain, struct file_range range)
{
    if (!range.len)
        return;
    shared_file_pin(range.file);
    VEC_PUSH(&chain->splices, (struct chain_splice){chain->memory.len, range});
    chain->file_bytes += range.len;
}

void chain_move_to_end(struct chain *to, struct chain *from)
{
    VEC_EACH (splice, &from->splices)
        VEC_PUSH(&to->splices, (struct chain_splice){to->memory.len + splice->at, splice->range});
    buf_append(&to->memory, from->memory.data, from->memory.len);
    to->file_bytes += from->file_bytes;
    from->splices.count = 0;
    chain_free(from);
}

void chain_free(struct chain *chain)
{
    VEC_EACH (splice, &chain->splices)
        shared_file_unpin(splice->range.file);
    VEC_FREE(&chain->splices);
    buf_free(&chain->memory);
    chain->file_bytes = 0;
}
