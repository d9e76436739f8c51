#include "wire/base/blob.h"

void blob_unref(struct blob *blob)
{
    if (blob && --blob->references == 0)
        free(blob);
}
