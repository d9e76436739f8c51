#include "metrics/report.h"

#include "api/dispatcher.h"
#include "api/table.h"
#include "auth/authorizer.h"
#include "cluster/membership.h"
#include "controller/controller.h"
#include "log/store.h"
#include "os/file.h"
#include "zk/owner.h"

/* -1 if the kernel does not say. */
static int64_t resident_bytes(struct os *os)
{
    char status[4096] = "";
    int fd = file_open(os, "/proc/self/status", FILE_READ_ONLY);
    if (fd < 0)
        return -1;
    ssize_t len = file_read(os, fd, status, sizeof status - 1, 0);
    (void)file_close(os, fd);
    const char *line = len > 0 ? strstr(status, "VmRSS:") : NULL;
    return line ? strtoll(line + strlen("VmRSS:"), NULL, 10) * 1024 : -1;
}

static void report_membership(struct page *page, struct membership *membership)
{
    struct zk_health health = zk_client_health(membership_zk(membership));
    page_single(page, "odradek_zookeeper_connected", "1 while the session has a connection.",
                health.connected);
    page_single(page, "odradek_zookeeper_sessions_total",
                "Sessions opened. Each after the first replaced one that had ended.",
                health.sessions);
    page_histogram_family(page, "odradek_zookeeper_request_duration_seconds",
                          "From sending a read or write to its answer.");
    page_histogram(page, health.latency);
    page_single(page, "odradek_registrations_total",
                "Each after the first follows an expired session or a wrong suspicion.",
                membership_registrations(membership));
}

static void report_requests(struct page *page, const struct dispatcher *dispatcher)
{
    page_histogram_family(page, "odradek_request_duration_seconds",
                          "From the start of a request to its reply, waiting included.");
    for (int key = 0; key < API_KEY_LIMIT; key++) {
        const struct histogram *latency = dispatcher_latency(dispatcher, (int16_t)key);
        if (!latency->count)
            continue;
        page_label(page, "api", slice_from(wire_api_find((int16_t)key)->name));
        page_histogram(page, latency);
    }
}

static void report_controller(struct page *page, const struct controller *controller)
{
    const struct controller_counts *counts = controller_counts(controller);
    page_single(page, "odradek_controller_active", "1 on the controller.",
                controller_is_active(controller));
    page_single(page, "odradek_controller_elections_total",
                "Times that this broker became the controller.", counts->terms);
    page_single(page, "odradek_leader_elections_total",
                "New leaders that this broker chose, as the controller.", counts->elections);
    page_single(page, "odradek_unclean_leader_elections_total",
                "Those of them that may have lacked committed records.", counts->unclean_elections);
}

static void report_dirs(struct page *page, const struct store *store)
{
    static const char *const families[][2] = {
        {"odradek_log_dir_failed", "1 if the log directory is offline."},
        {"odradek_log_dir_size_bytes", "The size of its file system."},
        {"odradek_log_dir_available_bytes", "The space left there."},
    };
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        page_family(page, families[family][0], families[family][1]);
        struct store_dir dir;
        for (size_t number = 0; store_describe_dir(store, number, &dir); number++) {
            const int64_t values[] = {dir.failed, dir.total_bytes, dir.usable_bytes};
            page_label(page, "dir", slice_from(dir.path));
            page_sample(page, values[family]);
        }
    }
}

/* authorizer may be NULL. */
static void report_acls(struct page *page, const struct authorizer *authorizer)
{
    page_single(page, "odradek_acls", "The ACLs in force, or -1 if ACLs are off.",
                authorizer ? (int64_t)authorizer->acls->entry_count : -1);
    page_single(page, "odradek_unreadable_acl_znodes",
                "ACL znodes that cannot be read. What they cover is closed to all but super.users.",
                authorizer ? (int64_t)authorizer->acls->unreadable_count : 0);
    page_family(page, "odradek_acl_denials_total", "Rights that a request needed and lacked.");
    for (int resource = ACL_TOPIC; resource <= ACL_TRANSACTIONAL_ID; resource++) {
        page_label(page, "resource", slice_from(acl_word_name(ACL_WORD_RESOURCE, resource)));
        page_sample(page, authorizer ? authorizer->denials[resource] : 0);
    }
}

void report_broker(struct page *page, const struct broker *broker)
{
    page_single(page, "odradek_ready", "1 while /ready succeeds.", !broker_why_not_ready(broker));
    int64_t resident = resident_bytes(broker->os);
    if (resident >= 0)
        page_single(page, "process_resident_memory_bytes", "Resident memory.", resident);
    if (broker_is_dismantled(broker))
        return;
    report_membership(page, broker->membership);
    if (!broker->dispatcher)
        return;
    report_requests(page, broker->dispatcher);
    page_single(page, "odradek_logins_accepted_total", "SASL logins, renewals too.",
                broker->logins_accepted);
    page_single(page, "odradek_logins_refused_total", "SASL logins that failed.",
                broker->logins_refused);
    report_acls(page, broker->authorizer);
    report_quotas(page, broker->quotas);
    report_controller(page, broker->controller);
    report_dirs(page, broker->store);
    report_limits(page, broker);
    report_partitions(page, broker);
    report_groups(page, broker->groups);
}
