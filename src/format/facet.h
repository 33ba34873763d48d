/* The values that an entry is filed under, such as its tags, in any format. */
#pragma once

#include "format/entry_type.h"

enum facet {
    FACET_TAG,
    FACET_SESSION,
    FACET_MONTH, /* 2026-12, in UTC */
    FACET_PROJECT,
    /* These may also be marked anywhere in an entry's text. */
    FACET_CONTEXT,
    FACET_STATE,
    FACET_ANCHOR,
    FACET_TYPE,
    FACET_INSIGHT,
    FACET_LEVEL,
    FACET_PATTERN,
    FACET_SOURCE,
};

/* `plain` is decoded, and lasts only for the call. */
typedef void facet_visitor(void *context, struct text plain);

/* A value may come more than once. Fails only with -ENOMEM. */
int facet_visit(enum facet facet, const struct entry_type *type, struct text entry,
                facet_visitor *visit, void *context);
/* Also visits the other names that a value goes by: of a project, its path's last component. */
int facet_visit_names(enum facet facet, const struct entry_type *type, struct text entry,
                      facet_visitor *visit, void *context);

/* What an owner has counted in an entry's text: JSON values, or missing. */
struct recorded_counts {
    struct text tokens;
    struct text anchors;
};

struct recorded_counts facet_recorded_counts(struct text entry);
