/* Without an authorizer, the ACL requests are answered as Kafka answers them without one. */
#include "api/handlers.h"

#define NO_AUTHORIZER SLICE("No Authorizer is configured on the broker")

void handle_describe_acls(UNUSED struct broker *broker, struct request *request)
{
    struct describe_acls_response *out = request->response;
    out->error_code = KAFKA_SECURITY_DISABLED;
    out->error_message = NO_AUTHORIZER;
    request_reply(request);
}

void handle_create_acls(UNUSED struct broker *broker, struct request *request)
{
    const struct create_acls_request *in = request->body;
    struct create_acls_response *out = request->response;
    WIRE_ARRAY(&request->arena, out, results, create_acls_response_result, in->creations_count);
    WIRE_EACH (result, out, results) {
        result->error_code = KAFKA_SECURITY_DISABLED;
        result->error_message = NO_AUTHORIZER;
    }
    request_reply(request);
}

void handle_delete_acls(UNUSED struct broker *broker, struct request *request)
{
    const struct delete_acls_request *in = request->body;
    struct delete_acls_response *out = request->response;
    WIRE_ARRAY(&request->arena, out, filter_results, delete_acls_response_filter_result,
               in->filters_count);
    WIRE_EACH (result, out, filter_results) {
        result->error_code = KAFKA_SECURITY_DISABLED;
        result->error_message = NO_AUTHORIZER;
    }
    request_reply(request);
}
