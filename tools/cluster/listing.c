#include "tools/cluster/listing.h"

#include "tools/cli/output.h"
#include "tools/cluster/picture.h"
#include "wire/base/nearest.h"

static int compare_rows(const void *a, const void *b, void *key)
{
    return strcmp(text_in(*(json_t *const *)a, key), text_in(*(json_t *const *)b, key));
}

/* Releases rows. */
static json_t *sorted(json_t *rows, const char *key)
{
    size_t count = json_array_size(rows);
    json_t **items = xcalloc(count + 1, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = json_array_get(rows, i);
    qsort_r(items, count, sizeof *items, compare_rows, (void *)key);
    json_t *result = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(result, items[i]);
    free(items);
    json_decref(rows);
    return result;
}

json_t *listing_gather(struct cli *cli, const struct listing *listing, struct ids *silent)
{
    json_t *rows = json_array();
    struct ids live = brokers_live(cli);
    IDS_EACH (id, live) {
        struct problem problem;
        struct call call = listing->call;
        call.broker_id = *id;
        const void *response = brokers_try_call(cli, call, &problem);
        size_t first = json_array_size(rows);
        if (!response || !listing->add_rows(response, rows))
            *silent = ids_with(&cli->arena, *silent, *id);
        for (size_t i = first; i < json_array_size(rows); i++)
            json_object_set_new(json_array_get(rows, i), "coordinator", json_integer(*id));
    }
    return sorted(rows, listing->noun);
}

int listing_print(struct cli *cli, const struct listing *listing, const char *columns)
{
    struct ids silent = {0};
    print_rows(cli, listing_gather(cli, listing, &silent), columns);
    if (silent.count == 0)
        return EXIT_FINE;
    complain("the %ss of %s may be missing. Try again.", listing->noun,
             brokers_text(&cli->arena, silent));
    return EXIT_UNWELL;
}

int32_t listing_coordinator(struct cli *cli, const struct listing *listing, const char *name)
{
    const char *noun = listing->noun;
    struct ids silent = {0};
    json_t *rows = listing_gather(cli, listing, &silent);
    struct nearest nearest = nearest_to(slice_from(name));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        nearest_offer(&nearest, text_in(row, noun));
        if (strcmp(text_in(row, noun), name) == 0) {
            int32_t coordinator = (int32_t)number_in(row, "coordinator");
            json_decref(rows);
            return coordinator;
        }
    }
    if (silent.count > 0)
        fail("%s '%s' may be with %s, which cannot say now. Try again.", noun, name,
             brokers_text(&cli->arena, silent));
    if (nearest.best)
        fail("there is no %s '%s'. Did you mean %s?", noun, name, nearest.best);
    fail("there is no %s '%s'. See odradek %s.", noun, name, listing->command);
}
