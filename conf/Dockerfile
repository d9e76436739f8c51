# The images of docker-compose.yml. From the project's root:
#
#   docker build -f conf/Dockerfile -t odradek .
#   docker build -f conf/Dockerfile -t odradek-zookeeper --target zookeeper .

FROM debian:bookworm-slim AS zookeeper
# The slim image lacks the folder in which Java's package links its manual.
RUN mkdir -p /usr/share/man/man1 \
 && apt-get update \
 && apt-get install --yes --no-install-recommends default-jre-headless libzookeeper-java \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
# A container that comes back has a new address, so Java must not remember the old one, or none.
RUN printf 'networkaddress.cache.ttl=0\nnetworkaddress.cache.negative.ttl=0\n' \
    >>"$(find /etc -name java.security)" \
 && useradd --uid 10002 --user-group zookeeper \
 && install -d -o zookeeper -g zookeeper /var/lib/zookeeper
COPY conf/zoo.cfg /etc/zookeeper/zoo.cfg
USER 10002:10002
VOLUME /var/lib/zookeeper
EXPOSE 2181
HEALTHCHECK --interval=2s --start-period=60s \
    CMD bash -c 'exec 3<>/dev/tcp/127.0.0.1/2181 && printf srvr >&3 && grep -q ^Mode: <&3'
CMD echo "${ZOO_MY_ID:?must be the number of a server in zoo.cfg}" >/var/lib/zookeeper/myid \
 && exec java -Xms16m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \
    -XX:+ExitOnOutOfMemoryError -Dorg.slf4j.simpleLogger.defaultLogLevel=error \
    -cp /usr/share/java/slf4j-simple.jar:/usr/share/java/zookeeper.jar \
    org.apache.zookeeper.server.quorum.QuorumPeerMain /etc/zookeeper/zoo.cfg

FROM debian:bookworm-slim AS kcat
RUN apt-get update \
 && apt-get install --yes --no-install-recommends kcat \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
USER nobody
ENTRYPOINT ["kcat"]

FROM debian:bookworm-slim AS build
WORKDIR /source
COPY mk/deps.mk mk/install-packages.sh mk/
RUN mk/install-packages.sh make && make -f mk/deps.mk deps-build
COPY . .
RUN make && strip build/odradek build/odradek-broker

FROM debian:bookworm-slim AS broker
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
    libisal2 libjansson4 liblz4-1 libmicrohttpd12 libpcre2-8-0 libsnappy1v5 libssl3 libzookeeper-st2 libzstd1 \
    zlib1g \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group odradek \
 && install -d -o odradek -g odradek /var/lib/odradek /var/lib/kafka /var/lib/kafka/data \
    /bitnami /bitnami/kafka /bitnami/kafka/data \
 && install -d /etc/odradek \
 && echo log.dirs=/var/lib/odradek >/etc/odradek/server.properties
COPY --from=build /source/build/odradek /source/build/odradek-broker /usr/local/bin/
COPY conf/entrypoint.sh /usr/local/bin/odradek-entrypoint
USER 10001:10001
VOLUME /var/lib/odradek
EXPOSE 9092
HEALTHCHECK --interval=2s --start-period=60s CMD ["odradek-entrypoint", "--health-check"]
CMD ["odradek-entrypoint"]
