/*
 * Telling whether a lock file that another program made is in use. Programs lock in many ways, so
 * a file counts as stale only on evidence that its maker is gone.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/*
 * Takes both of the kernel's locks on the file, flock and fcntl. False, and takes neither, if
 * someone else has one. True on a filesystem that has none.
 */
bool kernel_lock_take(int fd);
void kernel_lock_release(int fd);

/*
 * Whether the file's content and age show that it was left behind. Sets `*holder` to the process
 * that it names, or to 0.
 */
bool lock_file_is_stale(int fd, const struct stat *status, long *holder);
