/* From a side node to the real file that it stands for, and that file's attributes. */
#pragma once

#include "fs/node.h"

extern const struct node_class CLASS_SIDE_DIRECTORY, CLASS_SIDE_FILE;

/* A path to a descriptor's file, for system calls that do not take an O_PATH descriptor. */
struct fd_path {
    char string[32];
};

struct fd_path fd_path_of(int fd);
/* Returns the node's `fd`, opened if need be. It lasts at least until the end of the request. */
int side_path_fd(struct fs *fs, struct node *node);
void side_close_path_fd(struct fs *fs, struct node *node);
/* Its file is no longer under the mount's root. It stays usable for those who have it open. */
void side_node_disown(struct fs *fs, struct node *node);
/* Call between requests. If there are many, closes the descriptors of files that are not open. */
void side_trim_path_fds(struct fs *fs);
/* Opens the node's own file, even if its name now leads to another. Returns a descriptor. */
int side_open(struct fs *fs, struct node *node, int flags);

/* Operations for a node_class. */
int side_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout);
int side_set(struct request *request, struct node *node, const struct setattr_args *args);
void side_node_release(struct fs *fs, struct node *node);
