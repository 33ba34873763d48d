/*
 * Raises inotify events in the mount for outside changes, so that editors notice them.
 *
 * Telling the kernel to drop its cache raises no event; only a system call through the mount does.
 * So a child process touches each changed file, and removes a stand-in for each deleted one. Its
 * requests change nothing. It must be a process, because a thread of ours that waited on our own
 * mount could not be killed.
 */
#pragma once

#include "fs/node.h"

void watchers_note_change(struct fs *fs, struct entry_key key);
void watchers_note_name(struct fs *fs, const struct node *directory, const char *name, bool exists);
/* Has the notifier raise the events for all that was noted. */
void watchers_tell(struct fs *fs);
/* Whether the request comes from that child process. */
bool watchers_own_request(const struct request *request);
/* What that process finds under the name of a deleted entry. */
int watchers_lookup_stand_in(struct fs *fs, struct node *directory, const char *name,
                             struct found *found);
