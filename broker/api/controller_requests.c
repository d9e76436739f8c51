/* The requests that only the controller can answer. */
#include "api/handlers.h"
#include "api/table.h"
#include "controller/controller.h"

static void reply(void *request)
{
    request_reply(request);
}

void handle_controller_request(struct broker *broker, struct request *request)
{
    controller_serve(broker->controller, &(struct controller_call){
                                             .api_key = request->api->key,
                                             .version = request->version,
                                             .asker = &request->asker,
                                             .request = request->body,
                                             .response = request->response,
                                             .arena = &request->arena,
                                             .reply = reply,
                                             .arg = request,
                                         });
}
