/* A link's TLS. The brokers are our own, on loopback, so their certificates go unchecked. */
#include <errno.h>
#include <fcntl.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "integration-tests/bench/generator/load.h"

enum {
    READ_AHEAD_BYTES = 128 * 1024,
    RECORD_BYTES = 16 * 1024,
};

SSL_CTX *link_tls_context(void)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    INVARIANT(context);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD_BYTES);
    return context;
}

void link_tls_start(struct link *link)
{
    link->tls = SSL_new(link->load->tls_context);
    if (!link->tls || !SSL_set_fd(link->tls, link->fd) || SSL_connect(link->tls) != 1 ||
        fcntl(link->fd, F_SETFL, O_NONBLOCK))
        die("a TLS handshake failed");
    /* Several records then leave in one send. */
    BIO *sealed = BIO_new(BIO_s_mem());
    INVARIANT(sealed);
    SSL_set0_wbio(link->tls, sealed);
}

bool link_tls_receive(struct link *link)
{
    for (size_t count;
         SSL_read_ex(link->tls, buf_reserve(&link->input, RECORD_BYTES), RECORD_BYTES, &count);)
        link->input.len += count;
    return SSL_get_error(link->tls, 0) == SSL_ERROR_WANT_READ;
}

void link_tls_seal(struct link *link, const struct iovec *pieces, size_t count)
{
    struct buf *plain = &link->load->joined;
    plain->len = 0;
    for (size_t i = 0; i < count; i++)
        buf_append(plain, pieces[i].iov_base, pieces[i].iov_len);
    INVARIANT(SSL_write(link->tls, plain->data, (int)plain->len) == (int)plain->len);
}

ssize_t link_tls_flush(struct link *link)
{
    BIO *sealed = SSL_get_wbio(link->tls);
    char *bytes;
    long len = BIO_get_mem_data(sealed, &bytes);
    ssize_t sent = len ? send(link->fd, bytes, (size_t)len, MSG_NOSIGNAL) : 0;
    if (sent < 0)
        return errno == EAGAIN ? len : -1;
    if (sent == len) {
        (void)BIO_reset(sealed);
    } else {
        struct buf *discarded = &link->load->joined;
        discarded->len = 0;
        INVARIANT(BIO_read(sealed, buf_reserve(discarded, (size_t)sent), (int)sent) == sent);
    }
    return len - sent;
}
