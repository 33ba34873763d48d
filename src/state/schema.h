/* The tables of state.db. */
#pragma once

enum {
    SCHEMA_VERSION = 2
};

/* The statements that make an empty database of version 1. */
extern const char SCHEMA_1[];
/* From there to version 2. It only adds tables, so that version 1 can be read as it is. */
extern const char SCHEMA_UPGRADE[];
/* For a read-only database of version 1: the same tables, empty and in memory. */
extern const char SCHEMA_STAND_INS[];
