/* The schemas, parsed. wire/schemas/README.md describes the language. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

enum {
    NAME_SIZE = 96,
    MAX_FIELDS = 32,
    MAX_TYPES = 512,
    MAX_APIS = 128,
    NO_VERSION = 32767,
    NO_TAG = -1,
};

struct versions {
    int first;
    int last;
};

struct primitive {
    const char *name;
    const char *c_type;
    const char *kind;
    const char *empty; /* The initialiser of an empty value, where that is not all zeroes. */
};

struct field {
    char name[NAME_SIZE];
    const struct primitive *primitive; /* Either this */
    const struct type *type;           /* or this. */
    bool is_array;
    struct versions versions;
    struct versions nullable;
    int tag;
    char default_text[NAME_SIZE];
};

/* What an `api` or a `record` line says. */
struct heading {
    char kafka_name[NAME_SIZE];
    char name[NAME_SIZE];
    int key;
    int max_version;
    int first_flexible_version;
};

struct type {
    char name[NAME_SIZE];
    int max_version;
    int first_flexible_version;
    struct field fields[MAX_FIELDS];
    int field_count;
};

struct schema {
    struct type *types[MAX_TYPES]; /* Each comes after those that it uses. */
    int type_count;
    struct heading apis[MAX_APIS];
    int api_count;
};

/* Adds a file's messages. On a fault, names its line and exits. */
void schema_parse(struct schema *schema, const char *path);

void emit_header(const struct schema *schema, FILE *out);
void emit_source(const struct schema *schema, FILE *out);
