#!/bin/sh
# Fails on an include that points up the layers, and on a way around broker/os/ to the kernel.
set -eu

find broker wire zk -name '*.[ch]' ! -name '*_test.c' ! -name '*_testing.[ch]' -exec awk '
    BEGIN {
        # Lowest first. A folder may include its own layer and those below it.
        count = split("wire/base | wire | os | config | zk | log net | replica cluster |" \
                      " auth | group txn controller | api | metrics | .", layers, "|")
        for (i = 1; i <= count; i++)
            for (j = split(layers[i], names, " "); j > 0; j--)
                layer[names[j]] = i
    }
    function folder(path) {
        sub(/^broker\//, "", path)
        if (path ~ /^wire\/base\//) return "wire/base"
        return sub(/\/.*/, "", path) ? path : "."
    }
    function refuse(why) {
        printf "%s:%d: %s\n", FILENAME, FNR, why
        failed = 1
    }
    FNR == 1 && !(folder(FILENAME) in layer) { refuse("give this folder a layer in mk/check-includes.sh") }
    /^#include "/ {
        split($0, quoted, "\"")
        # These are given the broker, which holds the parts.
        if (folder(FILENAME) ~ /^(api|metrics)$/ && quoted[2] == "broker.h") next
        if (layer[folder(quoted[2])] > layer[folder(FILENAME)])
            refuse(folder(FILENAME) " lies below " quoted[2] ", and may not include it")
    }
    /^#include <(unistd|fcntl|dirent|netdb|pthread|sys\/(epoll|mman|socket|stat))\.h>/ {
        if (FILENAME !~ /^(broker\/(os\/linux\/|main\.c)|zk\/apache\/)/)
            refuse("only broker/os/linux/ and zk/apache/ call the kernel")
    }
    END { exit failed }' {} +
