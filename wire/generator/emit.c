#include <ctype.h>
#include <string.h>

#include "wire/generator/schema.h"

/* The caller checks the stream once, at the end. */
#define PRINT(...) (void)fprintf(out, __VA_ARGS__)

static const char banner[] = "/* Generated from wire/schemas. Do not edit. */";

static void emit_struct(const struct type *type, FILE *out)
{
    PRINT("\nstruct %s {\n", type->name);
    for (const struct field *f = type->fields; f < type->fields + type->field_count; f++) {
        PRINT("    %s%s %s%s;\n", f->type ? "struct " : "",
              f->type ? f->type->name : f->primitive->c_type, f->is_array ? "*" : "", f->name);
        if (f->is_array)
            PRINT("    int32_t %s_count;\n", f->name);
    }
    PRINT("};\n"
          "extern const struct wire_type %1$s_type;\n"
          "extern const struct %1$s %1$s_defaults;\n"
          "static inline void %1$s_init(struct %1$s *value)\n"
          "{\n"
          "    *value = %1$s_defaults;\n"
          "}\n",
          type->name);
}

void emit_header(const struct schema *schema, FILE *out)
{
    PRINT("%s\n#pragma once\n#include \"wire/codec.h\"\n#include \"wire/errors.h\"\n", banner);
    PRINT("\nenum api_key {\n");
    for (const struct heading *api = schema->apis; api < schema->apis + schema->api_count; api++) {
        PRINT("    API_");
        for (const char *c = api->name; *c; c++)
            PRINT("%c", toupper((unsigned char)*c));
        PRINT(" = %d,\n", api->key);
    }
    PRINT("};\n");
    for (int i = 0; i < schema->type_count; i++)
        emit_struct(schema->types[i], out);
}

/* Designated initialisers for what is not zero. path leads to type from the outermost struct. */
static void emit_defaults(const struct type *type, const char *path, FILE *out)
{
    for (const struct field *f = type->fields; f < type->fields + type->field_count; f++) {
        if (strcmp(f->default_text, "null") == 0) {
            if (f->is_array)
                PRINT("    %s.%s_count = -1,\n", path, f->name);
        } else if (*f->default_text) {
            PRINT("    %s.%s = %s,\n", path, f->name, f->default_text);
        } else if (f->is_array) {
            PRINT("    %s.%s_count = 0,\n", path, f->name);
        } else if (f->type) {
            char inner[4 * NAME_SIZE];
            if (snprintf(inner, sizeof inner, "%s.%s", path, f->name) >= (int)sizeof inner)
                PRINT("#error \"%s is nested too deeply\"\n", f->name);
            emit_defaults(f->type, inner, out);
        } else if (f->primitive->empty) {
            PRINT("    %s.%s = %s,\n", path, f->name, f->primitive->empty);
        }
    }
}

/* Returns how many it wrote. */
static int emit_fields(const struct type *type, bool tagged, FILE *out)
{
    int count = 0;
    for (const struct field *f = type->fields; f < type->fields + type->field_count; f++) {
        if ((f->tag != NO_TAG) != tagged)
            continue;
        count++;
        PRINT("    {offsetof(struct %s, %s), %s, %d, {%d, %d}, {%d, %d}, %d, ", type->name, f->name,
              f->type ? "WIRE_STRUCT" : f->primitive->kind, f->is_array, f->versions.first,
              f->versions.last, f->nullable.first, f->nullable.last, tagged ? f->tag : 0);
        if (f->type)
            PRINT("&%s_type, \"%s\"},\n", f->type->name, f->name);
        else
            PRINT("NULL, \"%s\"},\n", f->name);
    }
    return count;
}

static void emit_descriptor(const struct type *type, FILE *out)
{
    PRINT("\nconst struct %1$s %1$s_defaults = {\n", type->name);
    emit_defaults(type, "", out);
    PRINT("};\nstatic const struct wire_field %s_fields[] = {\n", type->name);
    int positional_count = emit_fields(type, false, out);
    emit_fields(type, true, out);
    PRINT(
        "};\nconst struct wire_type %1$s_type = {\n"
        "    \"%1$s\", &%1$s_defaults, sizeof(struct %1$s), %1$s_fields, %2$d, %3$d, %4$d, %5$d,\n"
        "};\n",
        type->name, positional_count, type->field_count, type->max_version,
        type->first_flexible_version);
}

void emit_source(const struct schema *schema, FILE *out)
{
    PRINT("%s\n#include \"wire/messages.h\"\n\n#include \"wire/descriptor.h\"\n", banner);
    for (int i = 0; i < schema->type_count; i++)
        emit_descriptor(schema->types[i], out);

    PRINT("\nstatic const struct wire_api apis[] = {\n");
    for (const struct heading *api = schema->apis; api < schema->apis + schema->api_count; api++)
        PRINT("    [%d] = {\"%s\", %d, %d, %d, &%s_request_type, &%s_response_type},\n", api->key,
              api->kafka_name, api->key, api->max_version, api->first_flexible_version, api->name,
              api->name);
    PRINT("};\n\n"
          "const struct wire_api *wire_api_find(int16_t key)\n"
          "{\n"
          "    return key >= 0 && (size_t)key < COUNT_OF(apis) && apis[key].name ? &apis[key] : "
          "NULL;\n"
          "}\n");
}
