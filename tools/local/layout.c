#include "tools/local/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/socket.h"
#include "wire/base/buf.h"

#define NOTICE "# `odradek local` writes this file anew at each start.\n"

/* A small heap and no optimising compiler: it serves after half a second. */
static const char *const java_command[] = {
    "java",
    "-Xms16m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
};

/* Returns 0 or a negative errno. */
static int try_port(struct os *os, const char *host, int port)
{
    struct socket *listener;
    int err = socket_listen(os, host, port, &(struct socket_options){0}, &listener);
    if (!err)
        socket_close(listener);
    return err;
}

static bool check_port(struct os *os, int port, const char *option, struct problem *problem)
{
    int err = try_port(os, "127.0.0.1", port);
    return !err ||
           problem_set(problem, "cannot listen on port %d: %s. Free it, or choose another with %s",
                       port, strerror(-err), option);
}

static bool check_ports(struct os *os, const struct local_options *options, struct problem *problem)
{
    bool free = check_port(os, options->zookeeper_port, "--zookeeper-port", problem);
    for (int i = 0; free && i < options->brokers; i++)
        free = check_port(os, options->port + i, "--port", problem);
    return free;
}

static bool make_folders(const char *path, struct problem *problem)
{
    char *level = xstrdup(path);
    bool made = true;
    for (size_t len = 1; made && len <= strlen(path); len++) {
        if (path[len] && path[len] != '/')
            continue;
        level[len] = '\0';
        made = mkdir(level, 0777) == 0 || errno == EEXIST ||
               problem_set(problem, "cannot create %s: %s", level, strerror(errno));
        level[len] = path[len];
    }
    free(level);
    return made;
}

static bool lock_folder(struct layout *layout, const char *path, struct problem *problem)
{
    layout->lock_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (layout->lock_fd >= 0 && flock(layout->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return problem_set(problem,
                           "another `odradek local` is using %s. Stop it, or choose another "
                           "folder with --dir",
                           path);
    return problem_set(problem, "cannot use the folder %s: %s", path, strerror(errno));
}

/* Frees text. */
static bool write_settings(struct layout *layout, const struct child *server, const char *name,
                           struct buf *text, struct problem *problem)
{
    const char *path = arena_printf(&layout->texts, "%s/%s", server->folder, name).data;
    bool written = make_folders(server->folder, problem);
    if (written) {
        FILE *file = fopen(path, "we");
        written = file && fputs(buf_text(text), file) >= 0;
        if ((file && fclose(file) != 0) || !written)
            written = problem_set(problem, "cannot write %s: %s", path, strerror(errno));
    }
    buf_free(text);
    return written;
}

static struct child *add_server(struct layout *layout, const char *name, const char *folder,
                                int port)
{
    const char *log_path = arena_printf(&layout->texts, "%s/server.log", folder).data;
    VEC_PUSH(&layout->servers,
             (struct child){.name = name, .port = port, .folder = folder, .log_path = log_path});
    return &layout->servers.items[layout->servers.count - 1];
}

static bool add_zookeeper(struct layout *layout, const struct local_options *options,
                          struct problem *problem)
{
    const char *folder = arena_printf(&layout->texts, "%s/zookeeper", options->dir).data;
    struct child *server = add_server(layout, "ZooKeeper", folder, options->zookeeper_port);
    for (size_t i = 0; i < COUNT_OF(java_command); i++)
        VEC_PUSH(&server->argv, java_command[i]);
    VEC_PUSH(&server->argv, "-cp");
    VEC_PUSH(&server->argv, options->zookeeper_classpath);
    VEC_PUSH(&server->argv, "org.apache.zookeeper.server.ZooKeeperServerMain");
    VEC_PUSH(&server->argv, "./zoo.cfg");
    VEC_PUSH(&server->argv, NULL);

    struct buf text = {0};
    buf_printf(&text,
               NOTICE "clientPortAddress=127.0.0.1\nclientPort=%d\ndataDir=./data\n"
                      "tickTime=500\nmaxSessionTimeout=60000\nmaxClientCnxns=0\n"
                      "admin.enableServer=false\n",
               server->port);
    return write_settings(layout, server, "zoo.cfg", &text, problem);
}

static void describe_listeners(struct os *os, int port, struct buf *text)
{
    buf_printf(text, "listeners=PLAINTEXT://127.0.0.1:%d", port);
    /* Where localhost also means ::1, kcat may try that first, and gives up if it is refused. */
    if (try_port(os, "::1", port) == 0)
        buf_printf(text,
                   ",IPV6://[::1]:%d\n"
                   "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,IPV6:PLAINTEXT",
                   port);
    buf_printf(text, "\n");
}

static bool add_broker(struct layout *layout, struct os *os, const struct local_options *options,
                       const char *program, struct problem *problem)
{
    int id = (int)layout->servers.count;
    const char *name = arena_printf(&layout->texts, "Broker %d", id).data;
    const char *folder = arena_printf(&layout->texts, "%s/broker-%d", options->dir, id).data;
    struct child *server = add_server(layout, name, folder, options->port + id - 1);
    VEC_PUSH(&server->argv, program);
    VEC_PUSH(&server->argv, "server.properties");
    VEC_EACH (override, &options->overrides) {
        VEC_PUSH(&server->argv, "--override");
        VEC_PUSH(&server->argv, *override);
    }
    VEC_PUSH(&server->argv, NULL);

    int replicas = (int)min_i64(options->brokers, 3);
    struct buf text = {0};
    buf_printf(&text, NOTICE "broker.id=%d\nlog.dirs=data\nzookeeper.connect=127.0.0.1:%d\n", id,
               options->zookeeper_port);
    describe_listeners(os, server->port, &text);
    if (options->metrics_port)
        buf_printf(&text, "odradek.metrics.listener=127.0.0.1:%d\n",
                   options->metrics_port + id - 1);
    int in_sync = replicas == 3 ? 2 : 1;
    buf_printf(&text,
               "default.replication.factor=%d\noffsets.topic.replication.factor=%d\n"
               "transaction.state.log.replication.factor=%d\n"
               "min.insync.replicas=%d\ntransaction.state.log.min.isr=%d\n",
               replicas, replicas, replicas, in_sync, in_sync);
    return write_settings(layout, server, "server.properties", &text, problem);
}

/* The one beside this program, or else whichever is on the PATH. */
static const char *broker_program(struct arena *arena)
{
    char own[PATH_MAX];
    ssize_t len = readlink("/proc/self/exe", own, sizeof own);
    const char *slash = len > 0 ? memrchr(own, '/', (size_t)len) : NULL;
    const char *beside =
        slash ? arena_printf(arena, "%.*s/odradek-broker", (int)(slash - own), own).data : NULL;
    return beside && access(beside, X_OK) == 0 ? beside : "odradek-broker";
}

bool layout_init(struct layout *layout, struct os *os, const struct local_options *options,
                 struct problem *problem)
{
    *layout = (struct layout){.lock_fd = -1};
    const char *program = broker_program(&layout->texts);
    bool fine = check_ports(os, options, problem) && make_folders(options->dir, problem) &&
                lock_folder(layout, options->dir, problem) &&
                add_zookeeper(layout, options, problem);
    for (int i = 0; fine && i < options->brokers; i++)
        fine = add_broker(layout, os, options, program, problem);
    return fine;
}

void layout_destroy(struct layout *layout)
{
    VEC_EACH (server, &layout->servers)
        VEC_FREE(&server->argv);
    VEC_FREE(&layout->servers);
    arena_free(&layout->texts);
    if (layout->lock_fd >= 0)
        close(layout->lock_fd);
}
