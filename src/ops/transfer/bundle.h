/*
 * A bundle is a zip or a directory, and may hold zips. This chooses the files in it to import, and
 * their order. It takes the first of these that the bundle has, and lists the rest as passed over:
 *
 * 1. an owner's export: the files with a format's `export_stem`, here and in zips named like them
 * 2. such an export in any other zip
 * 3. the JSON files that lie in the bundle itself
 * 4. the JSON files in its zips
 *
 * Its images and other files go along: see attachments.h.
 */
#pragma once

#include "ops/transfer/source.h"

/* A zip is damaged, locked, or packed in a way that libzip does not know. */
#define ERROR_ZIP_UNREADABLE (-EILSEQ)

enum member_type {
    MEMBER_EXPORT, /* conversations.json, conversations-000.json */
    MEMBER_EXPORT_ZIP,
    MEMBER_JSON,
    MEMBER_ZIP,
    MEMBER_DIRECTORY, /* one that lies too deep to be listed */
    MEMBER_OTHER,
};

struct member {
    char *path; /* inside the zip or directory, with slashes */
    uint64_t size;
    uint64_t index; /* in the zip */
    enum member_type type;
    bool is_taken;
};

enum bundle_goal {
    GOAL_BEST,   /* for what the user named: an export or else any JSON. Finding none fails. */
    GOAL_EXPORT, /* steps 1 and 2 */
    GOAL_JSON,   /* steps 3 and 4 */
};

/* Set the first five, and start the rest from zero. */
struct bundle {
    struct import_sources *sources;
    const char *name;
    /* Reads a JSON file, or searches a zip for `goal`. `name` is the member's, for errors. */
    int (*read)(const struct bundle *bundle, const struct member *member, const char *name,
                enum bundle_goal goal, struct error *error);
    void *context;
    /* Adds the bytes of a member, and fails if it has more than its size says. */
    int (*read_bytes)(const struct bundle *bundle, const struct member *member, struct buffer *out);

    struct member *members;
    size_t count;
    size_t capacity;
    bool is_zip; /* its zips have to be unpacked, and count towards the limit on that */
};

void bundle_release(struct bundle *bundle);
/* Leaves out hidden files. A `path` that ends in a slash is a directory. False without memory. */
bool bundle_offer(struct bundle *bundle, const char *path, uint64_t size, uint64_t index);
/* Adds the chosen files to the sources, by name. */
int bundle_read(struct bundle *bundle, enum bundle_goal goal, struct error *error);

bool member_is_zip(const struct member *member);
/* For errors. To free; null without memory. */
char *member_name(const struct bundle *bundle, const struct member *member);
