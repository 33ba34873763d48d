/*
 * Which page name stands for which entry, in one collection.
 *
 * Each entry is listed under one name (save/markdown/page_name.h). Since a save can change that
 * name, others work too, though they are not listed:
 *
 * 1. The name that a page was written or moved to, such as "Shopping.md", lasts for a minute after
 *    each save, and for as long as the program that gave it runs.
 * 2. The name that a page had before a save lasts for as long as the program that saved it runs.
 * 3. A removed page keeps its name for a minute, for the program that removed it to write it anew.
 * 4. A name with the entry's hash always works.
 *
 * Shells do not count as running programs here, since they keep no file open as an editor does.
 */
#pragma once

#include "fs/views/view.h"

struct name_table;

enum page_event {
    PAGE_CHANGED,
    PAGE_APPEARED,
    PAGE_VANISHED,
};

/* A `saver` is the process that saved a page, or one of these. */
#define SAVER_NONE 0     /* the change came another way */
#define SAVER_BRIEF (-1) /* a shell, or a process that is not known */

struct name_table_listener {
    /* `is_other` says that it is not the page of the entry that the call was about. */
    void (*changed)(void *context, const char *name, enum page_event event, bool is_other);
    void *context;
};

/* Reads the title of every entry. Null on failure. */
struct name_table *name_table_new(struct store *store, const char *directory);
void name_table_listen(struct name_table *table, struct name_table_listener listener);
void name_table_free(struct name_table *table);

/* The name of the entry's JSON file, or null. It is valid until name_table_tidy. */
const char *name_table_find(const struct name_table *table, const char *name);
bool name_table_is_listed(const struct name_table *table, const char *name);
/* Fails if an update has failed, and fails again now. */
int name_table_list(struct name_table *table, struct listing *listing);

/* The entry may have changed, come or gone. */
void name_table_update(struct name_table *table, const char *file_name, pid_t saver);
/* The entry takes the place of another file, which has been renamed to it. */
void name_table_move(struct name_table *table, const char *from, const char *to, pid_t saver);
/* The entry's page has been written under this name. */
void name_table_add_name(struct name_table *table, const char *name, const char *file_name,
                         pid_t saver);
/* A page has been moved away from this name. */
void name_table_drop_name(struct name_table *table, const char *name);
/* A page has been moved to this name, so its other unlisted names are free for new pages. */
void name_table_drop_other_names(struct name_table *table, const char *name);
/* The entry's page has been removed. */
void name_table_note_removal(struct name_table *table, const char *file_name, pid_t remover);
/* A file is about to be made under this name. If another process removed a page there, frees it. */
void name_table_claim(struct name_table *table, const char *name, pid_t maker);
/* Call between requests. */
void name_table_tidy(struct name_table *table);
