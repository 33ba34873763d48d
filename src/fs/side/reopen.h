/* Going over to a new STORE.entryfs/files, after the state was removed or replaced. */
#pragma once

#include "fs/node.h"

/* Call it before making a side file. It has the state written anew if need be. */
void side_reopen_if_gone(struct fs *fs);
