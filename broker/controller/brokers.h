/* Which brokers are registered, and what their coming and going means for the partitions. */
#pragma once
#include "controller/term.h"

/* Reads the registrations again. */
void brokers_scan(struct term *term);
void brokers_free(struct term *term);

/* NULL if this term has never seen it. */
struct broker_view *broker_find(const struct term *term, int32_t id);
/* NULL unless it is registered. */
struct broker_view *broker_live(const struct term *term, int32_t id);
bool broker_stopping(const struct broker_view *broker);

/* Marks every partition that has a replica on it, those that it leads first. */
void broker_mark_partitions(struct term *term, const struct broker_view *broker);
void broker_answered(struct term *term, struct broker_view *broker);

/* Tells every broker about the whole cluster. */
void brokers_greet(struct term *term);
/* Sends what has been queued for each. */
void brokers_send(struct term *term);
/* Records in ZooKeeper which unclean starts have been dealt with. */
void brokers_close_declarations(struct term *term);
