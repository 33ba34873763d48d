/* The catalog: what the backend knows of each file that is an entry, and the image made of that. */
#pragma once

#include "backend/backend.h"
#include "backend/directory/stand_in.h"

#include <limits.h>

/* Where a file lies. Any other number is that of a generation of the archive; see keep.h. */
enum {
    PLACE_STORE = 0,
    PLACE_KEPT = INT_MAX, /* the owner has deleted it, and it is yet to be archived */
};

/* One file. */
struct member {
    char *key; /* "PLACE/PATH" */
    const char *path;
    unsigned place;
    struct file_kind kind;

    struct source *source; /* null until it has been read */
    struct profile profile;
    struct buffer id;      /* the summary's, with a suffix if another member has that */
    struct entry *entry;   /* null until catalog_image has made it anew */
    enum update_kind news; /* what has happened since the host last heard of it */
    uint64_t own_size;     /* if `is_ours`: of the file as that commit left it */
    bool is_own_work;      /* of the news, as in struct entry_update */

    bool needs_reading;
    bool is_kept;   /* kept/ has a link to the inode that was read */
    bool is_ours;   /* a commit has written what is to be read */
    bool is_found;  /* by the survey that is under way */
    bool is_struck; /* catalog_sweep is to free it */
};

/* Start from {0}, and set the format. */
struct catalog {
    const struct format *format;
    struct member **members;
    size_t count;
    size_t capacity;
    struct map by_key;
    struct map titles; /* from the format's `titles_file`, by id */
    bool has_news;     /* the host has yet to hear of something */
    bool is_unsaved;   /* the index file lacks something */
};

void catalog_release(struct catalog *catalog);
/* Null if there is none. */
struct member *catalog_find(const struct catalog *catalog, unsigned place, const char *path);
struct member *catalog_find_named(const struct catalog *catalog, struct entry_key key);
/* Adds a member that has not been read. Null without memory. */
struct member *catalog_add(struct catalog *catalog, unsigned place, const char *path);
/* False without memory. */
bool catalog_move(struct catalog *catalog, struct member *member, unsigned place, const char *path);
/* Removes in two steps, so that indexes hold meanwhile: strike any number, then sweep once. */
void catalog_strike(struct catalog *catalog, struct member *member);
void catalog_sweep(struct catalog *catalog);
/* Its entry is to be made anew. */
void catalog_note_change(struct catalog *catalog, struct member *member, enum update_kind kind);
/* Takes the titles from the text of the format's `titles_file`. False without memory. */
bool catalog_set_titles(struct catalog *catalog, struct text file);

/* The title that its entry shows. */
struct text catalog_title(const struct catalog *catalog, const struct member *member);
/* The collection that shows it. */
const char *member_directory(const struct member *member);
/* The id that a file has by its summary, or else by its path. */
struct text summary_id_or_path(const struct summary *summary, const char *path);
/* Whether `id` is `natural`, or that with a suffix. */
bool id_stems_from(struct text id, struct text natural);

/* An image of the members that have been read, whose entries it makes. Null without memory. */
struct image *catalog_image(struct catalog *catalog);
