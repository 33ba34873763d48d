/* A name that an entry, its slot and its node share by reference count. It reads as any string. */
#pragma once

/* Copies any string. Null without memory. */
const char *shared_name_new(const char *string);

/* These take only what that has made, or null. */

const char *shared_name_ref(const char *name);
/* Nulls the variable. */
void shared_name_drop(const char **name);
