/* The fields of the save manager. Only for the files of save/. */
#pragma once

#include "save/bursts.h"
#include "save/former_names.h"
#include "save/last_seen.h"
#include "save/markdown/edge_index.h"
#include "save/recent_unlinks.h"
#include "save/save_manager.h"
#include "save/session_cache.h"

/* The `serial` of a file that exists only as a draft. */
#define SERIAL_UNSAVED UINT64_MAX

struct save_manager {
    struct store *store;
    struct save_manager_listener listener;
    struct draft *drafts; /* all that are open, the newest first */
    size_t draft_bytes;   /* the size of their texts together */
    /* What the last dry run found valid and complete, so that the save need not check it again. */
    uint64_t validated_hash;
    struct last_seen last_seen;
    struct bursts bursts;
    struct former_names former_names;
    struct recent_unlinks unlinks;
    struct session_cache sessions;
    struct edge_index edges;
    struct {
        pid_t process;
        struct name directory;
        struct name name;
    } refused; /* the last draft that was closed after a refusal */
};
