/* Plain batches are made once, and sent in turn. Keys and sequences need each made afresh. */
#include <inttypes.h>
#include <stdio.h>

#include "integration-tests/bench/generator/load.h"
#include "wire/batch_builder.h"

enum {
    VOCABULARY_WORDS = 64,
    WORD_BYTES = 9,
};

static void append_random(struct buf *out, size_t len, uint64_t *state)
{
    for (char *byte = buf_extend(out, len); len > 0; len--) {
        *state = *state * 6364136223846793005U + 1442695040888963407U;
        *byte++ = (char)(*state >> 56);
    }
}

/* Words of a small vocabulary, which compress about as log lines do. */
static void append_text(struct buf *out, size_t len, uint64_t *state)
{
    while (out->len < len) {
        append_random(out, 1, state);
        uint64_t word = (uint8_t)out->data[out->len - 1] % VOCABULARY_WORDS;
        out->data[out->len - 1] = ' ';
        append_random(out, WORD_BYTES, &word);
    }
    out->len = len;
}

static struct batch build(const struct options *options, int64_t number)
{
    int64_t first = number * options->records;
    struct batch_header header = batch_header_defaults;
    header.codec = (enum codec)options->codec;
    if (options->producer_id != NO_PRODUCER_ID) {
        header.producer_id = options->producer_id;
        header.producer_epoch = 0;
        header.base_sequence = (int32_t)(first & INT32_MAX);
    }
    struct batch_builder builder;
    batch_builder_begin(&builder, &header);

    struct buf value = {0};
    uint64_t random_state = (uint64_t)number;
    for (int64_t offset = first; offset < first + options->records; offset++) {
        char key[32];
        if (options->keys)
            snprintf(key, sizeof key, "key-%012" PRId64, offset % options->keys);
        value.len = 0;
        (options->codec ? append_text : append_random)(&value, (size_t)options->value_bytes,
                                                       &random_state);
        batch_builder_append(&builder, options->timestamp_ms,
                             slice_from(options->keys ? key : NULL), buf_slice(&value));
    }
    buf_free(&value);
    return batch_builder_finish(&builder);
}

void payload_init(struct load *load)
{
    /* Compressed batches would differ in size, and those of several writers in order. */
    bool all_alike = load->options.codec || load->options.writers > 1;
    if (all_alike && (load->options.keys || load->options.producer_id != NO_PRODUCER_ID))
        die("keys and a producer id need one writer and no codec");
    for (int i = 0; i < POOL_SIZE; i++)
        load->pool[i] = build(&load->options, all_alike ? 0 : i);
}

struct batch payload_batch(const struct load *load, int64_t number)
{
    if (load->options.keys || load->options.producer_id != NO_PRODUCER_ID)
        return build(&load->options, number);
    struct batch batch = load->pool[number % POOL_SIZE];
    blob_ref(batch.owner);
    return batch;
}
