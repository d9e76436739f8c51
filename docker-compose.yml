# Three ZooKeeper servers and three brokers: docker compose up
#
# This machine reaches the brokers at localhost:9092, 9093 and 9094, and other containers on the
# project's network at broker-1:9092, broker-2:9092 and broker-3:9092. See docs/running.md.

x-zookeeper: &zookeeper
  pull_policy: never
  build: {context: ., dockerfile: conf/Dockerfile, target: zookeeper}

x-broker: &broker
  pull_policy: never
  build: {context: ., dockerfile: conf/Dockerfile, target: broker}
  stop_grace_period: 1m
  depends_on:
    zookeeper-1: {condition: service_healthy}
    zookeeper-2: {condition: service_healthy}
    zookeeper-3: {condition: service_healthy}

x-settings: &settings
  KAFKA_ZOOKEEPER_CONNECT: zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181
  KAFKA_LISTENERS: CONTAINERS://:9092,HOST://:19092
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT
  KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2
  KAFKA_ODRADEK_METRICS_LISTENER: ":9404"

# Each has a tag of its own, because Compose 2 builds them at once and two builds can race for a tag.
services:
  zookeeper-1:
    <<: *zookeeper
    image: odradek:zookeeper-1
    environment: {ZOO_MY_ID: 1}
    ports: ["127.0.0.1:${ZOOKEEPER_PORT:-2181}:2181"]
    volumes: ["zookeeper-1:/var/lib/zookeeper"]

  zookeeper-2:
    <<: *zookeeper
    image: odradek:zookeeper-2
    environment: {ZOO_MY_ID: 2}
    volumes: ["zookeeper-2:/var/lib/zookeeper"]

  zookeeper-3:
    <<: *zookeeper
    image: odradek:zookeeper-3
    environment: {ZOO_MY_ID: 3}
    volumes: ["zookeeper-3:/var/lib/zookeeper"]

  broker-1:
    <<: *broker
    image: odradek:broker-1
    environment:
      <<: *settings
      KAFKA_BROKER_ID: 1
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://broker-1:9092,HOST://127.0.0.1:${BROKER_1_PORT:-9092}
    ports: ["127.0.0.1:${BROKER_1_PORT:-9092}:19092"]
    volumes: ["broker-1:/var/lib/odradek"]

  broker-2:
    <<: *broker
    image: odradek:broker-2
    environment:
      <<: *settings
      KAFKA_BROKER_ID: 2
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://broker-2:9092,HOST://127.0.0.1:${BROKER_2_PORT:-9093}
    ports: ["127.0.0.1:${BROKER_2_PORT:-9093}:19092"]
    volumes: ["broker-2:/var/lib/odradek"]

  broker-3:
    <<: *broker
    image: odradek:broker-3
    environment:
      <<: *settings
      KAFKA_BROKER_ID: 3
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://broker-3:9092,HOST://127.0.0.1:${BROKER_3_PORT:-9094}
    ports: ["127.0.0.1:${BROKER_3_PORT:-9094}:19092"]
    volumes: ["broker-3:/var/lib/odradek"]

  # The status page, and a place to run commands: docker compose exec ui odradek status
  ui:
    <<: *broker
    image: odradek:ui
    command: [odradek, ui, --listen, "0.0.0.0:8080"]
    environment: {ODRADEK_ZOOKEEPER: "zookeeper-1:2181,zookeeper-2:2181,zookeeper-3:2181"}
    healthcheck: {test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/8080"]}
    depends_on:
      broker-1: {condition: service_healthy}
    ports: ["127.0.0.1:${UI_PORT:-8080}:8080"]

  # A client in a container, which `up` does not start: docker compose run --rm kcat -L
  kcat:
    profiles: [clients]
    image: odradek:kcat
    pull_policy: never
    build: {context: ., dockerfile: conf/Dockerfile, target: kcat}
    entrypoint: [kcat, -b, "broker-1:9092,broker-2:9092,broker-3:9092"]

volumes:
  zookeeper-1:
  zookeeper-2:
  zookeeper-3:
  broker-1:
  broker-2:
  broker-3:
