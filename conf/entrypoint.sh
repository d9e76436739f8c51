#!/bin/sh
# Starts the broker in its image. First it does what the images of Confluent, Bitnami and Apache do
# with variables and volumes of their own; docs/installing.md lists that.
set -eu
settings=/etc/odradek/server.properties

say() {
    echo "odradek: $*" >&2
}

is_mounted() {
    cut -d' ' -f5 /proc/self/mountinfo | grep -qxE "$1"
}

# Data must land on the volume that the user gave for it, or it is lost with the container.
choose_log_dirs() {
    [ -z "${KAFKA_LOG_DIRS:-}${KAFKA_CFG_LOG_DIRS:-}" ] || return 0
    [ "$(cat $settings)" = log.dirs=/var/lib/odradek ] || return 0
    [ ! -e /var/lib/odradek/meta.properties ] || return 0
    if is_mounted '/var/lib/kafka(/data)?'; then
        export KAFKA_LOG_DIRS=/var/lib/kafka/data
    elif is_mounted '/bitnami(/kafka(/data)?)?'; then
        export KAFKA_LOG_DIRS=/bitnami/kafka/data
    fi
}

# A lone PLAINTEXT listener stays on 9092, whatever port it advertises.
derive_listeners() {
    [ -z "${KAFKA_LISTENERS:-}${KAFKA_CFG_LISTENERS:-}" ] || return 0
    ! grep -qE '^\s*listeners\b' $settings || return 0
    advertised=${KAFKA_ADVERTISED_LISTENERS:-}
    if echo "$advertised" | grep -qxE '(PLAINTEXT://[^,]*)?'; then
        [ -z "$advertised" ] || [ "${advertised##*:}" = 9092 ] ||
            say "listening on 9092; to listen on ${advertised##*:}, set KAFKA_LISTENERS"
    else
        KAFKA_LISTENERS=$(echo "$advertised" | sed 's|://[^,]*:|://:|g')
        export KAFKA_LISTENERS
    fi
}

# These name files in /etc/kafka/secrets: a store, or a password.
read_secrets() {
    for store in KEYSTORE TRUSTSTORE KEY; do
        if file=$(printenv "KAFKA_SSL_${store}_FILENAME"); then
            export "KAFKA_SSL_${store}_LOCATION=/etc/kafka/secrets/$file"
        fi
        if file=$(printenv "KAFKA_SSL_${store}_CREDENTIALS"); then
            password=$(cat "/etc/kafka/secrets/$file")
            export "KAFKA_SSL_${store}_PASSWORD=$password"
        fi
        unset "KAFKA_SSL_${store}_FILENAME" "KAFKA_SSL_${store}_CREDENTIALS"
    done
}

# To pass this one over would let in clients that should be kept out.
keep_client_auth() {
    [ -z "${KAFKA_TLS_CLIENT_AUTH:-}" ] ||
        export KAFKA_SSL_CLIENT_AUTH="${KAFKA_SSL_CLIENT_AUTH:-$KAFKA_TLS_CLIENT_AUTH}"
    unset KAFKA_TLS_CLIENT_AUTH
}

instead_of() {
    case $1 in
    KAFKA_CONFLUENT_* | CONFLUENT_*) echo "it is for Confluent's own features" ;;
    KAFKA_JMX_PORT | JMX_PORT) echo "set KAFKA_ODRADEK_METRICS_LISTENER=:9404 for Prometheus" ;;
    KAFKA_ENABLE_KRAFT | KAFKA_KRAFT_*) echo "this broker always uses ZooKeeper" ;;
    BITNAMI_DEBUG) echo "set KAFKA_ODRADEK_LOG_LEVEL=debug" ;;
    KAFKA_CLIENT_USERS | KAFKA_CLIENT_PASSWORDS | KAFKA_CLIENT_LISTENER_NAME | \
        KAFKA_INTER_BROKER_USER | KAFKA_INTER_BROKER_PASSWORD)
        echo "give the listener a sasl.jaas.config, or add users with 'odradek user set'"
        ;;
    KAFKA_TLS_* | KAFKA_CERTIFICATE_PASSWORD) echo "set KAFKA_SSL_KEYSTORE_LOCATION and its kin" ;;
    KAFKA_ZOOKEEPER_PROTOCOL | KAFKA_ZOOKEEPER_TLS_* | KAFKA_ZOOKEEPER_USER | KAFKA_ZOOKEEPER_PASSWORD)
        echo "ZooKeeper is reached in plain text, and KAFKA_ODRADEK_ZOOKEEPER_LOGIN logs in to it"
        ;;
    *) return 1 ;;
    esac
}

explain_the_rest() {
    for name in $(env | sed -n 's/^\([A-Z0-9_]*\)=.*/\1/p'); do
        if advice=$(instead_of "$name"); then
            say "$name has no effect here: $advice"
            unset "$name"
        fi
    done
}

# The listener on 9092, or else the first.
own_address() {
    listeners=$(echo "${KAFKA_LISTENERS:-${KAFKA_CFG_LISTENERS:-PLAINTEXT://:9092}}" | tr , '\n')
    { echo "$listeners" | grep ':9092$' || echo "$listeners"; } |
        sed -n -E '1{s|.*://||; s/^(0\.0\.0\.0)?:/localhost:/; p}'
}

derive_listeners
if [ "${1:-}" = --health-check ]; then
    exec odradek ready "$(own_address)"
fi
choose_log_dirs
read_secrets
keep_client_auth
explain_the_rest
exec odradek-broker $settings "$@"
