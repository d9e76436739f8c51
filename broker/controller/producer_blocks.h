/* AllocateProducerIds. A block whose write has an unknown outcome is never given out. */
#pragma once
#include "controller/calls.h"

call_server serve_allocate_producer_ids;

/* Accepts NULL. */
void producer_blocks_free(struct producer_blocks *blocks);
