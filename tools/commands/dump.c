/* odradek dump: the files of a partition, read without a broker. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "log/layout.h"
#include "tools/cli/output.h"
#include "tools/commands.h"
#include "wire/record.h"

enum {
    ROWS_PER_PAGE = 1000,
    NAME_DIGITS = 20,
    LONGEST_CELL = 60,
};

struct dump {
    struct cli *cli;
    const char *path;
    FILE *file;
    int64_t size;
    int64_t position;
    int64_t base_offset;
    struct buf bytes; /* The piece at hand. */
    const char *columns;
    json_t *page;
    bool printed;
    bool damaged;
};

static void print_page(struct dump *dump)
{
    if (!dump->cli->json && (json_array_size(dump->page) > 0 || !dump->printed))
        print_table(dump->page, dump->columns);
    json_array_clear(dump->page);
    dump->printed = true;
}

static void add_row(struct dump *dump, json_t *row)
{
    if (dump->cli->json)
        print_json_line(row);
    else
        json_array_append_new(dump->page, row);
    if (json_array_size(dump->page) == ROWS_PER_PAGE)
        print_page(dump);
}

static void report_damage(struct dump *dump, int64_t position, const char *what)
{
    print_page(dump);
    complain("%s, at byte %" PRId64 ": %s.", dump->path, position, what);
    dump->damaged = true;
}

/* Adds up to count bytes to the piece at hand. Returns whether it got them all. */
static bool read_more(struct dump *dump, size_t count)
{
    size_t left = (size_t)(dump->size - dump->position);
    size_t got = fread(buf_reserve(&dump->bytes, min_size(count, left)), 1, min_size(count, left),
                       dump->file);
    if (ferror(dump->file))
        fail("cannot read %s: %s.", dump->path, strerror(errno));
    dump->bytes.len += got;
    dump->position += (int64_t)got;
    return got == count;
}

/* NULL at the end. */
static const char *read_entry(struct dump *dump, size_t size)
{
    dump->bytes.len = 0;
    if (read_more(dump, size))
        return dump->bytes.data;
    if (dump->bytes.len > 0)
        report_damage(dump, dump->position - (int64_t)dump->bytes.len,
                      "the last entry is cut short");
    return NULL;
}

static json_t *bytes_json(const struct dump *dump, struct slice bytes)
{
    if (!bytes.data)
        return json_null();
    struct buf text = {0};
    size_t len = dump->cli->json ? bytes.len : min_size(bytes.len, LONGEST_CELL);
    json_t *json = memchr(bytes.data, '\0', len) ? NULL : json_stringn(bytes.data, len);
    for (size_t i = 0; !json && i < len; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        buf_printf(&text, byte >= ' ' && byte <= '~' && byte != '\\' ? "%c" : "\\x%02x", byte);
    }
    if (json && len < bytes.len)
        buf_append(&text, bytes.data, len);
    if (!json || len < bytes.len) {
        json_decref(json);
        json = json_sprintf("%s%s", buf_text(&text), len < bytes.len ? "..." : "");
    }
    buf_free(&text);
    return json;
}

static void dump_records(struct dump *dump, int64_t position)
{
    struct record_reader reader;
    record_reader_open(&reader, buf_slice(&dump->bytes), RECORDS_MAX_BYTES);
    for (struct record record; record_reader_next(&reader, &record);)
        add_row(dump, json_pack("{s:I, s:I, s:i, s:o, s:o}", "offset", (json_int_t)record.offset,
                                "timestamp", (json_int_t)record.timestamp, "headers",
                                record.header_count, "key", bytes_json(dump, record.key), "value",
                                bytes_json(dump, record.value)));
    enum records_status status = record_reader_close(&reader);
    if (status != RECORDS_OK)
        report_damage(dump, position, records_status_text(status));
}

static json_t *batch_json(const struct batch_header *header, int64_t position, bool crc_ok)
{
    static const char *const codecs[] = {"none", "gzip", "snappy", "lz4", "zstd"};
    const char *kind = header->transactional ? "transactional" : "data";
    return json_pack("{s:I, s:I, s:I, s:o, s:I, s:o, s:o, s:o, s:s, s:s, s:o, s:i, s:b}",
                     "position", (json_int_t)position, "first", (json_int_t)header->base_offset,
                     "last", (json_int_t)header->last_offset, "records",
                     json_known(header->record_count), "bytes", (json_int_t)header->size, "epoch",
                     json_known(header->leader_epoch), "producer", json_known(header->producer_id),
                     "sequence", json_known(header->base_sequence), "codec",
                     header->codec < COUNT_OF(codecs) ? codecs[header->codec] : "unknown", "kind",
                     header->control ? "control" : kind, "max_timestamp",
                     json_known(header->max_timestamp), "format", header->magic, "crc_ok", crc_ok);
}

/* Returns false at the end, and where no further batch can be found. */
static bool dump_batch(struct dump *dump)
{
    int64_t position = dump->position;
    if (!read_entry(dump, BATCH_PREFIX_BYTES))
        return false;
    int32_t length = load_i32(dump->bytes.data + BATCH_AT_LENGTH);
    if (length > dump->size - dump->position) {
        report_damage(dump, position, "the last batch is cut short");
        return false;
    }
    struct batch_header header;
    if (length <= 0 || !read_more(dump, (size_t)length) ||
        batch_peek(buf_slice(&dump->bytes), &header) != BATCH_WHOLE) {
        report_damage(dump, position, "this is not a batch");
        return false;
    }
    bool crc_ok = batch_crc_ok(buf_slice(&dump->bytes));
    if (cli_option(dump->cli, "records"))
        dump_records(dump, position);
    else
        add_row(dump, batch_json(&header, position, crc_ok));
    if (!crc_ok)
        report_damage(dump, position, "the batch fails its checksum");
    return true;
}

static void dump_segment(struct dump *dump)
{
    dump->columns = cli_option(dump->cli, "records")
                        ? "offset timestamp headers key value"
                        : "position first last records bytes epoch producer sequence codec kind "
                          "max_timestamp crc_ok";
    while (dump_batch(dump))
        continue;
}

/* NULL at the end, and where the zeroes begin that pad an active index. */
static const char *read_index_entry(struct dump *dump, size_t size)
{
    const char *entry = read_entry(dump, size);
    bool is_padding = entry && entry[0] == 0 && memcmp(entry, entry + 1, size - 1) == 0;
    return is_padding ? NULL : entry;
}

static json_int_t absolute(const struct dump *dump, const char *relative)
{
    return add_saturating(dump->base_offset, load_i32(relative));
}

static void dump_index(struct dump *dump)
{
    dump->columns = "offset position";
    for (const char *entry; (entry = read_index_entry(dump, OFFSET_ENTRY_BYTES));)
        add_row(dump, json_pack("{s:I, s:i}", "offset", absolute(dump, entry), "position",
                                load_i32(entry + OFFSET_ENTRY_AT_POSITION)));
}

static void dump_time_index(struct dump *dump)
{
    dump->columns = "timestamp offset";
    for (const char *entry; (entry = read_index_entry(dump, TIME_ENTRY_BYTES));)
        add_row(dump, json_pack("{s:I, s:I}", "timestamp", (json_int_t)load_i64(entry), "offset",
                                absolute(dump, entry + TIME_ENTRY_AT_OFFSET)));
}

/* Reads integers of these sizes, in bytes, and names them by dump->columns. */
static json_t *fields_json(const struct dump *dump, const char *at, const char *sizes)
{
    json_t *row = json_object();
    for (struct slice rest = slice_from(dump->columns), key; slice_split(&rest, ' ', &key);
         at += *sizes++ - '0') {
        int64_t value = *sizes == '8' ? load_i64(at) : *sizes == '4' ? load_i32(at) : load_i16(at);
        json_object_setn_new(row, key.data, key.len, json_known(value));
    }
    return row;
}

static void dump_transaction_index(struct dump *dump)
{
    dump->columns = "version producer first last last_stable";
    for (const char *entry; (entry = read_entry(dump, ABORT_ENTRY_BYTES));)
        add_row(dump, fields_json(dump, entry, "28888"));
}

static void dump_snapshot(struct dump *dump)
{
    dump->columns = "producer epoch last_sequence last_offset offset_delta timestamp "
                    "coordinator_epoch transaction_start";
    read_more(dump, (size_t)dump->size);
    struct slice all = buf_slice(&dump->bytes);
    if (all.len < SNAPSHOT_HEADER_BYTES || load_i16(all.data) != SNAPSHOT_VERSION) {
        report_damage(dump, 0, "this is not a snapshot of version 1");
        return;
    }
    for (size_t at = SNAPSHOT_HEADER_BYTES; at + PRODUCER_ENTRY_BYTES <= all.len;
         at += PRODUCER_ENTRY_BYTES)
        add_row(dump, fields_json(dump, all.data + at, "82484848"));
    if ((uint32_t)load_i32(all.data + SNAPSHOT_AT_CRC) !=
        crc32c(slice_skip(all, SNAPSHOT_AT_COUNT)))
        report_damage(dump, 0, "the snapshot fails its checksum");
}

static const struct kind {
    const char *suffix;
    void (*dump)(struct dump *dump);
} kinds[] = {
    {".log", dump_segment},          {".index", dump_index},
    {".timeindex", dump_time_index}, {".txnindex", dump_transaction_index},
    {".snapshot", dump_snapshot},
};

static const struct kind *kind_of(struct dump *dump)
{
    const char *name = basename(dump->path);
    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        if (!strstr(name, kind->suffix))
            continue;
        bool relative = kind->dump == dump_index || kind->dump == dump_time_index;
        if (relative &&
            !slice_to_i64((struct slice){name, strnlen(name, NAME_DIGITS)}, &dump->base_offset))
            fail("the name of %s must begin with its first offset, in %d digits.", dump->path,
                 NAME_DIGITS);
        return kind;
    }
    fail("%s is none of .log, .index, .timeindex, .txnindex and .snapshot. Name one of those in a "
         "partition's folder.",
         dump->path);
}

static int run(struct cli *cli)
{
    struct dump dump = {.cli = cli, .path = cli_argument(cli, 0)};
    const struct kind *kind = kind_of(&dump);
    struct stat info;
    if (stat(dump.path, &info) != 0 ||
        (S_ISREG(info.st_mode) && !(dump.file = fopen(dump.path, "rb"))))
        fail("cannot open %s: %s.", dump.path, strerror(errno));
    if (!dump.file)
        fail("%s is not a file. Name one in a partition's folder.", dump.path);
    dump.size = info.st_size;
    dump.page = json_array();
    kind->dump(&dump);
    print_page(&dump);
    json_decref(dump.page);
    buf_free(&dump.bytes);
    fclose(dump.file);
    return dump.damaged ? EXIT_UNWELL : EXIT_FINE;
}

const struct command dump_command = {
    .name = "dump",
    .arguments = "FILE",
    .summary = "Show a segment, an index or a producer snapshot",
    .details =
        "Exits with 1 if the file is damaged. With --json, every entry is an object on a line of\n"
        "its own.",
    .example = "dump orders-0/00000000000000000000.log --records",
    OPTIONS({"records", NULL, "Show a segment's records instead of its batches", 'r'}),
    .offline = true,
    .run = run,
};
