#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "integration-tests/bench/generator/load.h"

enum {
    LEAST_ROOM_BYTES = 64 * 1024
};

void link_init(struct link *link, struct load *load, struct partition *partition,
               const struct link_handler *handler)
{
    *link = (struct link){.fd = -1, .handler = handler, .load = load, .partition = partition};
}

static void watch(struct link *link, int operation, bool for_room)
{
    struct epoll_event event = {EPOLLIN | (for_room ? EPOLLOUT : 0), {.ptr = link}};
    if (epoll_ctl(link->load->epoll_fd, operation, link->fd, &event))
        die("epoll_ctl: %s", strerror(errno));
    link->awaits_room = for_room;
}

/* On loopback, connect() does not wait. */
bool link_connect(struct link *link, int port)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)))
        die("socket: %s", strerror(errno));
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
    if (connect(fd, (struct sockaddr *)&address, sizeof address)) {
        close(fd);
        return false;
    }
    link->fd = fd;
    link->input.len = 0;
    if (link->load->tls_context)
        link_tls_start(link);
    watch(link, EPOLL_CTL_ADD, false);
    return true;
}

void link_fail(struct link *link)
{
    SSL_free(link->tls);
    link->tls = NULL;
    close(link->fd);
    link->fd = -1;
    link->handler->on_lost(link);
}

static bool receive_plain(struct link *link)
{
    struct buf *input = &link->input;
    char *room = buf_reserve(input, LEAST_ROOM_BYTES);
    ssize_t received = recv(link->fd, room, input->capacity - input->len, MSG_DONTWAIT);
    if (received > 0)
        input->len += (size_t)received;
    return received > 0 || (received < 0 && errno == EAGAIN);
}

static void receive(struct link *link)
{
    struct buf *input = &link->input;
    if (!(link->tls ? link_tls_receive(link) : receive_plain(link))) {
        link_fail(link);
        return;
    }

    struct slice rest = buf_slice(input);
    while (link->fd >= 0 && rest.len >= FRAME_PREFIX_BYTES) {
        size_t size = (uint32_t)load_i32(rest.data);
        if (rest.len - FRAME_PREFIX_BYTES < size)
            break;
        link->handler->on_frame(link, (struct slice){rest.data + FRAME_PREFIX_BYTES, size});
        rest = slice_skip(rest, FRAME_PREFIX_BYTES + size);
    }
    if (rest.len < input->len)
        memmove(input->data, rest.data, rest.len);
    input->len = rest.len;
}

static void flush_sealed(struct link *link)
{
    ssize_t unsent = link_tls_flush(link);
    if (unsent < 0)
        link_fail(link);
    else if (link->awaits_room != (unsent > 0))
        watch(link, EPOLL_CTL_MOD, unsent > 0);
}

void link_serve(struct link *link, uint32_t events)
{
    if (link->fd >= 0 && (events & ~EPOLLOUT))
        receive(link);
    if (link->tls && (events & EPOLLOUT))
        flush_sealed(link);
    if (link->fd >= 0 && link->handler->on_room)
        link->handler->on_room(link);
}

size_t link_write(struct link *link, struct iovec *pieces, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += pieces[i].iov_len;
    if (link->tls) {
        link_tls_seal(link, pieces, count);
        flush_sealed(link);
        return link->fd >= 0 ? total : 0;
    }
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = count};
    ssize_t sent = sendmsg(link->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) {
        link_fail(link);
        return 0;
    }
    size_t taken = sent < 0 ? 0 : (size_t)sent;
    if (link->awaits_room != (taken < total))
        watch(link, EPOLL_CTL_MOD, taken < total);
    return taken;
}

void link_request(struct link *link, int16_t api_key, int16_t version, const void *body)
{
    struct chain frame = {0};
    frame_write_request(&frame, &(struct request_header){api_key, version, 0, SLICE("bench")},
                        body);
    struct iovec piece = {frame.memory.data, frame.memory.len};
    if (link_write(link, &piece, 1) < frame.memory.len && link->fd >= 0)
        die("an idle connection has no room for a request");
    chain_free(&frame);
}

const void *decode_response(int16_t api_key, int16_t version, struct slice frame,
                            struct arena *arena)
{
    const struct wire_api *api = wire_api_find(api_key);
    struct problem problem = {"a response has a malformed header"};
    int32_t correlation_id;
    const void *body = NULL;
    if (frame_read_response_header(&frame, api, version, &correlation_id))
        body = wire_decode(api->response, version, &frame, arena, &problem);
    if (!body)
        die("%s", problem.text);
    return body;
}
