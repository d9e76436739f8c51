/* bench-floor FOLDER BATCH_BYTES TOTAL_BYTES
 *
 * The least that one replica must do: receive each batch, checksum it, append it to a file and
 * send it on from there. Prints the CPU seconds that this took. Two children play the peers. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "wire/batch.h"

struct job {
    char *batch;
    ssize_t size;
    int64_t count;
    uint32_t crc;
};

static void feed(int fd, const struct job *job)
{
    for (int64_t i = 0; i < job->count; i++)
        if (send(fd, job->batch, (size_t)job->size, 0) != job->size)
            err(EXIT_FAILURE, "send");
}

static void receive_batch(int fd, const struct job *job)
{
    if (recv(fd, job->batch, (size_t)job->size, MSG_WAITALL) != job->size)
        err(EXIT_FAILURE, "recv");
}

static void drain(int fd, const struct job *job)
{
    for (int64_t i = 0; i < job->count; i++)
        receive_batch(fd, job);
}

/* Returns our end of a loopback connection to a child that plays the part. */
static int start_peer(void (*part)(int, const struct job *), const struct job *job)
{
    struct sockaddr_in in = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *address = (struct sockaddr *)&in;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int ours = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || ours < 0 || bind(listener, address, sizeof in) || listen(listener, 1) ||
        getsockname(listener, address, &(socklen_t){sizeof in}) ||
        connect(ours, address, sizeof in) ||
        setsockopt(ours, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)))
        err(EXIT_FAILURE, "cannot connect over loopback");
    int theirs = accept(listener, NULL, NULL);
    pid_t child = theirs < 0 ? -1 : fork();
    if (child < 0)
        err(EXIT_FAILURE, "cannot start a peer");
    if (child == 0) {
        close(ours);
        part(theirs, job);
        _exit(EXIT_SUCCESS);
    }
    close(theirs);
    close(listener);
    return ours;
}

static void relay(int from, int file, int to, const struct job *job)
{
    size_t size = (size_t)job->size;
    for (off_t position = 0; position < job->count * job->size;) {
        receive_batch(from, job);
        if (crc32c((struct slice){job->batch, size}) != job->crc)
            errx(EXIT_FAILURE, "a batch arrived damaged");
        if (write(file, job->batch, size) != job->size ||
            sendfile(to, file, &position, size) != job->size)
            err(EXIT_FAILURE, "cannot append and send");
    }
}

int main(int argc, char **argv)
{
    int64_t size;
    int64_t total;
    if (argc != 4 || !slice_to_i64(slice_from(argv[2]), &size) || size < 1 ||
        !slice_to_i64(slice_from(argv[3]), &total))
        errx(EXIT_FAILURE, "usage: bench-floor FOLDER BATCH_BYTES TOTAL_BYTES");
    int file = open(argv[1], O_TMPFILE | O_RDWR, 0600);
    if (file < 0)
        err(EXIT_FAILURE, "cannot create a file in %s", argv[1]);
    struct job job = {memset(xmalloc((size_t)size), 'x', (size_t)size), size, total / size, 0};
    job.crc = crc32c((struct slice){job.batch, (size_t)size});
    int from = start_peer(feed, &job);
    int to = start_peer(drain, &job);

    clock_t start = clock();
    relay(from, file, to, &job);
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    free(job.batch);
    for (int status; wait(&status) > 0;)
        if (status != 0)
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
