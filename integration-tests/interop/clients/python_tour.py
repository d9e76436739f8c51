"""Administers a topic, writes to it in each codec and reads it in a group, with one library.

Usage: python_tour.py LIBRARY BOOTSTRAP TOPIC. Prints what it saw as JSON. It runs as a program of
its own, so that any release of the library can be put on its path.
"""

import json
import sys
from typing import Any

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
# Long enough that no library thinks compression pointless.
PADDING = b"." * 1000


def confluent_kafka(bootstrap: str, topic: str) -> dict[str, Any]:
    from confluent_kafka import Consumer, Producer, TopicPartition, __version__
    from confluent_kafka.admin import AdminClient, ConfigResource, NewPartitions, NewTopic

    common = {"bootstrap.servers": bootstrap}
    admin = AdminClient(common)
    admin.create_topics([NewTopic(topic, 1, 1, config={"segment.ms": "60000"})])[topic].result()
    admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
    [configs] = admin.describe_configs([ConfigResource("topic", topic)]).values()

    for codec in CODECS:
        producer = Producer({**common, "compression.type": codec, "enable.idempotence": True})
        producer.produce(topic, codec.encode() + PADDING, partition=0)
        producer.flush()

    consumer = Consumer({**common, "group.id": topic, "auto.offset.reset": "earliest"})
    consumer.subscribe([topic])
    values = [consumer.poll().value() for _ in CODECS]
    consumer.commit(asynchronous=False)
    [committed] = consumer.committed([TopicPartition(topic, 0)])
    [group] = admin.list_groups(topic)
    consumer.close()
    return {
        "version": __version__,
        "segment.ms": configs.result()["segment.ms"].value,
        "partitions": len(admin.list_topics(topic).topics[topic].partitions),
        "read": [value.rstrip(b".").decode() for value in values],
        "committed": committed.offset,
        "groups": [group.id],
    }


def kafka_python(bootstrap: str, topic: str) -> dict[str, Any]:
    from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, __version__
    from kafka.admin import ConfigResource, NewPartitions, NewTopic

    admin = KafkaAdminClient(bootstrap_servers=bootstrap)
    admin.create_topics([NewTopic(topic, 1, 1, topic_configs={"segment.ms": "60000"})])
    admin.create_partitions({topic: NewPartitions(2)})
    configs = admin.describe_configs([ConfigResource("TOPIC", topic, {"segment.ms": None})])

    for codec in CODECS:
        compression = None if codec == "none" else codec
        producer = KafkaProducer(bootstrap_servers=bootstrap, compression_type=compression)
        producer.send(topic, codec.encode() + PADDING, partition=0).get()
        producer.close()

    consumer = KafkaConsumer(
        topic, bootstrap_servers=bootstrap, group_id=topic, auto_offset_reset="earliest"
    )
    values = [next(consumer).value for _ in CODECS]
    consumer.commit()
    # The library renamed this call, and changed the shape of its answers, in release 3.
    groups = (getattr(admin, "list_groups", None) or admin.list_consumer_groups)()
    seen = {
        "version": __version__,
        "segment.ms": "60000" if "'60000'" in repr(configs) else repr(configs),
        "partitions": len(consumer.partitions_for_topic(topic)),
        "read": [value.rstrip(b".").decode() for value in values],
        "committed": consumer.committed(TopicPartition(topic, 0)),
        "groups": [topic] if repr(topic) in repr(groups) else repr(groups),
    }
    consumer.close()
    admin.close()
    return seen


if __name__ == "__main__":
    library = {"confluent-kafka": confluent_kafka, "kafka-python": kafka_python}[sys.argv[1]]
    print(json.dumps(library(*sys.argv[2:])))
