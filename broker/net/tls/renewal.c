#include "net/tls/renewal.h"

#include "config/listener_settings.h"
#include "net/tls/session.h"

struct view {
    const struct broker_config *config;
    const struct listener_config *listener;
};

static const char *look_up(const void *arg, const char *name)
{
    const struct view *view = arg;
    /* As in Kafka, a SASL listener asks for certificates only if it is told so by name. */
    if (view->listener->uses_sasl && strcmp(name, tls_key_name(TLS_CLIENT_AUTH)) == 0)
        return config_listener_own_text(view->config, view->listener, NULL, name);
    return config_listener_text(view->config, view->listener, name);
}

void renewal_init(struct renewal *renewal, struct os *os, const struct broker_config *config,
                  const struct listener_config *listener, struct tls_contexts old)
{
    *renewal = (struct renewal){.listener = listener,
                                .allows_dn_changes = config->ssl_allow_dn_changes,
                                .allows_san_changes = config->ssl_allow_san_changes,
                                .old = {old.server ? tls_context_ref(old.server) : NULL,
                                        old.client ? tls_context_ref(old.client) : NULL}};
    if (strcmp(listener->name, config->inter_broker_listener_name) == 0)
        renewal->own_host =
            *listener->advertised_host ? listener->advertised_host : os_host_name(os);
    tls_settings_gather(&renewal->settings, look_up, &(struct view){config, listener});
}

static bool keeps_names(const struct renewal *renewal, struct problem *problem)
{
    const struct tls_context *old = renewal->old.server, *fresh = renewal->fresh.server;
    struct slice old_subject = buf_slice(&old->subject), subject = buf_slice(&fresh->subject);
    if (!renewal->allows_dn_changes && !slice_equal(old_subject, subject))
        return problem_set(problem,
                           "the certificate's subject would change from '%.*s' to '%.*s'; keep "
                           "it, or set ssl.allow.dn.changes",
                           SLICE_ARGS(old_subject), SLICE_ARGS(subject));

    struct slice rest = buf_slice(&old->alternative_names);
    for (struct slice name; !renewal->allows_san_changes && slice_split(&rest, '\n', &name);) {
        if (name.len && !memmem(fresh->alternative_names.data, fresh->alternative_names.len,
                                name.data - 1, name.len + 2))
            return problem_set(problem,
                               "the certificate would lose the name %.*s; keep it, or set "
                               "ssl.allow.san.changes",
                               SLICE_ARGS(name));
    }
    return true;
}

static bool serves_brokers(const struct renewal *renewal, struct problem *problem)
{
    const struct tls_contexts *old = &renewal->old, *fresh = &renewal->fresh;
    const char *host = renewal->own_host;
    struct problem why;
    if (!tls_rehearse(fresh->client, fresh->server, host, &why))
        return problem_set(problem, "this broker could not connect to itself, as %s", why.text);
    /* The others may still have what this broker had. If that has expired, there is no harm. */
    if (!old->server || !tls_rehearse(old->client, old->server, host, &why) ||
        (tls_rehearse(old->client, fresh->server, host, &why) &&
         tls_rehearse(fresh->client, old->server, host, &why)))
        return true;
    return problem_set(problem,
                       "brokers with the old and the new stores could not connect, as %s. Let "
                       "all trust a new authority before any uses it",
                       why.text);
}

static bool build(struct renewal *renewal, struct problem *problem)
{
    struct tls_contexts *fresh = &renewal->fresh;
    enum tls_role role = renewal->listener->uses_sasl ? TLS_SERVER_BEFORE_SASL : TLS_SERVER;
    fresh->server = tls_context_new(&renewal->settings, role, problem);
    if (!fresh->server || (renewal->old.server && !keeps_names(renewal, problem)))
        return false;
    if (!renewal->own_host)
        return true;
    fresh->client = tls_context_new(&renewal->settings, TLS_CLIENT, problem);
    return fresh->client && serves_brokers(renewal, problem);
}

void renewal_run(struct renewal *renewal, struct os *os)
{
    struct problem why;
    bool readable = tls_settings_read_stores(&renewal->settings, os, &why);
    struct tls_digest digest = tls_settings_digest(&renewal->settings);
    if (memcmp(&digest, &renewal->digest, sizeof digest) == 0)
        return;
    renewal->digest = digest;
    renewal->outcome = readable && build(renewal, &why) ? RENEWAL_READY : RENEWAL_REFUSED;
    if (renewal->outcome == RENEWAL_REFUSED)
        problem_set(&renewal->refusal, "TLS on the listener %s: %s", renewal->listener->name,
                    why.text);
}

void renewal_destroy(struct renewal *renewal)
{
    tls_settings_free(&renewal->settings);
    tls_context_unref(renewal->old.server);
    tls_context_unref(renewal->old.client);
    tls_context_unref(renewal->fresh.server);
    tls_context_unref(renewal->fresh.client);
}
