/* What the machine gives a broker besides sockets and files: randomness, its name and stderr. */
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "os/histogram.h"
#include "os/linux/world.h"
#include "os/world.h"

uint64_t os_random(struct os *os)
{
    struct loop *loop = loop_of(os);
    if (!loop->random_words_left) {
        size_t size = sizeof loop->random_words;
        INVARIANT(TEMP_FAILURE_RETRY(getrandom(loop->random_words, size, 0)) == (ssize_t)size);
        loop->random_words_left = RANDOM_WORDS;
    }
    return loop->random_words[--loop->random_words_left];
}

int64_t os_now_us(UNUSED struct os *os)
{
    struct timespec time;
    INVARIANT(clock_gettime(CLOCK_MONOTONIC, &time) == 0);
    return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

/* The canonical name, as Kafka advertises. Only the first call, made at start, asks DNS. */
const char *os_host_name(struct os *os)
{
    struct loop *loop = loop_of(os);
    if (loop->host_name)
        return loop->host_name;

    char name[HOST_NAME_MAX + 1];
    INVARIANT(gethostname(name, sizeof name) == 0);
    struct addrinfo *found = NULL;
    bool known = getaddrinfo(name, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) == 0;
    loop->host_name = xstrdup(known && found->ai_canonname ? found->ai_canonname : name);
    if (known)
        freeaddrinfo(found);
    return loop->host_name;
}

void world_write_note(UNUSED struct os *os, enum note_level level, const char *text)
{
    static const char *const level_names[] = {"DEBUG", "INFO", "WARN", "ERROR"};
    struct timespec now;
    struct tm utc;
    char time_text[32];
    INVARIANT(clock_gettime(CLOCK_REALTIME, &now) == 0 && gmtime_r(&now.tv_sec, &utc));
    INVARIANT(strftime(time_text, sizeof time_text, "%Y-%m-%dT%H:%M:%S", &utc) > 0);

    /* In one write, so that the lines of processes that share a terminal do not mix. A failure has
     * nowhere to be reported. */
    char *line =
        xprintf("%s.%03ldZ %-5s %s\n", time_text, now.tv_nsec / 1000000, level_names[level], text);
    (void)fputs(line, stderr);
    free(line);
}
