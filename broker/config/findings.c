#include "config/findings.h"

void findings_add(struct findings *findings, enum finding_kind kind, const char *setting,
                  const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    VEC_PUSH(&findings->list,
             (struct finding){kind, arena_copy(&findings->arena, slice_from(setting)).data,
                              arena_copy(&findings->arena, slice_from(text)).data});
    free(text);
}

size_t findings_count(const struct findings *findings, enum finding_kind kind)
{
    size_t count = 0;
    VEC_EACH (finding, &findings->list)
        count += finding->kind == kind;
    return count;
}

bool findings_allow_start(const struct findings *findings, struct problem *problem)
{
    size_t count = findings_count(findings, FINDING_BLOCKING);
    VEC_EACH (finding, &findings->list) {
        if (finding->kind != FINDING_BLOCKING)
            continue;
        if (count == 1)
            return problem_set(problem, "%s", finding->text);
        return problem_set(problem, "%s `odradek check FILE` lists this and %zu more.",
                           finding->text, count - 1);
    }
    return true;
}

void findings_free(struct findings *findings)
{
    VEC_FREE(&findings->list);
    arena_free(&findings->arena);
}
