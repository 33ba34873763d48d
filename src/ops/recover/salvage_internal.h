/* Shared by the files behind salvage.h. Gather the members, build the image, adopt, build again. */
#pragma once

#include "backend/file/load.h"
#include "base/map.h"
#include "ops/recover/fragments.h"

/* A member of the outermost object. In the other shapes there is one, without a key. */
struct root_member {
    struct text key;
    struct text head;
    struct text value;    /* if it is no array */
    struct text fallback; /* the model's value */
    struct assignment *first;
    struct assignment *last;
    size_t count;
};

/* Puts a run into a member. */
struct assignment {
    const struct fragment *fragment;
    struct root_member *member; /* null while the run is not used */
    struct assignment *next;
};

struct builder {
    struct text text;
    enum shape shape;
    struct load_options options;
    const struct image *reference;
    struct image *blank; /* stands in for a missing model */
    struct fragments found;
    struct assignment *links; /* one for each run */
    struct root_member *members;
    size_t member_count;
    struct map by_key;
    struct image *image;
};

/* salvage_build.c */

/* Null if there is none. In an array or JSON Lines, any key gives the one member. */
struct root_member *builder_find_member(const struct builder *builder, struct text key);
/* A stale tail can add to a collection, but never to the envelope. */
bool builder_knows_member(const struct builder *builder, const struct fragment *fragment);
/* In the order of the front, the model and the rest of the text. False without memory. */
bool builder_gather_members(struct builder *builder);
/* Adds the values of the runs that builder_build_image last linked to the member. */
void builder_render_array(const struct builder *builder, const struct root_member *member,
                          struct buffer *out);
/* Writes a store from the members and the runs that have one, and loads it as `image`. */
int builder_build_image(struct builder *builder, struct error *error);

/* salvage_adopt.c */

/*
 * Assigns each orphan, a fragment of an array whose key was lost, to the collection whose entries
 * it resembles, and sets `*has_adopted` if there was any such. Needs `image`. False without memory.
 */
bool builder_adopt_orphans(const struct builder *builder, bool *has_adopted);
