/* Linked into copies of our own tests, this keeps what they give each parser as a seed, under
 * $FUZZ_SEEDS/TARGET. mk/fuzz.mk has the linker route each function named in a RECORD() here. */
#include <stdio.h>

#include "config/config.h"
#include "config/jaas.h"
#include "config/seal.h"
#include "group/records.h"
#include "integration-tests/fuzz/parts.h"
#include "integration-tests/sim/world/disk.h"
#include "integration-tests/sim/world/process.h"
#include "log/store.h"
#include "net/tls/principal.h"
#include "txn/records.h"
#include "wire/admit.h"
#include "wire/base/map.h"
#include "wire/frame.h"
#include "wire/record.h"
#include "wire/sasl/scram.h"
#include "zk/json.h"

/* Defines record_NAME(), which stands in for NAME() and ends by calling real_NAME(). */
#define RECORD(name, result, ...)                             \
    extern typeof(name) real_##name __asm__("__real_" #name); \
    typeof(name) record_##name __asm__("__wrap_" #name);      \
    result record_##name(__VA_ARGS__)

enum {
    LARGEST_SEED_BYTES = 8192,
    KINDS = 1 << 16,
};

/* Keeps the first seed of each kind. */
static void keep(const char *target, uint64_t kind, struct slice seed)
{
    static bool seen[KINDS];
    kind = hash_bytes(slice_from(target), kind) % KINDS;
    if (seed.len > LARGEST_SEED_BYTES || seen[kind])
        return;
    seen[kind] = true;
    char *path = xprintf("%s/%s/%04x", getenv("FUZZ_SEEDS"), target, (unsigned)kind);
    FILE *file = fopen(path, "we");
    INVARIANT(file && (!seed.len || fwrite(seed.data, seed.len, 1, file) == 1) && !fclose(file));
    free(path);
}

static void keep_parts(const char *target, uint64_t kind, const struct slice *parts, size_t count)
{
    struct buf seed = {0};
    for (size_t i = 0; i < count; i++)
        parts_add(&seed, parts[i]);
    keep(target, kind, buf_slice(&seed));
    buf_free(&seed);
}

/* Texts that differ only in their numbers are of one kind. */
static void keep_text(const char *target, struct slice text)
{
    uint64_t kind = 0;
    for (size_t i = 0; i < text.len; i++)
        if (text.data[i] < '0' || text.data[i] > '9')
            kind = kind * 31 + (unsigned char)text.data[i];
    keep(target, kind % 251, text);
}

RECORD(frame_read_request_header, bool, struct slice *frame, struct request_header *header)
{
    uint64_t key_and_version = frame->len < sizeof(int32_t) ? 0 : (uint32_t)load_i32(frame->data);
    keep("messages", key_and_version, *frame);
    keep_parts("requests", key_and_version, frame, 1);
    return real_frame_read_request_header(frame, header);
}

RECORD(frame_read_response_header, bool, struct slice *frame, const struct wire_api *api,
       int16_t version, int32_t *correlation_id)
{
    struct buf seed = {0};
    store_i16(buf_extend(&seed, sizeof api->key), api->key);
    store_i16(buf_extend(&seed, sizeof version), version);
    buf_append(&seed, frame->data, frame->len);
    keep("messages", ~(uint64_t)load_i32(seed.data), buf_slice(&seed));
    buf_free(&seed);
    return real_frame_read_response_header(frame, api, version, correlation_id);
}

static void keep_batches(struct slice batches)
{
    struct batch_header header;
    if (batch_peek(batches, &header) == BATCH_WHOLE)
        keep("batches",
             (uint64_t)header.magic << 8 | header.codec << 4 | (unsigned)header.control << 2 |
                 (unsigned)header.transactional << 1 | (header.size < batches.len),
             batches);
}

RECORD(admit_records, struct admission, char *records, size_t len, const struct admit_rules *rules,
       struct arena *arena)
{
    keep_batches((struct slice){records, len});
    return real_admit_records(records, len, rules, arena);
}

RECORD(record_reader_open, void, struct record_reader *reader, struct slice batch, size_t max_bytes)
{
    keep_batches(batch);
    real_record_reader_open(reader, batch, max_bytes);
}

RECORD(group_record_read, struct group_record, struct slice key, struct slice value,
       struct arena *arena)
{
    keep_parts("coordinator_records", value.len, (struct slice[]){key, value}, 2);
    return real_group_record_read(key, value, arena);
}

RECORD(txn_record_read, struct txn_record, struct slice key, struct slice value)
{
    keep_parts("coordinator_records", ~value.len, (struct slice[]){key, value}, 2);
    return real_txn_record_read(key, value);
}

RECORD(zk_json_parse, json_t *, struct slice data, struct problem *problem)
{
    keep_text("znodes", data);
    return real_zk_json_parse(data, problem);
}

RECORD(seal_open, struct slice, struct arena *arena, struct slice sealed, const char *secret)
{
    keep("znodes", sealed.len, sealed);
    return real_seal_open(arena, sealed, secret);
}

RECORD(properties_parse, bool, struct properties *properties, const char *name, struct slice text,
       struct problem *problem)
{
    keep_text("properties", text);
    keep_text("settings", text);
    return real_properties_parse(properties, name, text, problem);
}

RECORD(jaas_parse, bool, struct slice text, enum jaas_form form, struct arena *arena,
       const struct jaas_module **modules, struct problem *problem)
{
    keep_text("jaas", text);
    return real_jaas_parse(text, form, arena, modules, problem);
}

RECORD(principal_rules_parse, struct principal_rules *, struct slice text, struct problem *problem)
{
    char *seed = xprintf("%.*s|CN=alice,O=example", SLICE_ARGS(text));
    size_t len = strlen(seed);
    seed[text.len] = '\0';
    keep_text("principals", (struct slice){seed, len});
    free(seed);
    return real_principal_rules_parse(text, problem);
}

RECORD(scram_read_client_first, bool, struct scram_exchange *exchange, struct slice message)
{
    keep_text("scram", message);
    return real_scram_read_client_first(exchange, message);
}

RECORD(scram_check_client_final, struct slice, struct scram_exchange *exchange,
       struct slice message)
{
    keep_text("scram", message);
    return real_scram_check_client_final(exchange, message);
}

RECORD(scram_read_server_first, bool, struct scram_exchange *exchange, struct slice message)
{
    keep_text("scram", message);
    return real_scram_read_server_first(exchange, message);
}

RECORD(scram_check_server_final, bool, struct scram_exchange *exchange, struct slice message)
{
    keep_text("scram", message);
    return real_scram_check_server_final(exchange, message);
}

RECORD(scram_credential_parse, bool, struct arena *arena, enum sasl_mechanism mechanism,
       struct slice text, struct scram_credential *credential)
{
    keep_text("scram", text);
    return real_scram_credential_parse(arena, mechanism, text, credential);
}

static void add_files(struct buf *seed, const struct inode *dir, const char *prefix)
{
    VEC_EACH (entry, &dir->entries) {
        const struct contents *contents = &entry->inode->contents;
        struct buf part = {0};
        buf_printf(&part, "%s%s%s", prefix, entry->name, entry->inode->is_dir ? "/" : "");
        if (entry->inode->is_dir) {
            add_files(seed, entry->inode, buf_text(&part));
        } else if (contents->size < LARGEST_SEED_BYTES) {
            buf_append(&part, "", 1);
            contents_peek(contents, buf_extend(&part, (size_t)contents->size),
                          (size_t)contents->size, 0);
            parts_add(seed, buf_slice(&part));
        }
        buf_free(&part);
    }
}

RECORD(store_open, struct store *, struct os *os, const struct broker_config *config,
       struct store_observer observer, struct problem *problem)
{
    const struct inode *dir = disk_find(process_of(os)->host->disk, config->log_dirs.items[0]);
    struct buf seed = {0};
    if (dir && dir->is_dir)
        add_files(&seed, dir, "");
    keep("log_files", seed.len / 32, buf_slice(&seed));
    buf_free(&seed);
    return real_store_open(os, config, observer, problem);
}
