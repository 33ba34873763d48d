/*
 * A draft is one writer's private copy of a file.
 *
 *     draft_open, any writes, truncations and flushes, draft_close
 *
 * It follows its file through a rename. Saving merges it with what others have saved meanwhile
 * (save_base.h). If another process removes the file, saving fails with -ENOENT.
 */
#pragma once

#include "save/save_manager.h"

struct draft;

/* `fresh` has the attributes for a file that does not exist yet; null makes that -ENOENT. */
int draft_open(struct save_manager *saves, const struct caller *caller, const struct codec *codec,
               struct entry_key key, const struct attributes *fresh, bool truncates,
               struct draft **draft);
struct text draft_text(const struct draft *draft);
/* The caller is reading the draft, and so sees the version that it started as. */
void draft_note_read(struct draft *draft, const struct caller *caller);
/* This thread is about to write the start of the draft. It need not be the opener's. */
void draft_note_writer(struct draft *draft, pid_t writer);
struct attributes draft_attributes(const struct draft *draft);
/* Whether it has text that is not saved, as every refused draft has. */
bool draft_is_dirty(const struct draft *draft);
/* Whether closing it would neither save nor refuse anything. */
bool draft_is_settled(const struct draft *draft);

#define DRAFT_APPEND SIZE_MAX
/* Refuses as soon as what was written from the start can no longer become an entry. */
int draft_write(struct draft *draft, size_t offset, struct text bytes);
int draft_truncate(struct draft *draft, size_t size);
int draft_set_attributes(struct draft *draft, const struct attribute_change *change);
/* Saves, if the caller is the opener. Another process's flush neither saves nor fails. */
int draft_flush(struct draft *draft, struct caller *caller);
/* Saves, whoever asks. */
int draft_sync(struct draft *draft, struct caller *caller);
/* Saves what is unsaved, or else records the refusal, and frees the draft. */
void draft_close(struct draft *draft);
