/* Immutable bytes that threads share by reference count. Null is accepted everywhere. */
#pragma once

#include "base/text.h"

struct blob;

/* Copies `text`. Null without memory. */
struct blob *blob_new(struct text text);
struct blob *blob_ref(struct blob *blob);
/* Drops a reference and nulls the variable. */
void blob_drop(struct blob **blob);
/* TEXT_NONE for a null blob. */
struct text blob_text(const struct blob *blob);
