/* What a look at a broker's settings, data and ZooKeeper has found. `odradek check` lists it all,
 * and a starting broker stops at the first finding that blocks. */
#pragma once
#include "wire/base/arena.h"
#include "wire/base/problem.h"
#include "wire/base/vec.h"

enum finding_kind {
    FINDING_HONOURED,
    FINDING_NO_EFFECT,
    FINDING_WARNING,
    FINDING_BLOCKING,
};

struct finding {
    enum finding_kind kind;
    const char *setting; /* NULL unless it is about one. */
    /* Of the first two kinds, the setting's description. Of the others, the place, the cause and
     * the way out. Never a secret. */
    const char *text;
};

/* All zeroes is an empty list. */
struct findings {
    VEC(struct finding) list;
    struct arena arena;
};

/* Copies setting. */
PRINTF_LIKE(4)
void findings_add(struct findings *findings, enum finding_kind kind, const char *setting,
                  const char *format, ...);

#define findings_block(findings, ...) findings_add(findings, FINDING_BLOCKING, NULL, __VA_ARGS__)
#define findings_warn(findings, ...) findings_add(findings, FINDING_WARNING, NULL, __VA_ARGS__)

size_t findings_count(const struct findings *findings, enum finding_kind kind);

/* False if any blocks. The problem gives the first, and says where to see the others. */
bool findings_allow_start(const struct findings *findings, struct problem *problem);

/* Leaves it empty and usable. */
void findings_free(struct findings *findings);
