/* How each kind of generated store spells its envelope and its entries. */
#pragma once

#include "json/layout.h"

/* One entry in a hundred has these two words. No other text has. */
#define RARE_WORD "Quarantine"
#define RARE_FOREIGN_WORD "Überlänge"
enum {
    RARE_INTERVAL = 100
};

struct subject {
    size_t index;      /* decides the text */
    const char *id;    /* a UUID */
    const char *title; /* needs no escapes */
};

struct dialect {
    const char *name;
    const char *directory;
    size_t entry_size; /* about, in the store */
    const struct json_layout *layout;
    size_t depth; /* of an entry */
    const char *before, *between, *after;
    /* Adds an entry, in any layout. */
    void (*add)(struct buffer *out, const struct subject *subject);
};

extern const struct dialect DIALECT_CHOFF, DIALECT_NATIVE, DIALECT_CHATGPT, DIALECT_FORGE;
/* Native notes of a sentence each. */
extern const struct dialect DIALECT_NOTES;
/* Small native checkpoints of the session "long", with one conversation and one note beside. */
extern const struct dialect DIALECT_CHECKPOINTS;
#define BYSTANDER_ID "bystander"

/* Adds the inside of a string: `size` bytes or a little more of words in several scripts. */
void prose_add(struct buffer *out, uint64_t seed, size_t size);
