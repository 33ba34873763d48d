/* Entries, names and whole stores with a secret replaced. */
#pragma once

#include "model/image.h"
#include "json/secret.h"

/* Adds the entry without the secret, and with the fields that follow from its text refreshed. */
void redact_entry(struct secret *secret, const struct entry_type *type, struct text entry,
                  struct buffer *out);
/* Whether the secret is where redact_entry cannot reach it. Takes any text, and a null type. */
bool redact_cannot_reach(struct secret *secret, const struct entry_type *type, struct text text);
/* The name that an entry gets once its id is redacted. */
struct name redact_name(struct secret *secret, const char *name);

/*
 * Sets `*redacted` unless the secret is nowhere in the image. An entry whose id has changed has no
 * name. Fails with -EINVAL if the secret is part of the store's structure.
 */
int redact_image(struct secret *secret, const struct image *image, struct image **redacted,
                 struct error *error);
