/* What odradek.metrics.listener serves. State thread only. */
#pragma once
#include "broker.h"
#include "os/linux/http.h"

void metrics_route(const struct broker *broker, struct http_exchange *exchange);
