#include "api/guards.h"

bool guard_anyone(UNUSED struct request *request)
{
    return true;
}

bool guard_nobody(struct request *request)
{
    request_disconnect(request, "no principal may send this request");
    return false;
}
