/* Turns wire/schemas into C structs and descriptor tables. */
#include <stdlib.h>

#include "wire/generator/schema.h"

static bool write_file(const char *path, void (*emit)(const struct schema *, FILE *),
                       const struct schema *schema)
{
    FILE *out = fopen(path, "w");
    if (!out) {
        perror(path);
        return false;
    }
    emit(schema, out);
    bool failed = ferror(out);
    if (fclose(out) || failed) {
        perror(path);
        return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        (void)fputs("usage: wire-generator OUT.h OUT.c SCHEMA...\n", stderr);
        return EXIT_FAILURE;
    }
    static struct schema schema;
    for (int i = 3; i < argc; i++)
        schema_parse(&schema, argv[i]);
    bool written =
        write_file(argv[1], emit_header, &schema) && write_file(argv[2], emit_source, &schema);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
