#include "wire/errors.h"

const char *kafka_error_name(int code)
{
    /* The one name that carries our prefix in Kafka too. */
    if (code == KAFKA_STORAGE_ERROR)
        return "KAFKA_STORAGE_ERROR";
    switch (code) {
#define NAME_CASE(name, number) \
    case number:                \
        return #name;
        KAFKA_ERRORS(NAME_CASE)
#undef NAME_CASE
    default:
        return "UNRECOGNISED_ERROR_CODE";
    }
}
