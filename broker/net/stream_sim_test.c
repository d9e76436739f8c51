#include "net/stream.h"

#include <errno.h>

#include "integration-tests/sim/world/disk.h"
#include "integration-tests/sim/world/process.h"
#include "os/file.h"
#include "wire/base/unit_testing.h"

enum {
    PORT = 9092,
    LEN = 3,
};

/* A stream, and a file that holds "old" and is not in the page cache. */
struct stage {
    struct sim *sim;
    struct process *process;
    struct net net;
    struct socket *listener;
    struct stream *stream;
    struct shared_file file;
    char bytes[LEN];
};

static void ignore_readiness(UNUSED void *arg, UNUSED unsigned ready)
{
}

static void do_nothing(UNUSED void *arg)
{
}

static void write_file(struct stage *stage, const char *text)
{
    struct iovec part = {(char *)text, LEN};
    ck_assert_int_eq(file_write(process_enter(stage->process), stage->file.fd, &part, 1, 0), 0);
}

static void begin(struct stage *stage)
{
    *stage = (struct stage){.sim = sim_new(1), .file.pins = 1};
    struct host *host = sim_add_host(stage->sim, "broker");
    stage->process = process_start(host);
    process_give_io_threads(stage->process);
    struct os *os = process_enter(stage->process);
    net_init(&stage->net, os);
    ck_assert_int_eq(socket_listen(os, "", PORT, &(struct socket_options){0}, &stage->listener), 0);
    stage->stream = stream_connect(&stage->net, "broker", PORT);
    stream_on_ready(stage->stream, ignore_readiness, NULL);

    stage->file.fd = file_open(os, "/segment", FILE_WRITE | FILE_CREATE);
    write_file(stage, "old");
    disk_sync_all(host->disk);
    disk_drop_caches(host->disk);
}

static void await_jobs(struct stage *stage)
{
    SIM_AWAIT(stage->sim, 10000, !stage->process->os.jobs_running);
    process_enter(stage->process);
}

static void end(struct stage *stage)
{
    stream_close(stage->stream);
    await_jobs(stage);
    ck_assert_uint_eq(stage->file.pins, 1);
    socket_close(stage->listener);
    ck_assert_int_eq(file_close(stage->net.os, stage->file.fd), 0);
    net_destroy(&stage->net);
    sim_free(stage->sim);
}

static ssize_t read_range(struct stage *stage)
{
    return stream_read_file(stage->stream, (struct file_range){&stage->file, 0, LEN}, stage->bytes);
}

static void lend_for(struct stage *stage, void (*work)(void *arg, struct stream *stream))
{
    stream_lend(stage->stream, (struct stream_errand){SOCKET_WRITABLE, work, do_nothing, stage});
    await_jobs(stage);
}

static void miss(void *stage, UNUSED struct stream *stream)
{
    ck_assert_int_eq(read_range(stage), -EAGAIN);
}

static void miss_and_then_hit(void *arg, struct stream *stream)
{
    struct stage *stage = arg;
    miss(stage, stream);
    /* As the kernel's readahead would. */
    ck_assert_int_eq(file_read(stage->net.os, stage->file.fd, stage->bytes, LEN, 0), LEN);
    ck_assert_int_eq(read_range(stage), LEN);
}

UNIT_TEST(what_an_io_thread_misses_is_read_by_a_worker_and_outlasts_the_page_cache)
{
    struct stage stage;
    begin(&stage);
    lend_for(&stage, miss);
    disk_drop_caches(stage.process->host->disk);
    ck_assert_int_eq(read_range(&stage), LEN);
    ck_assert_mem_eq(stage.bytes, "old", LEN);
    end(&stage);
}

UNIT_TEST(a_miss_that_is_made_good_keeps_neither_the_file_nor_bytes_that_may_be_replaced)
{
    struct stage stage;
    begin(&stage);
    lend_for(&stage, miss_and_then_hit);
    write_file(&stage, "new");
    ck_assert_int_eq(read_range(&stage), LEN);
    ck_assert_mem_eq(stage.bytes, "new", LEN);
    end(&stage);
}

UNIT_TEST(a_cold_read_that_fails_is_an_error_and_sends_nothing)
{
    struct stage stage;
    begin(&stage);
    ck_assert_int_eq(read_range(&stage), -EAGAIN);
    stage.process->host->disk->fault = (struct disk_fault){DISK_READ, .count = 1, .err = -EIO};
    await_jobs(&stage);
    ck_assert_int_eq(read_range(&stage), -EIO);
    end(&stage);
}

UNIT_TEST(a_stream_that_closes_during_a_cold_read_lets_go_of_the_file_afterwards)
{
    struct stage stage;
    begin(&stage);
    ck_assert_int_eq(read_range(&stage), -EAGAIN);
    ck_assert_uint_eq(stage.file.pins, 2);
    end(&stage);
}
