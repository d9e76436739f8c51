#include "net/tls/session.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "net/tls/principal.h"
#include "wire/base/bytes.h"

struct tls_session {
    const struct tls_context *context;
    char *host;
    SSL *ssl; /* NULL until the handshake begins. */
    char *principal;
    char *failure;
    bool peer_said_goodbye;
    uint32_t records_under_key;
    size_t record_left; /* Of the one that OpenSSL is reading. */

    /* Of the call under way. */
    struct slice *input;
    struct buf *output;
};

static bool could_be_record(struct slice input)
{
    return input.data[0] >= SSL3_RT_CHANGE_CIPHER_SPEC &&
           input.data[0] <= SSL3_RT_APPLICATION_DATA && input.data[1] == SSL3_VERSION_MAJOR;
}

/* 0 unless all of it is there. Of nonsense it gives enough for OpenSSL to refuse it. */
static size_t first_record_bytes(struct slice input)
{
    if (input.len < SSL3_RT_HEADER_LENGTH)
        return 0;
    size_t len = SSL3_RT_HEADER_LENGTH + (size_t)(uint16_t)load_i16(input.data + 3);
    if (!could_be_record(input) || len > TLS_RECORD_BYTES + TLS_RECORD_OVERHEAD_BYTES)
        return SSL3_RT_HEADER_LENGTH;
    return len <= input.len ? len : 0;
}

bool tls_has_record(struct slice input)
{
    return first_record_bytes(input) != 0;
}

static int transport_read(BIO *bio, char *into, size_t len, size_t *count)
{
    struct tls_session *session = BIO_get_data(bio);
    if (session->input && !session->record_left)
        session->record_left = first_record_bytes(*session->input);
    *count = session->input ? min_size(len, session->record_left) : 0;
    BIO_clear_retry_flags(bio);
    if (!*count) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(into, session->input->data, *count);
    *session->input = slice_skip(*session->input, *count);
    session->record_left -= *count;
    return 1;
}

static int transport_write(BIO *bio, const char *from, size_t len, size_t *count)
{
    struct tls_session *session = BIO_get_data(bio);
    buf_append(session->output, from, len);
    *count = len;
    return 1;
}

static long transport_control(UNUSED BIO *bio, int command, UNUSED long number,
                              UNUSED void *pointer)
{
    return command == BIO_CTRL_FLUSH;
}

BIO_METHOD *tls_session_transport_new(void)
{
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "bytes");
    INVARIANT(method && BIO_meth_set_read_ex(method, transport_read) &&
              BIO_meth_set_write_ex(method, transport_write) &&
              BIO_meth_set_ctrl(method, transport_control));
    return method;
}

struct tls_session *tls_session_new(const struct tls_context *context, const char *host)
{
    struct tls_session *session = NEW(struct tls_session);
    session->context = context;
    session->host = host ? xstrdup(host) : NULL;
    return session;
}

PRINTF_LIKE(2) static int fail(struct tls_session *session, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!session->failure)
        session->failure = xvprintf(format, args);
    va_end(args);
    ERR_clear_error();
    return -EPROTO;
}

static const char *way_out_of(int reason)
{
    switch (reason) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
        return "; ssl.client.auth is required, so give the client a key store";
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
        return "; set ssl.keystore.location";
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
        return "; the other side does not accept our certificate, so check its trust store";
    case SSL_R_NO_SHARED_CIPHER:
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION:
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
        return "; compare ssl.enabled.protocols, ssl.cipher.suites and ssl.client.auth on both "
               "sides";
    default:
        return "";
    }
}

static int explain(struct tls_session *session)
{
    long verdict = SSL_get_verify_result(session->ssl);
    if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH)
        return fail(session,
                    "its certificate is not for %s; add that to its subject alternative names, or "
                    "leave ssl.endpoint.identification.algorithm empty",
                    session->host);
    if (verdict != X509_V_OK)
        return fail(session, "its certificate is refused: %s; %s",
                    X509_verify_cert_error_string(verdict),
                    verdict == X509_V_ERR_CERT_HAS_EXPIRED ? "renew it" : "check the trust store");
    const char *way_out = way_out_of(ERR_GET_REASON(ERR_peek_error()));
    return fail(session, "%s%s", tls_take_error(), way_out);
}

static bool name_the_host(struct tls_session *session)
{
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(session->host);
    bool is_address = address != NULL;
    ASN1_OCTET_STRING_free(address);
    if (!is_address && !SSL_set_tlsext_host_name(session->ssl, session->host))
        return false;
    X509_VERIFY_PARAM *checks = SSL_get0_param(session->ssl);
    return !session->context->checks_host ||
           (is_address ? X509_VERIFY_PARAM_set1_ip_asc(checks, session->host)
                       : *session->host && X509_VERIFY_PARAM_set1_host(checks, session->host, 0));
}

static int begin(struct tls_session *session, struct slice input)
{
    if (input.len >= SSL3_RT_HEADER_LENGTH && !could_be_record(input))
        return fail(session, "it does not speak TLS; give the client security.protocol=%s",
                    session->context->role == TLS_SERVER ? "SSL" : "SASL_SSL");
    session->ssl = SSL_new(session->context->ssl);
    BIO *bio = BIO_new(session->context->transport);
    INVARIANT(session->ssl && bio);
    BIO_set_data(bio, session);
    BIO_set_init(bio, true);
    SSL_set_bio(session->ssl, bio, bio);
    if (!session->host) {
        SSL_set_accept_state(session->ssl);
        return 0;
    }
    SSL_set_connect_state(session->ssl);
    return name_the_host(session) ? 0 : fail(session, "'%s' is no host name", session->host);
}

static int find_principal(struct tls_session *session)
{
    const X509 *certificate = SSL_get0_peer_certificate(session->ssl);
    if (!certificate || !session->context->rules)
        return 0;
    struct buf subject = {0}, name = {0};
    distinguished_name_print(X509_get_subject_name(certificate), &subject);
    int err = 0;
    if (principal_rules_apply(session->context->rules, buf_slice(&subject), &name))
        session->principal = xprintf("User:%s", buf_text(&name));
    else
        err =
            fail(session, "no rule fits '%s'; add one, or DEFAULT, to ssl.principal.mapping.rules",
                 buf_text(&subject));
    buf_free(&subject);
    buf_free(&name);
    return err;
}

static void enter(struct tls_session *session, struct slice *input, struct buf *output)
{
    session->input = input;
    session->output = output;
    /* SSL_get_error() would take an old error for a new one. */
    if (ERR_peek_error())
        ERR_clear_error();
}

int tls_session_handshake(struct tls_session *session, struct slice *input, struct buf *output)
{
    if (session->failure || (!session->ssl && begin(session, *input)))
        return -EPROTO;
    enter(session, input, output);
    int result = SSL_do_handshake(session->ssl);
    if (result != 1)
        return SSL_get_error(session->ssl, result) == SSL_ERROR_WANT_READ ? -EAGAIN
                                                                          : explain(session);
    (void)SSL_free_buffers(session->ssl);
    return find_principal(session);
}

ssize_t tls_session_decrypt(struct tls_session *session, struct slice *input, void *into,
                            size_t len, struct buf *output)
{
    enter(session, input, output);
    size_t total = 0;
    while (total < len && !session->failure && !session->peer_said_goodbye &&
           (tls_has_record(*input) || SSL_pending(session->ssl))) {
        size_t count;
        if (SSL_read_ex(session->ssl, (char *)into + total, len - total, &count)) {
            total += count;
            continue;
        }
        int why = SSL_get_error(session->ssl, 0);
        if (why == SSL_ERROR_ZERO_RETURN)
            session->peer_said_goodbye = true;
        else if (why != SSL_ERROR_WANT_READ)
            explain(session);
    }
    if (total)
        return (ssize_t)total;
    return session->failure ? -EPROTO : session->peer_said_goodbye ? 0 : -EAGAIN;
}

bool tls_session_holds_more(const struct tls_session *session)
{
    return session->failure || session->peer_said_goodbye || SSL_pending(session->ssl);
}

int tls_session_encrypt(struct tls_session *session, struct slice plain, struct buf *output)
{
    if (session->failure)
        return -EPROTO;
    enter(session, NULL, output);
    session->records_under_key += (uint32_t)(plain.len / TLS_RECORD_BYTES + 1);
    if (session->records_under_key > session->context->records_per_key) {
        session->records_under_key = 0;
        if (SSL_version(session->ssl) == TLS1_3_VERSION &&
            !SSL_key_update(session->ssl, SSL_KEY_UPDATE_NOT_REQUESTED))
            return explain(session);
    }
    size_t count;
    return SSL_write_ex(session->ssl, plain.data, plain.len, &count) ? 0 : explain(session);
}

void tls_session_say_goodbye(struct tls_session *session, struct buf *output)
{
    enter(session, NULL, output);
    if (!session->failure && SSL_shutdown(session->ssl) < 0)
        ERR_clear_error();
}

const char *tls_session_failure(const struct tls_session *session)
{
    return session->failure;
}

const char *tls_session_principal(const struct tls_session *session)
{
    return session->principal;
}

void tls_session_free(struct tls_session *session)
{
    SSL_free(session->ssl);
    free(session->host);
    free(session->principal);
    free(session->failure);
    free(session);
}

bool tls_rehearse(const struct tls_context *client, const struct tls_context *server,
                  const char *host, struct problem *problem)
{
    struct tls_session *ends[] = {tls_session_new(client, host), tls_session_new(server, NULL)};
    int results[] = {-EAGAIN, -EAGAIN};
    struct buf flight = {0};
    bool agreed = true;
    for (size_t turn = 0; agreed && results[turn]; turn = !turn) {
        struct buf answer = {0};
        struct slice input = buf_slice(&flight);
        results[turn] = tls_session_handshake(ends[turn], &input, &answer);
        if (results[turn] == -EPROTO)
            agreed = problem_set(problem, "%s", ends[turn]->failure);
        buf_free(&flight);
        flight = answer;
    }
    buf_free(&flight);
    tls_session_free(ends[0]);
    tls_session_free(ends[1]);
    return agreed;
}
