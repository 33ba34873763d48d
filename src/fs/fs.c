#include "fs/fs.h"

void fs_settle(struct fs *fs)
{
    (void)fs;
}
