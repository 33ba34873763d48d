/*
 * Reading and replacing a store file that cannot be opened.
 *
 *     rescue_begin, [rescue_lock], rescue_read, [rescue_replace], rescue_release
 */
#pragma once

#include "model/image.h"

#include <sys/stat.h>

/* Damaged store files are kept in STORE.entryfs as this prefix, a stamp and ".json". */
#define DAMAGED_PREFIX "damaged-"

#define RESCUE_NONE ((struct rescue){.lock = -1, .fd = -1})

struct rescue {
    char *path; /* resolved */
    char *given_path;
    char *state_path;
    bool has_state;
    int lock;
    int fd; /* negative if the file is gone */
    struct stat status;
    struct buffer text;
    char *kept_path; /* where the damaged file is now, once it is replaced */
};

int rescue_begin(struct rescue *rescue, const char *path, struct error *error);
/* Takes the state lock, if there is state. ERROR_BUSY if another process has it. */
int rescue_lock(struct rescue *rescue, struct error *error);
/* Fails while another program is writing the file. That it is gone is no failure. */
int rescue_read(struct rescue *rescue, struct error *error);
/*
 * Sets the damaged text aside, then renames `image` into place. Fails with ERROR_OVERTAKEN if the
 * file has changed meanwhile.
 */
int rescue_replace(struct rescue *rescue, const struct image *image, struct error *error);
void rescue_release(struct rescue *rescue);
