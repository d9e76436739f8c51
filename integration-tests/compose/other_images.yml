# Brokers set up as for the images of Confluent, Bitnami and Apache, in one cluster.
services:
  zookeeper:
    image: odradek:zookeeper-1
    command: >
      java -cp /usr/share/java/slf4j-simple.jar:/usr/share/java/zookeeper.jar
      -Dzookeeper.admin.enableServer=false -Dzookeeper.4lw.commands.whitelist=srvr
      org.apache.zookeeper.server.ZooKeeperServerMain 2181 /var/lib/zookeeper
    volumes: ["zookeeper:/var/lib/zookeeper"]

  confluent:
    image: odradek:broker-1
    ports: ["127.0.0.1:${BROKER_1_PORT}:${BROKER_1_PORT}"]
    volumes: ["confluent:/var/lib/kafka/data"]
    environment:
      KAFKA_BROKER_ID: 1
      KAFKA_ZOOKEEPER_CONNECT: zookeeper:2181
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://confluent:29092,HOST://127.0.0.1:${BROKER_1_PORT}
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_CONFLUENT_SUPPORT_METRICS_ENABLE: "false"
      KAFKA_JMX_PORT: 9101
      KAFKA_JMX_HOSTNAME: localhost

  bitnami:
    image: odradek:broker-1
    ports: ["127.0.0.1:${BROKER_2_PORT}:9094"]
    volumes: ["bitnami:/bitnami"]
    environment:
      - KAFKA_BROKER_ID=2
      - KAFKA_ENABLE_KRAFT=no
      - ALLOW_PLAINTEXT_LISTENER=yes
      - KAFKA_CFG_ZOOKEEPER_CONNECT=zookeeper:2181
      - KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=PLAINTEXT:PLAINTEXT,HOST:PLAINTEXT
      - KAFKA_CFG_LISTENERS=PLAINTEXT://:9092,HOST://:9094
      - KAFKA_CFG_ADVERTISED_LISTENERS=PLAINTEXT://bitnami:9092,HOST://127.0.0.1:${BROKER_2_PORT}

  apache:
    image: odradek:broker-1
    ports: ["127.0.0.1:${BROKER_3_PORT}:9092"]
    volumes: ["apache:/var/lib/kafka"]
    environment:
      KAFKA_BROKER_ID: 3
      KAFKA_ZOOKEEPER_CONNECT: zookeeper:2181
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_LISTENERS: PLAINTEXT://:19092,HOST://0.0.0.0:9092
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://apache:19092,HOST://127.0.0.1:${BROKER_3_PORT}
      KAFKA_INTER_BROKER_LISTENER_NAME: PLAINTEXT
      KAFKA_HEAP_OPTS: -Xmx512m

volumes: {zookeeper: {}, confluent: {}, bitnami: {}, apache: {}}
