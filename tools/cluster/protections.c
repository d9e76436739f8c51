#include "tools/cluster/protections.h"

#include "tools/cli/output.h"

static json_t *row(const char *name, const char *state, const char *why)
{
    return json_pack("{s:s, s:s, s:o}", "protection", name, "state", state, "why", json_text(why));
}

static struct ids brokers_of_kind(const struct picture *picture, enum broker_kind kind,
                                  struct arena *arena)
{
    struct ids ids = {0};
    VEC_EACH (broker, &picture->brokers) {
        if (broker->kind == kind)
            ids = ids_with(arena, ids, broker->id);
    }
    return ids;
}

static json_t *crash_detection(const struct picture *picture, struct ids jvm, struct arena *arena)
{
    const char *name = "crash detection";
    if (picture->brokers.count - jvm.count < 2)
        return row(name, "off", "it takes two Odradek brokers");
    if (!jvm.count)
        return row(name, "on", NULL);
    return row(name, "partly", arena_printf(arena, "not for %s", brokers_text(arena, jvm)).data);
}

/* Why a protection that rests on the controller is off, or NULL. */
static const char *controller_lacking(const struct picture *picture)
{
    const struct seen_broker *controller = picture_broker(picture, picture->controller_id);
    if (!controller)
        return "there is no controller";
    return controller->kind == KIND_KAFKA ? "the controller runs Kafka" : NULL;
}

static const char *protocol_lacking(const struct picture *picture)
{
    VEC_EACH (broker, &picture->brokers) {
        if (broker->protocol && broker->protocol->fetch < FIRST_FETCH_WITH_BROKER_EPOCH)
            return "it takes inter.broker.protocol.version 3.5";
    }
    return NULL;
}

struct exposure {
    size_t partitions;
    size_t led_by_jvm;
    size_t with_jvm_in_sync;
};

static struct exposure count_exposure(const struct picture *picture, struct ids jvm)
{
    struct exposure exposure = {0};
    MAP_EACH (topic, &picture->topics, struct seen_topic) {
        VEC_EACH (partition, &topic->partitions) {
            bool in_sync = false;
            IDS_EACH (id, jvm)
                in_sync |= ids_contain(partition->isr, *id);
            exposure.partitions++;
            exposure.led_by_jvm += ids_contain(jvm, partition->leader);
            exposure.with_jvm_in_sync += in_sync;
        }
    }
    return exposure;
}

static json_t *by_partition(const char *name, const char *kafka_does, size_t exposed, size_t total,
                            struct arena *arena)
{
    if (!exposed)
        return row(name, "on", NULL);
    return row(name, exposed < total ? "partly" : "off",
               arena_printf(arena, "Kafka %s %zu of %zu partition%s", kafka_does, exposed, total,
                            plural(total))
                   .data);
}

static json_t *eligible_replicas(const struct picture *picture, struct exposure exposure,
                                 struct arena *arena)
{
    const char *name = "eligible replicas", *why = controller_lacking(picture);
    return why ? row(name, "off", why)
               : by_partition(name, "is in the ISR of", exposure.with_jvm_in_sync,
                              exposure.partitions, arena);
}

static json_t *restart_fencing(const struct picture *picture, struct exposure exposure,
                               struct arena *arena)
{
    const char *name = "restart fencing", *why = controller_lacking(picture);
    if (!why)
        why = protocol_lacking(picture);
    return why ? row(name, "off", why)
               : by_partition(name, "leads", exposure.led_by_jvm, exposure.partitions, arena);
}

json_t *protections_json(const struct picture *picture, struct arena *arena)
{
    if (!picture->brokers.count || brokers_of_kind(picture, KIND_UNKNOWN, arena).count)
        return json_array();
    struct ids jvm = brokers_of_kind(picture, KIND_KAFKA, arena);
    struct exposure exposure = count_exposure(picture, jvm);
    return json_pack("[o, o, o]", crash_detection(picture, jvm, arena),
                     eligible_replicas(picture, exposure, arena),
                     restart_fencing(picture, exposure, arena));
}
