/*
 * Answering readdir and readdirplus.
 *
 * A reply to readdirplus is a batch of lookups too, which spares `ls -l` a request for each file.
 * But the kernel enters those names in its cache some time after the reply. If an entry changed in
 * between, the old version would come to stay. So the last record of a batch is a receipt: it has
 * attributes that the kernel must refuse, which makes it send a forget once it has entered all the
 * others. No change begins while a receipt is due, and no batch is made during a change.
 */
#pragma once

#include "fs/node.h"

void readdir_reply(struct request *request, struct handle *handle, size_t size, off_t offset,
                   bool is_plus);
/* Whether a forget is for a receipt. If so, it is done with. */
bool readdir_take_receipt(struct fs *fs, fuse_ino_t id);
/* Call before telling the kernel of a change, outside a request too. It may give up the lock. */
void readdir_await_receipts(struct fs *fs);
/* Whether a node that was made for a listing may yet enter the kernel's cache. */
bool readdir_has_nodes_out(const struct fs *fs);
