/* What every libFuzzer target shares. tools/fuzz builds and runs them. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : ((void)fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition),        \
            abort()))
