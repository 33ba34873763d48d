#include "model/conflict_copy.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <string.h>

#define DIGITS_2 "[0-9][0-9]"
#define DATE_AND_TIME DIGITS_2 DIGITS_2 DIGITS_2 DIGITS_2 "-" DIGITS_2 DIGITS_2 DIGITS_2

/* Matched in any case. Each is narrow enough to leave a name like "Fronde (conflict)" alone. */
static const char *const PATTERNS[] = {
    "*.sync-conflict-" DATE_AND_TIME "*", /* Syncthing */
    "*(*conflicted copy*)*",              /* Dropbox, Nextcloud, ownCloud */
    "*(case conflict*)*",                 /* Dropbox */
    "*(selective sync conflict*)*",       /* Dropbox */
    "*(unicode encoding conflict*)*",     /* Dropbox */
    "*(whitespace conflict*)*",           /* Dropbox */
    "*(*in konflikt stehende kopie*)*",   /* Dropbox in German */
    "*(copie en conflit*)*",              /* Dropbox in French */
    "*(copia en conflicto*)*",            /* Dropbox in Spanish */
    "*(case clash from *)*",              /* Nextcloud */
    "*_conflict-*" DATE_AND_TIME "*",     /* older ownCloud and Nextcloud */
    "*(conflict*[ _]on[ _][0-9]*-*-*)*",  /* unison */
    "*(sfconflict *)*",                   /* Seafile */
    "*[[(]conflicted[])]*",               /* pCloud */
    "*[[(]conflicted [0-9]*[])]*",        /* pCloud */
    "*(# edit conflict *#)*",             /* Proton Drive */
    "*-" DIGITS_2 DIGITS_2 DIGITS_2 "-" DIGITS_2 DIGITS_2 "_*conflict*", /* Synology Drive */
    "*.conflict.*",                                                      /* Resilio Sync */
    "*.conflict[0-9]*.*", /* Resilio Sync, rclone bisync */
};

bool name_is_conflict_copy(const char *name)
{
    /* Every lookup asks this, and nearly all names end here. */
    if (!strcasestr(name, "nfli") && !strcasestr(name, "clash"))
        return false;
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++)
        if (fnmatch(PATTERNS[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}
