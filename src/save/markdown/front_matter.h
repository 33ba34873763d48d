/* The YAML between two lines of --- at the top of a page. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum field {
    FIELD_ID,
    FIELD_TITLE,
    FIELD_TYPE,
    FIELD_CREATED,
    FIELD_UPDATED,
    FIELD_TAGS,
    FIELD_COUNT,
};

/* Start from {0}. Values are plain text. */
struct front_matter {
    size_t offset;                     /* how many lines stand above its first delimiter */
    size_t lines[FIELD_COUNT];         /* in the page; 0 for a field that is not there */
    struct buffer values[FIELD_COUNT]; /* for FIELD_TAGS, all the tags in a row */
    struct text *tags;
    size_t tag_count;
    size_t tag_capacity;
};

void front_matter_release(struct front_matter *front);
/* Missing for a field that is not there. */
struct text front_matter_get(const struct front_matter *front, enum field field);
const char *field_name(enum field field);

/* Whether a line, with or without its CR, begins or ends front matter. */
bool front_matter_is_delimiter(struct text line);
/* `yaml` starts below the first delimiter. ERROR_INVALID has a line of the page. */
int front_matter_parse(struct front_matter *front, struct text yaml, struct error *error);

/* Each adds one line. */
void front_matter_add(struct buffer *out, enum field field, struct text plain);
void front_matter_add_time(struct buffer *out, enum field field, int64_t time);
/* Adds a value, such as one tag in a list. */
void front_matter_add_scalar(struct buffer *out, struct text plain);

/* Fills in a refusal about a line of a page, and yields ERROR_INVALID. */
#define page_refuse(error, at, ...)                                                                \
    (error_describe((error), ERROR_INVALID, __VA_ARGS__), page_locate((error), (at)))
/* Gives an error a line, unless that is 0. Returns its code. */
int page_locate(struct error *error, size_t line);
