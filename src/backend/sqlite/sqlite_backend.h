/*
 * The backend for an owner's SQLite database, which the owner may be using. From the bottom up:
 *
 *   database.c    the connection, its transactions and its errors
 *   queries.c     SQL, made from the format's description of its tables (format/database.h)
 *   tables.c      the rows under one key
 *   key_index.c  a record for each key, with its entry unloaded
 *   commit.c      a changeset as one transaction
 *   follow.c      what other programs change
 */
#pragma once

#include "backend/backend.h"

extern const struct backend_class SQLITE_BACKEND;
