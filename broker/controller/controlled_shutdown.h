/* ControlledShutdown: moves leadership off a broker that stops, and says what it still leads. */
#pragma once
#include "controller/calls.h"

call_server serve_controlled_shutdown;
