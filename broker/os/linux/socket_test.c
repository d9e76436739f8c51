#include "os/socket.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/linux/loop.h"
#include "wire/base/unit_testing.h"

struct pair {
    struct os *os;
    struct socket *listener, *client, *server;
};

static void keep_states(void *arg, unsigned ready)
{
    *(unsigned *)arg = ready;
}

static unsigned await(struct os *os, struct socket *socket, unsigned states)
{
    unsigned ready = 0;
    socket_on_ready(socket, keep_states, &ready);
    socket_want(socket, states);
    while (!ready)
        loop_turn(os);
    socket_on_ready(socket, NULL, NULL);
    socket_want(socket, 0);
    return ready;
}

static int listen_at(struct os *os, int port, struct socket **listener)
{
    return socket_listen(os, "127.0.0.1", port, &(struct socket_options){0}, listener);
}

static struct pair connect_pair_at(const char *bound_host, const char *host)
{
    struct problem problem;
    struct pair pair = {.os = loop_new(&problem)};
    ck_assert_int_eq(
        socket_listen(pair.os, bound_host, 0, &(struct socket_options){0}, &pair.listener), 0);
    pair.client = socket_connect(pair.os, host, socket_local_port(pair.listener));
    ck_assert_uint_eq(await(pair.os, pair.client, SOCKET_WRITABLE), SOCKET_WRITABLE);
    await(pair.os, pair.listener, SOCKET_READABLE);
    ck_assert_int_eq(socket_accept(pair.listener, &pair.server), 0);
    return pair;
}

static struct pair connect_pair(const char *host)
{
    return connect_pair_at("127.0.0.1", host);
}

static void free_pair(struct pair pair)
{
    struct socket *sockets[] = {pair.listener, pair.client, pair.server};
    for (size_t i = 0; i < COUNT_OF(sockets); i++) {
        if (sockets[i])
            socket_close(sockets[i]);
    }
    loop_free(pair.os);
}

static void expect_bytes(struct os *os, struct socket *socket, const char *expected)
{
    char bytes[16] = "";
    await(os, socket, SOCKET_READABLE);
    ck_assert_int_eq(socket_receive(socket, bytes, sizeof bytes - 1), strlen(expected));
    ck_assert_str_eq(bytes, expected);
}

UNIT_TEST(a_host_is_reached_by_name)
{
    struct pair pair = connect_pair("localhost");
    char byte;
    ck_assert_str_eq(socket_peer_host(pair.server), "127.0.0.1");
    ck_assert_int_eq(socket_receive(pair.server, &byte, 1), -EAGAIN);
    ck_assert_int_eq(socket_send(pair.client, "hello", 5, false), 5);
    expect_bytes(pair.os, pair.server, "hello");
    free_pair(pair);
}

UNIT_TEST(a_range_of_a_file_is_sent_up_to_its_end)
{
    struct pair pair = connect_pair("127.0.0.1");
    int fd = memfd_create("file", MFD_CLOEXEC);
    ck_assert_int_eq(write(fd, "0123456789", 10), 10);
    ck_assert_int_eq(socket_send_file(pair.server, fd, 7, 100), 3);
    ck_assert_int_eq(socket_send_file(pair.server, fd, 10, 100), 0);
    expect_bytes(pair.os, pair.client, "789");
    close(fd);
    free_pair(pair);
}

UNIT_TEST(a_close_over_unread_input_still_delivers_what_was_sent)
{
    struct pair pair = connect_pair("127.0.0.1");
    ck_assert_int_eq(socket_send(pair.client, "unread", 6, false), 6);
    await(pair.os, pair.server, SOCKET_READABLE);
    ck_assert_int_eq(socket_send(pair.server, "bye", 3, false), 3);
    socket_close(pair.server);
    pair.server = NULL;
    expect_bytes(pair.os, pair.client, "bye");
    expect_bytes(pair.os, pair.client, "");
    free_pair(pair);
}

UNIT_TEST(a_reset_is_reported_unasked_and_sending_then_raises_no_signal)
{
    struct pair pair = connect_pair("127.0.0.1");
    socket_reset(pair.server);
    pair.server = NULL;
    ck_assert_uint_eq(await(pair.os, pair.client, 0), SOCKET_BROKEN);
    ck_assert_int_eq(socket_error(pair.client), -ECONNRESET);
    ck_assert_int_eq(socket_send(pair.client, "x", 1, false), -EPIPE);
    free_pair(pair);
}

UNIT_TEST(a_port_is_taken_while_listened_on_and_free_right_after)
{
    struct pair pair = connect_pair("127.0.0.1");
    int port = socket_local_port(pair.listener);
    struct socket *second;
    ck_assert_int_eq(listen_at(pair.os, port, &second), -EADDRINUSE);
    socket_close(pair.listener);

    struct socket *late = socket_connect(pair.os, "127.0.0.1", port);
    ck_assert_uint_eq(await(pair.os, late, SOCKET_WRITABLE), SOCKET_BROKEN);
    ck_assert_int_eq(socket_error(late), -ECONNREFUSED);
    socket_close(late);
    ck_assert_int_eq(listen_at(pair.os, port, &pair.listener), 0);
    free_pair(pair);
}

UNIT_TEST(a_socket_can_be_closed_while_its_name_is_looked_up)
{
    struct pair pair = connect_pair("127.0.0.1");
    int port = socket_local_port(pair.listener);
    struct socket *closed = socket_connect(pair.os, "localhost", port);
    struct socket *kept = socket_connect(pair.os, "localhost", port);
    socket_close(closed);
    ck_assert_uint_eq(await(pair.os, kept, SOCKET_WRITABLE), SOCKET_WRITABLE);
    socket_close(kept);
    free_pair(pair);
}

/* ACLs and limits name an IPv4 client so, even though the listener is an IPv6 socket. */
UNIT_TEST(a_listener_without_a_host_answers_at_any_address_and_names_its_peers_plainly)
{
    struct pair pair = connect_pair_at("", "127.0.0.2");
    ck_assert_str_eq(socket_peer_host(pair.server), "127.0.0.1");
    free_pair(pair);
}
