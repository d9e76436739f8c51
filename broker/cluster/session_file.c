#include "cluster/session_file.h"

#include "os/file.h"
#include "os/note.h"
#include "wire/base/bytes.h"

enum {
    ID_BYTES = sizeof(int64_t),
    FILE_BYTES = ID_BYTES + sizeof((struct zk_credentials){0}.password),
};

struct write_job {
    struct os *os;
    char *path;
    char bytes[FILE_BYTES];
    int err;
};

static char *path_in(const char *log_dir)
{
    return xprintf("%s/.odradek_session", log_dir);
}

struct zk_credentials session_file_read(struct os *os, const char *log_dir)
{
    struct zk_credentials credentials = {0};
    char *path = path_in(log_dir);
    int fd = file_open(os, path, FILE_READ_ONLY);
    free(path);
    if (fd < 0)
        return credentials;
    char bytes[FILE_BYTES];
    if (file_read(os, fd, bytes, sizeof bytes, 0) == FILE_BYTES) {
        credentials.session_id = load_i64(bytes);
        memcpy(credentials.password, bytes + ID_BYTES, sizeof credentials.password);
    }
    (void)file_close(os, fd);
    return credentials;
}

static void write_file(void *arg)
{
    struct write_job *job = arg;
    int fd = file_open(job->os, job->path, FILE_WRITE | FILE_CREATE | FILE_PRIVATE);
    if (fd < 0) {
        job->err = fd;
        return;
    }
    int err = file_write(job->os, fd, &(struct iovec){job->bytes, sizeof job->bytes}, 1, 0);
    int close_err = file_close(job->os, fd);
    job->err = err ? err : close_err;
}

static void file_written(void *arg)
{
    struct write_job *job = arg;
    if (job->err)
        note_warn(job->os,
                  "cannot write %s: %s; a restart after a crash may have to wait for the "
                  "ZooKeeper session to expire",
                  job->path, os_error_text(job->err));
    free(job->path);
    free(job);
}

void session_file_write(struct os *os, const char *log_dir, struct zk_credentials credentials)
{
    struct write_job *job = NEW(struct write_job);
    job->os = os;
    job->path = path_in(log_dir);
    store_i64(job->bytes, credentials.session_id);
    memcpy(job->bytes + ID_BYTES, credentials.password, sizeof credentials.password);
    os_submit(os, LANE_URGENT, write_file, file_written, job);
}
