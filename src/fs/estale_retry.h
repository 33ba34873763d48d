/*
 * Threads whose request was answered with ESTALE. The kernel makes such a thread look the name up
 * again and repeat the request, once. entry/file.h says what that is good for.
 */
#pragma once

#include "fs/node.h"

enum retry_purpose {
    RETRY_READ,
    RETRY_WRITE,
    RETRY_RENAME,
};

/*
 * Whether to answer ESTALE; if so, the retry is expected from now on. False if this request is the
 * retry, which gets no further one, or if the thread cannot be remembered.
 */
bool estale_retry_begin(const struct request *request, struct node *directory, const char *name,
                        enum retry_purpose purpose);
/* Whether this request is an expected retry. If so, it is no longer expected. */
bool estale_retry_take(const struct request *request, const struct node *directory,
                       const char *name, enum retry_purpose purpose);
/*
 * Where to keep the private node of a thread that is retrying for that purpose; null for other
 * threads. A node that is put there needs a reference, which is dropped when the retry ends.
 */
struct node **estale_retry_node(const struct request *request, const struct node *directory,
                                const char *name, enum retry_purpose purpose);
/*
 * Call when the name was not found. The retry may never come now, so it expires soon. It is not
 * ended, since the kernel may look once more, find the name, and repeat the request after all.
 */
void estale_retry_shorten(const struct request *request, const struct node *directory,
                          const char *name);
/*
 * A thread that overwrites one file after another is spared its retries: the lookup that starts its
 * next open counts as the retry's. If it then opens the file for reading, that is retried instead.
 * Call the first before each lookup, and the second for each open of an entry.
 */
void estale_retry_foresee(const struct request *request, struct node *directory, const char *name,
                          bool is_entry);
void estale_retry_note_open(const struct request *request, bool overwrites);
/* Whether any thread is expected to retry on this name. Also ends the retries that have expired. */
bool estale_retry_is_pending(struct fs *fs, const struct node *directory, const char *name);
void estale_retries_free(struct fs *fs);
