/* Joins libFuzzer to the one target that the build names as CHOSEN. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

extern const struct target CHOSEN;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (void)target_run(&CHOSEN, slice_from(data, size));
    return 0;
}

void fuzz_fail(const char *file, int line, const char *property)
{
    (void)fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
    abort();
}
