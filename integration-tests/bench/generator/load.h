/* The load generator. Each partition of a fresh topic has writers and readers, each with a
 * connection of its own. A partition's n-th batch is known in advance, so every acknowledged offset
 * and every byte read back is checked, and any difference ends the program. */
#pragma once
#include <openssl/types.h>
#include <sys/uio.h>

#include "wire/batch.h"
#include "wire/frame.h"
#include "wire/messages.h"

enum {
    POOL_SIZE = 7,
    NS_PER_SECOND = 1000 * 1000 * 1000,
};

struct options {
    const char *topic;
    VEC(int) ports; /* Of the brokers, on loopback. */
    int64_t partitions;
    int64_t records; /* In each batch. */
    int64_t value_bytes;
    int64_t timestamp_ms;
    int64_t rate;        /* Batches a second for each writer; 0 for as many as it takes. */
    int64_t batches;     /* For each writer; 0 for as many as fit before the input ends. */
    int64_t keys;        /* How many keys the records cycle through; 0 for none. */
    int64_t producer_id; /* Without one, nothing can be retried. */
    int64_t codec;       /* With one, values are text that compresses. */
    int64_t writers;     /* For each partition. */
    int64_t readers;
    int64_t tls;
};

struct link;

struct link_handler {
    void (*on_open)(struct link *link);
    void (*on_frame)(struct link *link, struct slice frame);
    void (*on_room)(struct link *link);
    void (*on_lost)(struct link *link);
};

struct link {
    int fd;
    SSL *tls;
    struct buf input;
    bool awaits_room;
    const struct link_handler *handler;
    struct load *load;
    struct partition *partition; /* Whose leader it goes to, if any. */
};

struct writer {
    struct link link;
    /* Counts of batches: acknowledged <= sent <= begun. */
    int64_t acknowledged;
    int64_t sent;
    int64_t begun;
    size_t partly_sent_bytes;
    int64_t least_offset; /* Of its next acknowledgement. */
    int64_t first_due_ns;
};

struct reader {
    struct link link;
    int64_t read;
};

struct partition {
    int32_t index;
    int32_t leader_epoch;
    int leader_port;     /* 0 if unknown. */
    struct buf envelope; /* A Produce request, less its batch. */
    size_t batch_at;
    int64_t acknowledged;
    int64_t last_acknowledged_ns;
    struct writer *writers;
    struct reader *readers;
};

typedef VEC(int64_t) delays;

/* What has happened since the last report. Delays count from when a batch was due. */
struct tally {
    int64_t since_ns;
    int64_t batches;
    int64_t longest_pause_ns;
    delays acknowledged_ns;
    delays read_ns;
};

struct load {
    struct options options;
    int epoll_fd;
    int64_t now_ns;
    bool input_ended;
    struct partition *partitions;
    struct batch pool[POOL_SIZE];
    struct tally tally;
    SSL_CTX *tls_context;
    struct buf joined; /* Scratch for TLS. */

    struct guide *guides;
    size_t next_guide;
    int64_t refresh_due_ns; /* 0 while every link is open. */
};

#define PARTITIONS_EACH(p, load)                   \
    for (struct partition *p = (load)->partitions; \
         p < (load)->partitions + (load)->options.partitions; p++)

#define WRITERS_EACH(w, p, load) \
    for (struct writer *w = (p)->writers; w < (p)->writers + (load)->options.writers; w++)
#define READERS_EACH(r, p, load) \
    for (struct reader *r = (p)->readers; r < (p)->readers + (load)->options.readers; r++)

_Noreturn PRINTF_LIKE(1) void die(const char *format, ...);

/* link.c */

void link_init(struct link *link, struct load *load, struct partition *partition,
               const struct link_handler *handler);
bool link_connect(struct link *link, int port);
void link_serve(struct link *link, uint32_t events);
/* Closes the link, and calls on_lost. */
void link_fail(struct link *link);
/* Returns the bytes taken. If they are not all, on_room or on_lost is called. */
size_t link_write(struct link *link, struct iovec *pieces, size_t count);
/* For a small request on a link with nothing unanswered. */
void link_request(struct link *link, int16_t api_key, int16_t version, const void *body);
const void *decode_response(int16_t api_key, int16_t version, struct slice frame,
                            struct arena *arena);

/* tls.c */

SSL_CTX *link_tls_context(void);
/* Blocks until the handshake is over. */
void link_tls_start(struct link *link);
/* Adds all that has arrived to the input. False once the link has ended. */
bool link_tls_receive(struct link *link);
void link_tls_seal(struct link *link, const struct iovec *pieces, size_t count);
/* Returns how many sealed bytes are still unsent, or -1. */
ssize_t link_tls_flush(struct link *link);

/* leaders.c */

void leaders_init(struct load *load);
/* Asks for metadata every 20 ms, and reconnects, until every link is open. */
void leaders_seek(struct load *load);
void leaders_tick(struct load *load);
/* Drops the link if a change of leader explains the error, and otherwise ends the program. */
void leaders_blame(struct link *link, int16_t error);

/* payload.c */

void payload_init(struct load *load);
/* The caller drops a reference. */
struct batch payload_batch(const struct load *load, int64_t number);

/* writer.c */

void writers_init(struct partition *partition, struct load *load);
void writer_send(struct writer *writer);
/* The schedule starts once the first batch has shown that the partition works. */
int64_t writer_scheduled_ns(const struct writer *writer, int64_t number);
/* When writer_send() will have more to do, unless a response comes first. */
int64_t writer_due_ns(const struct writer *writer);
bool writer_is_done(const struct writer *writer);

/* reader.c */

void readers_init(struct partition *partition, struct load *load);
