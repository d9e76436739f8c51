#include "wire/samples_testing.h"

#include <inttypes.h>

#include "wire/base/unit_testing.h"
#include "wire/legacy.h"
#include "wire/record.h"

const struct sample samples[SAMPLE_COUNT] = {
    {0, CODEC_NONE,
     "00000000000000000000001400ace3eb0000000000016b00000005666972737400000000000000010000000e79"
     "5748e00000ffffffff0000000000000000000000020000001296100b91000000000004676f6e65ffffffff"},
    {0, CODEC_GZIP,
     "00000000000000020000005897ee293d0001ffffffff0000004a1f8b08000000000000ff636080031186358f5f"
     "83598cd94082352db3a8b8042ac708c47c95e11e0f1818fe030142130313100b4d13e09e08e6b1a4e7e7a58254"
     "000028b6765658000000"},
    {0, CODEC_SNAPPY,
     "00000000000000020000006b0edd92420002ffffffff0000005d82534e41505059000000000100000001000000"
     "495800001901101400ace3eb050f28016b0000000566697273740510400000010000000e795748e00000ffffff"
     "ff0d16010158020000001296100b91000000000004676f6e65ffffffff"},
    {0, CODEC_LZ4,
     "0000000000000002000000650e570f160003ffffffff0000005704224d1860401a4800000016000100511400ac"
     "e3eb0f00b1016b0000000566697273741000f0020000010000000e795748e00000ffffffff1300030200910200"
     "00001296100b9110009004676f6e65ffffffff00000000"},
    {1, CODEC_NONE,
     "00000000000000000000001c240bca94010000000000000003e8000000016b0000000566697273740000000000"
     "0000010000001619c8c04801000000000000000bb8ffffffff0000000000000000000000020000001ae418cd2c"
     "0100000000000000038400000004676f6e65ffffffff"},
    {1, CODEC_GZIP,
     "000000000000000200000069091f0c2f01010000000000000bb8ffffffff000000531f8b08000000000000ff63"
     "6080031915ee535318a11ce6174082311b48b0a665161597408541d26292270e78c0d471eff80f040843189880"
     "58ea89c4591db8492d4082253d3f2f15a41200277ab24770000000"},
    {1, CODEC_SNAPPY,
     "00000000000000020000007d037794d701020000000000000bb8ffffffff0000006782534e4150505900000000"
     "0100000001000000537000001901141c240bca94010d103c03e8000000016b0000000566697273740d17011f10"
     "1619c8c04801090101140bb8ffffffff010a0d0120020000001ae418cd2c112234038400000004676f6e65ffff"
     "ffff"},
    {1, CODEC_LZ4,
     "00000000000000020000007b07387c0801030000000000000bb8ffffffff0000006504224d1860408256000000"
     "16000100631c240bca94011000f30103e8000000016b0000000566697273741700001f00501619c8c048090000"
     "0200600bb8ffffffff0a0003020094020000001ae418cd2c2200e0038400000004676f6e65ffffffff00000000"},
    {2, CODEC_NONE,
     "000000000000000000000059ffffffff02468de3b400000000000200000000000003e80000000000000bb8ffff"
     "ffffffffffffffffffffffff0000000326000000026b0a66697273740402680231026e010e00a01f0201000016"
     "00c7010408676f6e650100"},
    {2, CODEC_GZIP,
     "00000000000000000000006dffffffff0242557d6400010000000200000000000003e80000000000000bb8ffff"
     "ffffffffffffffffffffffff000000031f8b08000000000000ff5363606060cae64acb2c2a2e6161ca603264ca"
     "63e4635820cfc4c8c020c6709c9185233d3f2f95910100f3832e1628000000"},
    {2, CODEC_SNAPPY,
     "00000000000000000000006fffffffff0243eaabe600020000000200000000000003e80000000000000bb8ffff"
     "ffffffffffffffffffffffff0000000382534e415050590000000001000000010000002a289c26000000026b0a"
     "66697273740402680231026e010e00a01f020100001600c7010408676f6e650100"},
    {2, CODEC_LZ4,
     "000000000000000000000068ffffffff020e8afbd400030000000200000000000003e80000000000000bb8ffff"
     "ffffffffffffffffffffffff0000000304224d186040822800008026000000026b0a6669727374040268023102"
     "6e010e00a01f020100001600c7010408676f6e65010000000000"},
    {2, CODEC_ZSTD,
     "000000000000000000000065ffffffff02d9a2f61d00040000000200000000000003e80000000000000bb8ffff"
     "ffffffffffffffffffffffff0000000328b52ffd005840010026000000026b0a66697273740402680231026e01"
     "0e00a01f020100001600c7010408676f6e650100010000"},
};

struct buf bytes_from_hex(const char *hex)
{
    size_t len = strlen(hex) / 2;
    char *bytes = xmalloc(len);
    for (size_t i = 0; i < len; i++)
        bytes[i] = (char)strtol((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return (struct buf){bytes, len, len};
}

struct buf exact_copy(struct slice bytes)
{
    return (struct buf){xmemdup(bytes.data, bytes.len), bytes.len, bytes.len};
}

struct buf sample_bytes(int8_t magic, enum codec codec)
{
    const struct sample *sample = samples;
    while (sample->magic != magic || sample->codec != codec)
        INVARIANT(++sample < samples + SAMPLE_COUNT);
    return bytes_from_hex(sample->hex);
}

void reseal(struct buf *batches)
{
    struct batch_header header;
    for (size_t at = 0; batch_peek(slice_skip(buf_slice(batches), at), &header) == BATCH_WHOLE;
         at += header.size) {
        char *batch = batches->data + at;
        if (header.magic == BATCH_MAGIC)
            batch_seal(batch, header.size);
        else
            store_i32(batch + LEGACY_AT_CRC,
                      (int32_t)legacy_crc((struct slice){batch, header.size}));
    }
}

static void describe_records(struct slice batch, struct buf *text)
{
    struct record_reader reader;
    struct record record;
    record_reader_open(&reader, batch, RECORDS_MAX_BYTES);
    while (record_reader_next(&reader, &record)) {
        struct slice key = record.key.data ? record.key : SLICE("-");
        struct slice value = record.value.data ? record.value : SLICE("-");
        buf_printf(text, "%" PRId64 "@%" PRId64 " %.*s=%.*s+%d;", record.offset, record.timestamp,
                   SLICE_ARGS(key), SLICE_ARGS(value), record.header_count);
    }
    ck_assert_int_eq(record_reader_close(&reader), RECORDS_OK);
}

void assert_records(struct slice batches, const char *expected)
{
    struct buf text = {0};
    while (batches.len > 0) {
        struct batch_header header;
        ck_assert_int_eq(batch_peek(batches, &header), BATCH_WHOLE);
        ck_assert(batch_crc_ok((struct slice){batches.data, header.size}));
        describe_records(batches, &text);
        batches = slice_skip(batches, header.size);
    }
    ck_assert_str_eq(buf_text(&text), expected);
    buf_free(&text);
}

const char *sample_records(int8_t magic)
{
    static const char *const texts[] = {
        "0@-1 k=first+0;1@-1 -=+0;2@-1 gone=-+0;",
        "0@1000 k=first+0;1@3000 -=+0;2@900 gone=-+0;",
        "0@1000 k=first+2;1@3000 -=+0;2@900 gone=-+0;",
    };
    return texts[magic];
}

void assert_same_bytes(struct slice actual, struct slice expected)
{
    ck_assert_uint_eq(actual.len, expected.len);
    ck_assert_mem_eq(actual.data, expected.data, expected.len);
}
