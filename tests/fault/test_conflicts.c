/*
 * Every outcome of two writers meeting on one entry, as seen through the store's API.
 *
 * A row is a store, a script, and what must hold afterwards. Stores are written as pairs
 * (support/pairs.h). In the MCP memory server's format, "a=x,y" is the entity a with the
 * observations x and y, and a final + gives it a key that the server drops whenever it writes.
 *
 * The steps of a script, which are separated by "; ":
 *
 *   save PAIR         the user saves; it stays queued
 *   from PAIR         the saves that follow are known to be edits of this version
 *   delete ID         the user deletes
 *   unlink ID         the same, but deferred, in case a replacement follows
 *   read ID           the user opens the file
 *   rename ID PAIR    the user renames the version that was last read
 *   commit            one commit
 *   sync              as many commits as it takes
 *   owner PAIRS       the owner replaces the store file
 *   slip PAIRS        it will do so between the next commit's last look and its rename
 *   notice            entryfs takes in what the owner wrote
 *   soon, later       1.9 s or 2.1 s pass; for 2 s the owner is taken to race with a commit
 *   close, open       entryfs stops without committing, and starts
 *   open-read-only
 *   crash             entryfs dies in a commit, right after the rename
 */
#include "base/clock.h"
#include "fault/crash.h"
#include "fault/seam.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/sync.h"
#include "support/fake_clock.h"
#include "support/pairs.h"

#include <cjson/cJSON.h>
#include <stdio.h>

#define SOON (1900 * MILLISECOND)
#define LATER (2100 * MILLISECOND)

struct row {
    const char *name;
    const char *start;
    const char *script;
    const char *reads; /* the files, once the script has run and outside changes are noticed */
    const char *file;  /* the store file after a sync; null if it is the same as `reads` */
    /* After that sync, oldest first. Null for none. */
    const char *history, *trash, *conflicts;
    bool is_mcp;
    /* Those are the outcomes under -o nomerge. Where merging gives another, it is here. */
    struct {
        const char *reads, *history, *trash, *conflicts, *file;
    } merged;
};

/* clang-format off */
static const struct row ROWS[] = {
    /* The user acts after entryfs has noticed the owner's change. */
    {"save over an unseen edit", "a=1 b=1", "owner a=9 b=1; notice; save a=2",
     "a=2 b=1", .history = "a=1 a=9", .conflicts = "a=9"},
    {"save over a seen edit", "a=1 b=1", "owner a=9 b=1; notice; read a; save a=2",
     "a=2 b=1", .history = "a=1 a=9"},
    {"save over an edit that followed the read", "a=1 b=1",
     "read a; owner a=9 b=1; notice; save a=2",
     "a=2 b=1", .history = "a=1 a=9", .conflicts = "a=9"},
    {"save equal to an unseen edit", "a=1 b=1", "owner a=9 b=1; notice; save a=9",
     "a=9 b=1", .history = "a=1"},
    {"save twice over an unseen edit", "a=1 b=1", "owner a=9 b=1; notice; save a=2; save a=3",
     "a=3 b=1", .history = "a=1 a=9 a=2", .conflicts = "a=9"},
    {"save over an unseen add", "b=1", "owner b=1 a=9; notice; save a=2",
     "b=1 a=2", .history = "a=9", .conflicts = "a=9"},
    {"save over a seen add", "b=1", "owner b=1 a=9; notice; read a; save a=2",
     "b=1 a=2", .history = "a=9"},
    {"save over an outside delete", "a=1 b=1", "owner b=1; notice; save a=2",
     "a=2 b=1", .history = "a=1"},
    {"delete over an unseen edit", "a=1 b=1", "owner a=9 b=1; notice; delete a",
     "b=1", .history = "a=1", .trash = "a=9"},
    {"delete over a seen edit", "a=1 b=1", "owner a=9 b=1; notice; read a; delete a",
     "b=1", .history = "a=1", .trash = "a=9"},
    {"delete and save over an unseen edit", "a=1 b=1", "owner a=9 b=1; notice; delete a; save a=2",
     "a=2 b=1", .history = "a=1 a=9"},
    {"unlink and save over an unseen edit", "a=1 b=1", "owner a=9 b=1; notice; unlink a; save a=2",
     "a=2 b=1", .history = "a=1 a=9", .conflicts = "a=9"},
    {"unlink and save over a seen edit", "a=1 b=1",
     "owner a=9 b=1; notice; read a; unlink a; save a=2",
     "a=2 b=1", .history = "a=1 a=9"},

    /* Renames. */
    {"rename alone", "a=1 b=1", "read a; rename a c=1",
     "c=1 b=1", .history = "a=1"},
    {"rename overtaken by an edit", "a=1 b=1", "read a; owner a=9 b=1; notice; rename a c=1",
     "c=1 b=1", .history = "a=1", .trash = "a=9", .conflicts = "a=9"},
    {"rename overtaken by a delete", "a=1 b=1", "read a; owner b=1; notice; rename a c=1",
     "c=1 b=1", .trash = "a=1"},
    {"rename onto an unseen edit", "a=1 b=1", "read a; owner a=1 b=9; notice; rename a b=2",
     "b=2", .history = "b=1 b=9 a=1", .conflicts = "b=9"},
    {"queued rename, outside edit", "a=1 b=1", "read a; rename a c=1; owner a=9 b=1",
     "c=1 b=1", .history = "a=1 a=9", .conflicts = "a=9"},

    /* The owner writes while a change is queued. */
    {"nothing queued, outside edit, delete and add", "a=1 b=1", "owner a=9 c=9",
     "a=9 c=9", .history = "a=1", .trash = "b=1"},
    {"nothing queued, outside delete and return", "a=1 b=1", "owner b=1; notice; owner a=9 b=1",
     "a=9 b=1", .history = "a=1"},
    {"queued edit, outside edit of another", "a=1 b=1", "save a=2; owner a=1 b=9",
     "a=2 b=9", .history = "a=1 b=1"},
    {"queued edit, outside edit", "a=1 b=1", "save a=2; owner a=9 b=1",
     "a=2 b=1", .history = "a=1 a=9", .conflicts = "a=9"},
    {"queued edit, two outside edits", "a=1 b=1", "save a=2; owner a=8 b=1; notice; owner a=9 b=1",
     "a=2 b=1", .history = "a=1 a=8 a=9", .conflicts = "a=8 a=9"},
    {"queued edit, equal outside edit", "a=1 b=1", "save a=2; owner a=2 b=1",
     "a=2 b=1", .history = "a=1"},
    {"queued edit, outside delete", "a=1 b=1", "save a=2; owner b=1",
     "a=2 b=1", .history = "a=1 a=1", .conflicts = "a=1"},
    {"queued edit and its undoing, outside edit", "a=1 b=1", "save a=2; save a=1; owner a=9 b=1",
     "a=9 b=1", .history = "a=1 a=2 a=1"},
    {"queued delete, outside edit of another", "a=1 b=1", "delete a; owner a=1 b=9",
     "b=9", .history = "b=1", .trash = "a=1"},
    {"queued delete, outside edit", "a=1 b=1", "delete a; owner a=9 b=1",
     "b=1", .history = "a=9", .trash = "a=1", .conflicts = "a=9"},
    {"deferred delete, outside edit", "a=1 b=1", "unlink a; owner a=9 b=1",
     "b=1", .history = "a=1", .trash = "a=9", .conflicts = "a=9"},
    {"queued delete, outside delete", "a=1 b=1", "delete a; owner b=1",
     "b=1", .trash = "a=1"},
    {"queued add, outside add of another", "b=1", "save a=2; owner b=1 c=9",
     "b=1 a=2 c=9", .history = ""},
    {"queued add, outside add", "b=1", "save a=2; owner b=1 a=9",
     "b=1 a=2", .history = "a=9", .conflicts = "a=9"},
    {"queued add, equal outside add", "b=1", "save a=2; owner b=1 a=2",
     "b=1 a=2", .history = ""},

    /* The owner writes back what a commit replaced. Nothing tells here whether it had read that. */
    {"edit written back at once, with a change", "a=1 b=1", "save a=2; sync; owner a=1 b=9",
     "a=2 b=9", .history = "a=1 b=1"},
    {"edit written back at once, alone", "a=1 b=1", "save a=2; sync; owner a=1 b=1",
     "a=1 b=1", .history = "a=1 a=2",
     .merged = {"a=1 b=1", "a=1 a=2", .conflicts = "a=2"}},
    {"edit written back soon, with a change", "a=1 b=1", "save a=2; sync; soon; owner a=1 b=9",
     "a=2 b=9", .history = "a=1 b=1"},
    {"edit written back later, with a change", "a=1 b=1", "save a=2; sync; later; owner a=1 b=9",
     "a=1 b=9", .history = "a=1 a=2 b=1",
     .merged = {"a=1 b=9", "a=1 a=2 b=1", .conflicts = "a=2"}},
    {"edit written back later, alone", "a=1 b=1", "save a=2; sync; later; owner a=1 b=1",
     "a=1 b=1", .history = "a=1 a=2",
     .merged = {"a=1 b=1", "a=1 a=2", .conflicts = "a=2"}},
    {"edit written back at once but noticed later", "a=1 b=1",
     "save a=2; sync; owner a=1 b=9; later",
     "a=2 b=9", .history = "a=1 b=1"},
    {"two commits written back at once", "a=1 b=1", "save a=2; sync; save a=3; sync; owner a=1 b=9",
     "a=3 b=9", .history = "a=1 a=2 b=1"},
    {"committed edit edited at once", "a=1 b=1", "save a=2; sync; owner a=9 b=9",
     "a=9 b=9", .history = "a=1 a=2 b=1"},
    {"add written back at once, with a change", "b=1", "save a=2; sync; owner b=9",
     "b=9 a=2", .history = "b=1"},
    {"add written back at once, alone", "b=1", "save a=2; sync; owner b=1",
     "b=1", .trash = "a=2",
     .merged = {"b=1", .trash = "a=2", .conflicts = "a=2"}},
    {"add written back later, with a change", "b=1", "save a=2; sync; later; owner b=9",
     "b=9", .history = "b=1", .trash = "a=2",
     .merged = {"b=9", "b=1", "a=2", "a=2"}},
    {"delete written back at once, with a change", "a=1 b=1", "delete a; sync; owner a=1 b=9",
     "b=9", .history = "b=1", .trash = "a=1"},
    {"delete written back at once, alone", "a=1 b=1", "delete a; sync; owner a=1 b=1",
     "a=1 b=1", .history = "",
     .merged = {"a=1 b=1", "a=1", .conflicts = "a=1"}},
    {"delete written back later, with a change", "a=1 b=1", "delete a; sync; later; owner a=1 b=9",
     "a=1 b=9", .history = "b=1",
     .merged = {"a=1 b=9", "a=1 b=1", .conflicts = "a=1"}},
    {"written back at once under a queued edit", "a=1 b=1",
     "save a=2; sync; save a=3; owner a=1 b=1",
     "a=3 b=1", .history = "a=1 a=2"},
    {"written back later under a queued edit", "a=1 b=1",
     "save a=2; sync; later; save a=3; owner a=1 b=1",
     "a=3 b=1", .history = "a=1 a=2 a=1", .conflicts = "a=1"},

    /* An owner that rebuilds every entry when it writes. */
    {"rebuilt, nothing queued", "a=x+ b=x", "owner a=x b=y",
     "a=x b=y", .history = "a=x+ b=x", .is_mcp = true},
    {"rebuilt under a queued edit", "a=x+ b=x", "save a=y; owner a=x b=y",
     "a=y b=y", .history = "a=x+ b=x", .is_mcp = true},
    {"rebuilt under a queued delete", "a=x+ b=x", "delete a; owner a=x b=y",
     "b=y", .history = "b=x", .trash = "a=x+", .is_mcp = true},
    {"rebuilt and edited under a queued edit", "a=x+ b=x", "save a=y; owner a=z b=x",
     "a=y b=x", .history = "a=x+ a=z", .conflicts = "a=z", .is_mcp = true,
     .merged = {"a=y,z b=x", "a=x+ a=y"}},
    {"save over an unseen rebuild", "a=x+ b=x", "owner a=x b=x; notice; save a=y",
     "a=y b=x", .history = "a=x+ a=x", .is_mcp = true},
    {"save over an unseen edit that was then rebuilt", "a=x b=x",
     "owner a=z+ b=x; notice; owner a=z b=x; notice; save a=y",
     "a=y b=x", .history = "a=x a=z+ a=z", .conflicts = "a=z", .is_mcp = true},

    /* Replay. */
    {"replay, store unchanged", "a=1 b=1", "save a=2; delete b; save c=2; close; open",
     "a=2 c=2", .history = "a=1", .trash = "b=1"},
    {"replay, another entry changed", "a=1 b=1", "save a=2; close; owner a=1 b=9; open",
     "a=2 b=9", .history = "a=1"},
    {"replay of an edit, entry edited", "a=1 b=1", "save a=2; close; owner a=9 b=1; open",
     "a=9 b=1", .history = "a=1 a=2", .conflicts = "a=2",
     .merged = {"a=2 b=1", "a=1 a=9", .conflicts = "a=9"}},
    {"replay of an edit, entry deleted", "a=1 b=1", "save a=2; close; owner b=1; open",
     "b=1", .history = "a=1", .trash = "a=2", .conflicts = "a=2"},
    {"replay of an edit that the store holds", "a=1 b=1", "save a=2; close; owner a=2 b=1; open",
     "a=2 b=1", .history = "a=1"},
    {"replay of two edits, the store holds the first", "a=1 b=1",
     "save a=2; save a=3; close; owner a=2 b=1; open",
     "a=3 b=1", .history = "a=1 a=2"},
    {"replay of a delete, entry edited", "a=1 b=1", "delete a; close; owner a=9 b=1; open",
     "a=9 b=1", .history = "a=1", .conflicts = "a=1"},
    {"replay of a delete that the store holds", "a=1 b=1", "delete a; close; owner b=1; open",
     "b=1", .trash = "a=1"},
    {"replay of an add, entry added", "b=1", "save a=2; close; owner b=1 a=9; open",
     "b=1 a=9", .history = "a=2", .conflicts = "a=2"},
    {"replay of an add that the store holds", "b=1", "save a=2; close; owner b=1 a=2; open",
     "b=1 a=2", .history = ""},
    {"replay of an edit, entry rebuilt", "a=x+ b=x", "save a=y; close; owner a=x b=x; open",
     "a=x b=x", .history = "a=x+ a=y", .conflicts = "a=y", .is_mcp = true,
     .merged = {"a=y b=x", "a=x+"}},
    {"committed, then changed while closed", "a=1 b=1",
     "save a=2; save c=2; sync; close; owner a=9 b=9; open",
     "a=9 b=9", .history = "a=1 a=2", .trash = "c=2",
     .merged = {"a=9 b=9", "a=1 a=2", "c=2", "c=2"}},
    {"crash after the rename", "a=1 b=1", "save a=2; crash; open",
     "a=2 b=1", .history = "a=1"},
    {"crash after the rename, then written back", "a=1 b=1", "save a=2; crash; owner a=1 b=9; open",
     "a=1 b=9", .history = "a=1 a=2", .conflicts = "a=2"},

    /* Read-only: it shows the queue, follows the file once that changes, and keeps nothing. */
    {"read-only, store unchanged", "a=1 b=1", "save a=2; delete b; close; open-read-only",
     "a=2", "a=1 b=1", .history = "a=1", .trash = "b=1"},
    {"read-only, entry edited before", "a=1 b=1", "save a=2; close; owner a=9 b=1; open-read-only",
     "a=9 b=1", .history = "a=1",
     .merged = {"a=2 b=1", "a=1", .file = "a=9 b=1"}},
    {"read-only, entry edited after", "a=1 b=1", "save a=2; close; open-read-only; owner a=9 b=1",
     "a=9 b=1", .history = "a=1"},
    {"read-only, another entry edited after", "a=1 b=1",
     "save a=2; close; open-read-only; owner a=1 b=9",
     "a=2 b=9", "a=1 b=9", .history = "a=1"},

    /* The owner's version slips in just before a commit's rename. */
    {"slipped edit and add of others", "a=1 b=1", "save a=2; slip a=1 b=9 c=9; commit",
     "a=2 b=9 c=9", .history = "a=1 b=1"},
    {"slipped delete of another", "a=1 b=1", "save a=2; slip a=1; commit",
     "a=2", .history = "a=1", .trash = "b=1"},
    {"slipped edit", "a=1 b=1", "save a=2; slip a=9 b=1; commit",
     "a=2 b=1", .history = "a=1 a=9", .conflicts = "a=9"},
    {"slipped equal edit", "a=1 b=1", "save a=2; slip a=2 b=1; commit",
     "a=2 b=1", .history = "a=1"},
    {"slipped delete", "a=1 b=1", "save a=2; slip b=1; commit",
     "a=2 b=1", .history = "a=1 a=1", .conflicts = "a=1"},
    {"slipped edit of a deleted entry", "a=1 b=1", "delete a; slip a=9 b=1; commit",
     "b=1", .history = "a=9", .trash = "a=1", .conflicts = "a=9"},
    {"slipped edit, then the owner's next", "a=1 b=1",
     "save a=2; slip a=1 b=8; commit; owner a=2 b=9",
     "a=2 b=9", .history = "a=1 b=1 b=8"},
    {"save over an unseen slipped edit", "a=1 b=1", "save a=2; slip a=1 b=9; commit; save b=2",
     "a=2 b=2", .history = "a=1 b=1 b=9", .conflicts = "b=9"},
    {"slipped edit, merged but not committed", "a=1 b=1",
     "save a=2; slip a=1 b=9; commit; close; open",
     "a=2 b=9", .history = "a=1 b=1"},
    {"slipped add, crash", "a=1 b=1", "save a=2; slip a=1 b=1 c=9; crash; open",
     "a=2 b=1 c=9", .history = "a=1"},
    {"slipped edit of another, crash", "a=1 b=1", "save a=2; slip a=1 b=9; crash; open",
     "a=2 b=1", .history = "a=1 b=9", .conflicts = "b=9"},
    {"slipped edit, crash", "a=1 b=1", "save a=2; slip a=9 b=1; crash; open",
     "a=2 b=1", .history = "a=1 a=9", .conflicts = "a=9"},
    {"slipped delete of another, crash", "a=1 b=1", "save a=2; slip a=1; crash; open",
     "a=2 b=1", .history = "a=1"},
    {"slipped edit of a deleted entry, crash", "a=1 b=1", "delete a; slip a=9 b=1; crash; open",
     "b=1", .history = "a=9", .trash = "a=1", .conflicts = "a=9"},

    /* Changes to different parts of one entry. */
    {"a save from an older version", "a=x", "owner a=x,o; notice; from a=x; save a=x,u",
     "a=x,u", .history = "a=x a=x,o", .conflicts = "a=x,o", .is_mcp = true,
     .merged = {"a=x,o,u", "a=x a=x,o"}},
    {"an unchanged save from an older version", "a=x", "owner a=x,o; notice; from a=x; save a=x",
     "a=x", .history = "a=x a=x,o", .conflicts = "a=x,o", .is_mcp = true,
     .merged = {"a=x,o", "a=x"}},
    {"undoing what was seen", "a=x", "owner a=x,o; notice; read a; from a=x,o; save a=x",
     "a=x", .history = "a=x a=x,o", .is_mcp = true},
    {"another reader hides no conflict", "a=1", "owner a=9; notice; read a; from a=1; save a=2",
     "a=2", .history = "a=1 a=9", .merged = {"a=2", "a=1 a=9", .conflicts = "a=9"}},
    {"a save over another's save", "a=1", "save a=3; from a=1; save a=2",
     "a=2", .history = "a=1 a=3", .merged = {"a=2", "a=1 a=3", .conflicts = "a=3"}},
    {"delete and save from an older version", "a=x",
     "owner a=x,o; notice; delete a; from a=x; save a=x,u",
     "a=x,u", .history = "a=x a=x,o", .is_mcp = true, .merged = {"a=x,o,u", "a=x a=x,o"}},
    {"the owner writes while the file is moved aside", "a=x",
     "save a=x,u; unlink a; owner a=x,o; notice; from a=x,u; save a=x,u,v",
     "a=x,u,v", .history = "a=x a=x,u a=x,o", .conflicts = "a=x,o", .is_mcp = true,
     .merged = {"a=x,u,o,v", "a=x a=x,u a=x,u,o"}},
    {"an outside edit joins a queued one", "a=x", "save a=x,u; owner a=x,o",
     "a=x,u", .history = "a=x a=x,o", .conflicts = "a=x,o", .is_mcp = true,
     .merged = {"a=x,u,o", "a=x a=x,u"}},
    {"an outside edit joins a commit that it missed", "a=x", "save a=x,u; sync; owner a=x,o",
     "a=x,o", .history = "a=x a=x,u", .is_mcp = true, .merged = {"a=x,u,o", "a=x a=x,u"}},
    {"replay joins an outside edit", "a=x", "save a=x,u; close; owner a=x,o; open",
     "a=x,o", .history = "a=x a=x,u", .conflicts = "a=x,u", .is_mcp = true,
     .merged = {"a=x,u,o", "a=x a=x,u"}},
    {"replay joins an edit that missed a commit too", "a=x",
     "save a=x,u; sync; save a=x,u,v; close; owner a=x,o; open",
     "a=x,o", .history = "a=x a=x,u a=x,u,v", .conflicts = "a=x,u,v", .is_mcp = true,
     .merged = {"a=x,u,v,o", "a=x a=x,u a=x,u,v"}},
    {"a commit is undone while closed", "a=x", "save a=x,u; sync; close; owner a=x,o; open",
     "a=x,o", .history = "a=x a=x,u", .is_mcp = true,
     .merged = {"a=x,o", "a=x a=x,u", .conflicts = "a=x,u"}},
    {"a commit is built upon while closed", "a=x", "save a=x,u; sync; close; owner a=x,u,o; open",
     "a=x,u,o", .history = "a=x a=x,u", .is_mcp = true},

    /* The MCP server's slipped change is carried into its next one, which was made without it. */
    {"catch-up before the next commit", "a=x b=p,q",
     "save a=y; slip a=x b=p,r; commit; owner a=y b=p,q,s",
     "a=y b=p,r,s", .history = "a=x b=p,q b=p,r", .is_mcp = true},
    {"catch-up just after the next commit", "a=x b=p,q",
     "save a=y; slip a=x b=p,r; sync; owner a=y b=p,q,s",
     "a=y b=p,r,s", .history = "a=x b=p,q b=p,r", .is_mcp = true},
    {"catch-up twice", "a=x b=p,q",
     "save a=y; slip a=x b=p,r; commit; owner a=y b=p,q,s; sync; owner a=y b=q,s,t",
     "a=y b=r,s,t", .history = "a=x b=p,q b=p,r b=p,r,s", .is_mcp = true},
    {"no catch-up later", "a=x b=p,q",
     "save a=y; slip a=x b=p,r; sync; later; owner a=y b=p,q,s",
     "a=y b=p,q,s", .history = "a=x b=p,q b=p,r", .is_mcp = true},
    {"no catch-up once the server has seen its change", "a=x b=p,q",
     "save a=y; slip a=x b=p,r; sync; owner a=y b=p,r,s; sync; owner a=y b=p,s",
     "a=y b=p,s", .history = "a=x b=p,q b=p,r b=p,r,s", .is_mcp = true},
    {"no catch-up into a delete", "a=x b=p,q", "save a=y; slip a=x b=p,r; commit; owner a=y",
     "a=y", .history = "a=x b=p,q", .trash = "b=p,r", .is_mcp = true},
    {"the user's save meets a change made without it", "a=x b=p,q",
     "save a=y; slip a=x b=p,r; commit; read b; save b=u; owner a=y b=p,q,s",
     "a=y b=u", .history = "a=x b=p,q b=p,r b=p,q,s", .conflicts = "b=p,q,s", .is_mcp = true,
     .merged = {"a=y b=u,s", "a=x b=p,q b=p,r b=u"}},
};
/* clang-format on */

static struct run {
    const struct row *row;
    struct store *store;
    uint64_t sequence;    /* of the last change */
    uint64_t read_serial; /* of the file that was last read */
    const char *slipping;
    bool crashes;
    bool has_renamed;
    const char *base; /* the pair that the user started from */
} run;

static bool never_merges;

/* Takes what precedes the first `separator` off `*rest`. */
static const char *part_next(const char **rest, const char *separator)
{
    const char *const start = *rest, *const end = strstr(start, separator);
    *rest = end ? end + strlen(separator) : "";
    return end ? kept_printf("%.*s", (int)(end - start), start) : start;
}

static struct entry_key key_of(const char *pair)
{
    return (struct entry_key){run.row->is_mcp ? "entities" : "items",
                              kept_printf("%s.json", part_next(&pair, "="))};
}

static struct text entry_of(const char *pair)
{
    const char *const id = part_next(&pair, "=");
    if (!run.row->is_mcp)
        return text_of(kept_printf("{\"id\":\"%s\",\"value\":\"%s\"}", id, pair));
    struct buffer text = {0};
    buffer_printf(&text, "{\"type\":\"entity\",\"name\":\"%s\",\"entityType\":\"t\",%s", id,
                  strchr(pair, '+') ? "\"extra\":1," : "");
    const char *list = part_next(&pair, "+");
    for (const char *before = "\"observations\":["; *list; before = ",")
        buffer_printf(&text, "%s\"%s\"", before, part_next(&list, ","));
    buffer_add_string(&text, "]}");
    return kept_buffer(&text);
}

static struct text file_of(const char *pairs)
{
    if (!run.row->is_mcp)
        return pairs_text(pairs);
    struct buffer text = {0};
    for (const char *before = ""; *pairs; before = "\n")
        buffer_printf(&text, "%s%s", before, entry_of(part_next(&pairs, " ")).data);
    return kept_buffer(&text);
}

static const char *string_at(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(object, key));
}

static void pair_add(struct buffer *pairs, struct text entry)
{
    cJSON *const root = cJSON_ParseWithLength(entry.data, entry.size);
    assert_non_null(root);
    buffer_printf(pairs, "%s%s=%s", pairs->size > 0 ? " " : "",
                  string_at(root, run.row->is_mcp ? "name" : "id"),
                  run.row->is_mcp ? "" : string_at(root, "value"));
    const cJSON *const list = cJSON_GetObjectItem(root, "observations");
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        buffer_printf(pairs, "%s%s", item->valuestring, item->next ? "," : "");
    if (cJSON_HasObjectItem(root, "extra"))
        buffer_add_byte(pairs, '+');
    cJSON_Delete(root);
}

static void owner_write(const char *pairs)
{
    disk_write("owner.tmp", file_of(pairs));
    assert_return_code(rename("owner.tmp", PAIRS_STORE), errno);
}

static int intercept(const struct call *call)
{
    if (run.has_renamed)
        crash_now();
    if (call_is(call, CALL_RENAME, PAIRS_STORE)) {
        run.has_renamed = run.crashes;
        if (run.slipping)
            owner_write(TAKE(run.slipping));
    }
    return 0;
}

static int user_save(const char *pair, const char *from, struct error *error)
{
    const struct save save = {.key = key_of(pair),
                              .value = entry_of(pair),
                              .base = run.base ? entry_of(run.base) : TEXT_NONE,
                              .attributes.mode = 0600,
                              .from = from ? key_of(from) : (struct entry_key){0},
                              .from_serial = from ? run.read_serial : 0};
    return store_save(run.store, &save, &run.sequence, error);
}

static int user_read(const char *id)
{
    CLEANUP(file_release) struct file file = {0};
    if (!store_find(run.store, key_of(id), &file))
        return -ENOENT;
    store_mark_seen(run.store, key_of(id));
    run.read_serial = file.serial;
    return 0;
}

static int step_run(const char *rest, struct error *error)
{
    const char *const verb = part_next(&rest, " ");
    if (strcmp(verb, "save") == 0)
        return user_save(rest, NULL, error);
    if (strcmp(verb, "delete") == 0 || strcmp(verb, "unlink") == 0)
        return store_remove(run.store, key_of(rest), verb[0] == 'u', NULL, &run.sequence, error);
    if (strcmp(verb, "read") == 0)
        return user_read(rest);
    if (strcmp(verb, "rename") == 0) {
        const char *const from = part_next(&rest, " ");
        return user_save(rest, from, error);
    }
    if (strcmp(verb, "commit") == 0 || strcmp(verb, "crash") == 0) {
        run.crashes = strcmp(verb, "crash") == 0;
        return store_wait(run.store, run.sequence, TIME_NEVER, error);
    }
    if (strcmp(verb, "sync") == 0)
        return store_sync(run.store, error);
    if (strcmp(verb, "open") == 0 || strcmp(verb, "open-read-only") == 0)
        return store_open(&(struct store_options){PAIRS_STORE,
                                                  strchr(verb, '-') ? STORE_READ : STORE_WRITE,
                                                  .never_merges = never_merges},
                          &run.store, error);
    if (strcmp(verb, "owner") == 0)
        owner_write(rest);
    else if (strcmp(verb, "from") == 0)
        run.base = rest;
    else if (strcmp(verb, "slip") == 0)
        run.slipping = rest;
    else if (strcmp(verb, "notice") == 0)
        store_refresh(run.store);
    else if (strcmp(verb, "soon") == 0)
        fake_clock_advance(SOON);
    else if (strcmp(verb, "later") == 0)
        fake_clock_advance(LATER);
    else if (strcmp(verb, "close") == 0)
        store_close(&run.store);
    else
        return -EINVAL;
    return 0;
}

static bool script_run(const char *script)
{
    while (*script) {
        const char *const step = part_next(&script, "; ");
        struct error error = {0};
        const int result = step_run(step, &error);
        if (result < 0) {
            print_error("\"%s\" failed: %s: %s\n", step, strerror(-result), error.message);
            return false;
        }
    }
    return true;
}

static bool script_start(void)
{
    return script_run("open") && script_run(run.row->script);
}

static void file_collect(void *context, struct entry_key key, const struct file *file)
{
    (void)key;
    CLEANUP(buffer_release) struct buffer text = {0};
    file_render(file, &text);
    pair_add(context, buffer_text(&text));
}

static const char *files_read(void)
{
    struct buffer pairs = {0};
    store_visit(run.store, NULL, file_collect, &pairs);
    return kept_buffer(&pairs).data;
}

static const char *store_file_read(void)
{
    if (!run.row->is_mcp)
        return pairs_of_file(PAIRS_STORE);
    struct buffer pairs = {0};
    for (const char *lines = disk_read(PAIRS_STORE).data; *lines;)
        pair_add(&pairs, text_of(part_next(&lines, "\n")));
    return kept_buffer(&pairs).data;
}

static void id_collect(void *context, const struct version *version)
{
    buffer_add(context, (struct text){(const char *)&version->id, sizeof version->id});
}

static const char *versions_of(enum version_set set)
{
    CLEANUP(buffer_release) struct buffer ids = {0};
    struct buffer pairs = {0};
    struct error error = {0};
    assert_int_equal(
        store_visit_versions(run.store, set, (struct entry_key){0}, id_collect, &ids, &error), 0);
    for (size_t at = 0; at < ids.size; at += sizeof(int64_t)) {
        int64_t id = 0;
        memcpy(&id, ids.data + at, sizeof id);
        CLEANUP(buffer_release) struct buffer text = {0};
        assert_int_equal(store_read_version(run.store, id, &text, &error), 0);
        pair_add(&pairs, buffer_text(&text));
    }
    return kept_buffer(&pairs).data;
}

static const char *outcome_of(const char *reads, const char *file, const char *history,
                              const char *trash, const char *conflicts)
{
    return kept_printf("reads [%s], file [%s], history [%s], trash [%s], conflicts [%s]", reads,
                       file ? file : reads, history ? history : "", trash ? trash : "",
                       conflicts ? conflicts : "");
}

static void assert_outcome(const char *when, const char *reads)
{
    const struct row *const row = run.row;
    const char *const wanted =
        never_merges || !row->merged.reads
            ? outcome_of(row->reads, row->file, row->history, row->trash, row->conflicts)
            : outcome_of(row->merged.reads, row->merged.file, row->merged.history,
                         row->merged.trash, row->merged.conflicts);
    const char *const got =
        outcome_of(reads, store_file_read(), versions_of(VERSIONS_HISTORY),
                   versions_of(VERSIONS_TRASH), versions_of(VERSIONS_CONFLICTS));
    if (strcmp(got, wanted) != 0)
        test_fail("%s, %s:\n  got: %s\n want: %s", row->name, when, got, wanted);
}

static void row_holds(void **state)
{
    (void)state;
    const char *const script = run.row->script;
    disk_write(PAIRS_STORE, file_of(run.row->start));
    /* The owner's file gets the real time, which is to be the end of a pause that precedes it. */
    fake_clock_stop();
    fake_clock_jump(strstr(script, "later; ") ? -LATER : strstr(script, "soon; ") ? -SOON : 0);
    const char *const crash = strstr(script, "crash; ");
    if (crash) {
        assert_false(crash_after(script_start));
        assert_true(script_run(crash + strlen("crash; ")));
    } else {
        assert_true(script_start());
    }
    assert_null(run.slipping);

    store_refresh(run.store);
    const char *const reads = files_read();
    assert_true(script_run("sync"));
    assert_outcome("after the script", reads);
    assert_string_equal(files_read(), reads);
    if (store_info(run.store)->is_writable) {
        assert_true(script_run("close; open; sync"));
        assert_outcome("opened again", files_read());
    }
}

static int row_setup(void **state)
{
    run = (struct run){.row = *state};
    return scratch_setup(state);
}

static int row_teardown(void **state)
{
    store_close(&run.store);
    return scratch_teardown(state);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(ROWS)];
    for (size_t i = 0; i < COUNT_OF(ROWS); i++)
        tests[i] =
            (struct CMUnitTest){ROWS[i].name, row_holds, row_setup, row_teardown, (void *)&ROWS[i]};
    seam_intercept(intercept);
    const int failed = cmocka_run_group_tests_name("merging", tests, NULL, NULL);
    never_merges = true;
    return failed + cmocka_run_group_tests_name("nomerge", tests, NULL, NULL);
}
