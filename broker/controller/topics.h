/* Each topic's view, and its znode. Every write of that is followed by a read, and only what is
 * read takes effect. */
#pragma once
#include "controller/term.h"

void topics_list(struct term *term);
void topics_free(struct term *term);

/* NULL if there is none. */
struct topic_view *topic_find(const struct term *term, struct slice name);
struct topic_view *topic_find_by_id(const struct term *term, struct uuid id);

/* Has the loop see what it needs. */
void topic_mark(struct topic_view *topic);
/* Accepts NULL. */
void topic_reread(struct topic_view *topic);
/* Has the wanted assignments and the growth written. */
void topic_edited(struct topic_view *topic);
/* Only for a topic that is not busy. */
void topic_write_ops(struct topic_view *topic, const struct zk_op *ops, size_t count);

/* One slice of the marked topics. Returns whether more are left. */
bool topics_work(struct term *term);
void topics_unpark(struct term *term);
