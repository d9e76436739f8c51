/* The settings of ACLs and quotas. */
#include "config/rows.h"

#define ACL_AUTHORIZER "kafka.security.authorizer.AclAuthorizer"

static bool are_principals(struct slice text)
{
    for (struct slice each; slice_split(&text, ';', &each);) {
        each = slice_trim(each);
        if (each.len && !memchr(each.data, ':', each.len))
            return false;
    }
    return true;
}

static const struct setting acls[] = {
    {.name = "authorizer.class.name",
     BROKER_FIELD(STRING, uses_acls),
     .default_text = "",
     CHOICES("", ACL_AUTHORIZER),
     .allowed = "empty or " ACL_AUTHORIZER,
     .doc = "If set, each request needs the rights that ACLs give."},
    {.name = "super.users",
     BROKER_FIELD(STRING, super_users),
     .default_text = "",
     .accepts = are_principals,
     .allowed = "a list like User:broker;User:admin",
     .unlisted = true,
     .doc = "The principals to which ACLs do not apply. The brokers' own belongs here."},
    {.name = "allow.everyone.if.no.acl.found",
     BROKER_FIELD(BOOLEAN, allow_everyone_if_no_acl_found),
     .default_text = "false",
     .unlisted = true,
     .doc = "Whether a resource that no ACL is about is open to all, or to super users only."},
};

static const struct setting quotas[] = {
    {.name = "quota.window.num",
     BROKER_FIELD(INT, quota_window_num),
     .default_text = "11",
     BETWEEN(1, 1000),
     .doc = "Over how many windows a client's use of a quota is averaged."},
    {.name = "quota.window.size.seconds",
     BROKER_FIELD(INT, quota_window_size_seconds),
     .default_text = "1",
     AT_LEAST(1),
     .doc = "The length of each of those windows."},
};

const struct setting_section acl_sections[] = {
    SECTION("ACLs", acls),
    SECTION("Quotas", quotas),
    {0},
};
