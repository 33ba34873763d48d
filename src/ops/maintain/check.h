/* Checking a whole store: every problem in it, with its line and column in the file. */
#pragma once

#include "model/image.h"

struct finding {
    size_t line;
    size_t column;
    const char *directory; /* both null for a problem outside the entries; they live in the image */
    const char *name;
    char *message;
    size_t hint; /* as in struct error */
    bool is_warning;

    const char *at; /* in the image's entry or envelope */
    size_t order;
};

/* In the order of the file. Start from {0}. */
struct findings {
    struct finding *items;
    size_t count;
    size_t capacity;
    bool failed;
};

/* The image's entries must have names. */
int check_image(const struct image *image, struct findings *findings, struct error *error);
void findings_release(struct findings *findings);
