/*
 * Shared by the files that implement salvage.h.
 *
 * A first image is built from the fragments whose member is known. It shows what the entries of
 * each collection look like, so the other fragments can then be assigned by resemblance, and the
 * image is built again.
 */
#pragma once

#include "backend/file/load.h"
#include "ops/recover/fragments.h"

/* A member of the outermost object. An array or JSON Lines counts as one member without a key. */
struct root_member {
    struct text key;
    struct text head;
    struct text value;    /* if it is no array */
    struct text fallback; /* its value in the reference */
    struct assignment *first;
    struct assignment *last;
    size_t count;
};

/* Assigns a fragment to a member. The assignments of one member form a list. */
struct assignment {
    const struct fragment *fragment;
    struct root_member *member; /* null while the fragment is not used */
    struct assignment *next;
};

struct builder {
    struct text text;
    enum shape shape;
    struct load_options options;
    const struct image *reference;
    struct image *blank; /* a new, empty store, if there was no reference */
    struct fragments found;
    struct assignment *links; /* one for each fragment */
    struct root_member *members;
    size_t member_count;
    struct map by_key;
    struct image *image;
};

/* salvage_build.c */

/* Null if there is none. In an array or JSON Lines, any key gives the one member. */
struct root_member *builder_find_member(const struct builder *builder, struct text key);
/*
 * Whether a fragment's position alone tells its member. In an object or an array a stale tail never
 * does, so that it can add entries, as orphans, but cannot change the envelope.
 */
bool builder_knows_member(const struct builder *builder, const struct fragment *fragment);
/*
 * Lists the members: first those of the first segment, then the reference's, then those of the
 * later segments. False without memory.
 */
bool builder_gather_members(struct builder *builder);
/* Adds an array of the values that the last builder_build_image assigned to the member. */
void builder_render_array(const struct builder *builder, const struct root_member *member,
                          struct buffer *out);
/* Writes the text of a store from the members and their fragments, and loads it as `image`. */
int builder_build_image(struct builder *builder, struct error *error);

/* salvage_adopt.c */

/* Both judge by `image`, and return false without memory. */

/*
 * Raises to PROOF_MEMBER the fragments whose key belongs to the outermost object rather than to an
 * entry, and sets `*has_confirmed` if there was any such. The members must then be gathered again.
 */
bool builder_confirm_members(struct builder *builder, bool *has_confirmed);
/*
 * Assigns each orphan, a fragment of an array whose key was lost, to the collection whose entries
 * it resembles, and sets `*has_adopted` if there was any such. Passes over proof below `least`.
 */
bool builder_adopt_orphans(const struct builder *builder, enum proof least, bool *has_adopted);
