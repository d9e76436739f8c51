/* DeleteTopics, by name or by id. */
#include "controller/deletion.h"
#include "controller/topic_admin.h"
#include "controller/topics.h"
#include "wire/messages.h"

/* As in Kafka, a broker that is down delays the deletion but not the answer. */
static bool deleted(struct term *term, UNUSED struct pending_call *pending, struct goal *goal)
{
    const struct topic_view *topic = topic_find(term, goal->topic);
    const struct uuid *id = goal->detail;
    return !topic || !uuid_equal(topic->id, *id) || deletion_stalled(topic);
}

static void start(struct pending_call *pending, struct topic_view *topic, struct goal goal)
{
    struct uuid *id = ARENA_NEW(pending->call.arena, struct uuid, 1);
    *id = topic->id;
    goal.detail = id;
    goal.topic = arena_copy(pending->call.arena, topic->name);
    VEC_PUSH(&pending->goals, goal);
    topic->delete_wanted = !topic->deleting;
    topic_mark(topic);
}

static void delete_topic(struct term *term, struct pending_call *pending,
                         struct delete_topics_response_topic *out)
{
    struct goal goal = {.error = &out->error_code, .message = &out->error_message};
    if (!term) {
        goal_refuse_not_controller(pending, &goal);
        return;
    }
    bool by_id = !uuid_is_zero(out->topic_id);
    struct topic_view *topic =
        by_id ? topic_find_by_id(term, out->topic_id) : topic_find(term, out->name);
    const struct asker *asker = pending->call.asker;
    struct slice name = topic ? topic->name : out->name;
    if (!term->config->delete_topic_enable) {
        goal_refuse(pending, &goal,
                    pending->call.version < 3 ? KAFKA_INVALID_REQUEST
                                              : KAFKA_TOPIC_DELETION_DISABLED,
                    "Topic deletion is disabled. Set delete.topic.enable=true on the brokers.");
    } else if (by_id && out->name.data) {
        goal_refuse(pending, &goal, KAFKA_INVALID_REQUEST,
                    "Topic name and topic ID can not both be specified.");
    } else if (name.data && ((by_id && !asker_may(asker, ACL_DESCRIBE, ACL_TOPIC, name)) ||
                             !asker_may(asker, ACL_DELETE, ACL_TOPIC, name))) {
        if (asker_could(asker, ACL_DESCRIBE, ACL_TOPIC, name))
            out->name = arena_copy(pending->call.arena, name);
        goal_refuse(pending, &goal, KAFKA_TOPIC_AUTHORIZATION_FAILED, ACL_DENIED_TEXT);
    } else if (!topic || deletion_stalled(topic)) {
        goal_refuse(pending, &goal,
                    out->name.data ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION : KAFKA_UNKNOWN_TOPIC_ID,
                    "There is no such topic.");
    } else {
        out->name = arena_copy(pending->call.arena, topic->name);
        start(pending, topic, goal);
    }
}

void serve_delete_topics(struct term *term, struct pending_call *pending)
{
    const struct delete_topics_request *request = pending->call.request;
    struct delete_topics_response *response = pending->call.response;
    pending->reached = deleted;
    pending->timeout_ms = request->timeout_ms;
    struct delete_topics_response_topic *out =
        WIRE_ARRAY(pending->call.arena, response, responses, delete_topics_response_topic,
                   request->topics_count + request->topic_names_count);
    WIRE_EACH (name, request, topic_names)
        out++->name = *name;
    WIRE_EACH (topic, request, topics) {
        out->name = topic->name;
        out++->topic_id = topic->topic_id;
    }
    WIRE_EACH (each, response, responses)
        delete_topic(term, pending, each);
}
