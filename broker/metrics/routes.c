#include "metrics/routes.h"

#include "metrics/report.h"

enum {
    HTTP_NOT_FOUND = 404,
    HTTP_UNAVAILABLE = 503,
};

void metrics_route(const struct broker *broker, struct http_exchange *exchange)
{
    if (strcmp(exchange->path, "/metrics") == 0) {
        struct page page = {.text = exchange->body};
        report_broker(&page, broker);
        exchange->body = page_finish(&page);
        exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    } else if (strcmp(exchange->path, "/health") == 0) {
        buf_printf(&exchange->body, "alive\n");
    } else if (strcmp(exchange->path, "/ready") == 0) {
        const char *reason = broker_why_not_ready(broker);
        if (reason)
            exchange->status = HTTP_UNAVAILABLE;
        buf_printf(&exchange->body, "%s%s\n", reason ? "not ready: " : "ready",
                   reason ? reason : "");
    } else {
        exchange->status = HTTP_NOT_FOUND;
        buf_printf(&exchange->body, "The routes are /metrics, /health and /ready.\n");
    }
}
