/*
 * Preparing a merge of chats whose messages form a tree (struct message_tree).
 *
 * A reply changes the message that it follows, by adding a link. If the other side has deleted that
 * message, a plain merge would see a conflict and cut the reply off from the tree. So a deleted
 * message is first taken out of all three versions, and its replies are linked to its parent.
 */
#pragma once

#include "format/entry_type.h"
#include "json/merge.h"

/*
 * Changes the three documents: base, ours and theirs. A message that one side deleted and the other
 * edited is taken out only if the deleting side is `winner`. Returns how many such conflicts that
 * settled. Without memory, a document has failed.
 */
size_t merge_tree_prune(const struct message_tree *tree, struct buffer documents[3],
                        enum json_merge_strategy winner);
