/* The tables of state.db. */
#pragma once

enum {
    SCHEMA_VERSION = 1
};

/* The statements that make an empty database of that version. */
extern const char SCHEMA[];
