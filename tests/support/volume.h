/* Filesystems of a test's own, to fill up or to cut off. They need root. */
#pragma once

#include "support/items.h"

#define VOLUME_STORE "disk/" PAIRS_STORE

/* The mount fixture, with a teardown that also ends the writers and unmounts the volumes. */
#define volume_test(function)                                                                      \
    cmocka_unit_test_setup_teardown(function, scratch_setup, volume_teardown)
int volume_teardown(void **state);

/* Makes an image of an empty ext4 filesystem, of 48 MiB. */
void volume_format(const char *image);
/* Runs mount(8), making a missing target. Skips the test if the first mount is refused. */
void volume_mount(const char *arguments, const char *target);
void volume_unmount(const char *target);
/* Mounts VOLUME_STORE on mnt, with a daemon that the teardown ends before it takes the volumes. */
struct mount *volume_serve(void);
