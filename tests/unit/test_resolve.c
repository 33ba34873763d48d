/* The rule for who wins when two versions of one entry meet, row by row. */
#include "format/format.h"
#include "model/resolve.h"
#include "support/test.h"
#include "json/value.h"

/* Versions of one entity of the MCP memory server, whose type is rebuilt. */
#define ENTITY(rest) "{\"type\":\"entity\",\"name\":\"n\",\"entityType\":\"t\"," rest "}"
#define WITH(observations) ENTITY("\"observations\":[" observations "]")
#define A WITH("\"a\"")
#define B WITH("\"b\"")
#define C WITH("\"c\"")
#define A_SPACED WITH(" \"\\u0061\" ")
#define A_WITH_EXTRA ENTITY("\"extra\":1,\"observations\":[\"a\"]") /* is rebuilt as A */

#define AT(year, value) "{\"updated\":\"" year "-01-01T00:00:00Z\",\"value\":\"" value "\"}"

#define TWO(x, y) "{\"x\":\"" x "\",\"y\":\"" y "\"}"

#define ABSENT ""    /* this side has no entry */
#define UNKNOWN NULL /* nobody knows the base */

struct row {
    const char *name;
    const char *base;
    const char *ours;
    enum author our_author;
    const char *theirs;
    enum author their_author;
    enum resolution resolution;
    bool is_mcp;        /* else the type has no rule of its own but a time of update */
    const char *merged; /* null to forbid merging */
};

#define USER AUTHOR_USER
#define OWNER AUTHOR_OWNER
#define UNWATCHED AUTHOR_OWNER_UNWATCHED
#define UNDOING AUTHOR_OWNER_UNDOING
#define STALE AUTHOR_OWNER_STALE
#define SAVING AUTHOR_SAVING
#define IMPORT AUTHOR_IMPORT
#define REPLACING AUTHOR_IMPORT_REPLACING

/* clang-format off */
static const struct row ROWS[] = {
    {"neither changed", A, A, USER, A, OWNER, .resolution = RESOLVED_EQUAL},
    {"the same edit", A, B, USER, B, OWNER, .resolution = RESOLVED_EQUAL},
    {"the same add", ABSENT, B, USER, B, OWNER, .resolution = RESOLVED_EQUAL},
    {"both deleted", A, ABSENT, USER, ABSENT, OWNER, .resolution = RESOLVED_EQUAL},
    {"the same tokens", B, A, USER, A_SPACED, OWNER, .resolution = RESOLVED_EQUAL},
    {"the same, base unknown", UNKNOWN, B, USER, B, UNWATCHED, .resolution = RESOLVED_EQUAL},
    {"the same, though stale", A, B, USER, B, STALE, .resolution = RESOLVED_EQUAL},

    {"only they edited", A, A, USER, B, OWNER, .resolution = RESOLVED_THEIRS},
    {"only they added", ABSENT, ABSENT, USER, B, OWNER, .resolution = RESOLVED_THEIRS},
    {"only they deleted", A, A, USER, ABSENT, OWNER, .resolution = RESOLVED_THEIRS},
    {"only they edited, unwatched", A, A, USER, B, UNWATCHED, .resolution = RESOLVED_THEIRS},
    {"only we edited", A, B, USER, A, OWNER, .resolution = RESOLVED_OURS},
    {"only we added", ABSENT, B, USER, ABSENT, OWNER, .resolution = RESOLVED_OURS},
    {"only we deleted", A, ABSENT, USER, A, OWNER, .resolution = RESOLVED_OURS},
    {"only we edited, unwatched", A, B, USER, A, UNWATCHED, .resolution = RESOLVED_OURS},
    {"only the owner's earlier version changed", A, B, OWNER, A, OWNER,
     .resolution = RESOLVED_OURS},

    {"both edited", A, B, USER, C, OWNER, .resolution = CONFLICT_OURS_WINS},
    {"both added", ABSENT, B, USER, C, OWNER, .resolution = CONFLICT_OURS_WINS},
    {"we edited, they deleted", A, B, USER, ABSENT, OWNER, .resolution = CONFLICT_OURS_WINS},
    {"we deleted, they edited", A, ABSENT, USER, C, OWNER, .resolution = CONFLICT_OURS_WINS},
    {"different, base unknown", UNKNOWN, B, USER, C, OWNER, .resolution = CONFLICT_OURS_WINS},
    {"both edited, unwatched", A, B, USER, C, UNWATCHED, .resolution = CONFLICT_THEIRS_WINS},
    {"both added, unwatched", ABSENT, B, USER, C, UNWATCHED, .resolution = CONFLICT_THEIRS_WINS},
    {"we edited, they deleted unwatched", A, B, USER, ABSENT, UNWATCHED,
     .resolution = CONFLICT_THEIRS_WINS},
    {"we deleted, they edited unwatched", A, ABSENT, USER, C, UNWATCHED,
     .resolution = CONFLICT_THEIRS_WINS},
    {"different and unwatched, base unknown", UNKNOWN, B, USER, C, UNWATCHED,
     .resolution = CONFLICT_THEIRS_WINS},
    {"the owner edited twice", A, B, OWNER, C, OWNER, .resolution = RESOLVED_THEIRS},
    {"the owner edited, then deleted", A, B, OWNER, ABSENT, OWNER, .resolution = RESOLVED_THEIRS},

    {"stale over a commit", B, B, USER, A, STALE, .resolution = RESOLVED_OURS},
    {"stale over a committed add", B, B, USER, ABSENT, STALE, .resolution = RESOLVED_OURS},
    {"stale over a committed delete", ABSENT, ABSENT, USER, A, STALE, .resolution = RESOLVED_OURS},
    {"stale under a queued edit", B, C, USER, A, STALE, .resolution = RESOLVED_OURS},
    {"an undo of a commit", B, B, USER, A, UNDOING, .resolution = RESOLVED_THEIRS},
    {"an undo under a queued edit", B, C, USER, A, UNDOING, .resolution = RESOLVED_OURS},
    {"an undo under the owner's queued edit", B, C, OWNER, A, UNDOING, .resolution = RESOLVED_OURS},

    {"rebuilt alone", A_WITH_EXTRA, A_WITH_EXTRA, USER, A, OWNER, RESOLVED_THEIRS, .is_mcp = true},
    {"rebuilt under an edit", A_WITH_EXTRA, B, USER, A, OWNER, RESOLVED_OURS, .is_mcp = true},
    {"rebuilt under a delete", A_WITH_EXTRA, ABSENT, USER, A, OWNER, RESOLVED_OURS, .is_mcp = true},
    {"rebuilt and edited", A_WITH_EXTRA, B, USER, C, OWNER, CONFLICT_OURS_WINS, .is_mcp = true},
    {"deleted is not rebuilt", A_WITH_EXTRA, B, USER, ABSENT, OWNER, CONFLICT_OURS_WINS,
     .is_mcp = true},
    {"a dropped key is an edit in other types", A_WITH_EXTRA, B, USER, A, OWNER,
     .resolution = CONFLICT_OURS_WINS},

    {"different fields join", TWO("a", "a"), TWO("b", "a"), USER, TWO("a", "c"), OWNER,
     RESOLVED_MERGED, .merged = TWO("b", "c")},
    {"they join in replay too", TWO("a", "a"), TWO("b", "a"), USER, TWO("a", "c"), UNWATCHED,
     RESOLVED_MERGED, .merged = TWO("b", "c")},
    {"the save wins a field that both changed", TWO("a", "a"), TWO("b", "a"), USER, TWO("c", "c"),
     OWNER, CONFLICT_MERGED, .merged = TWO("b", "c")},
    {"so does one that is being made", TWO("a", "a"), TWO("b", "a"), SAVING, TWO("c", "c"), OWNER,
     CONFLICT_MERGED, .merged = TWO("b", "c")},
    {"nothing of theirs is left", TWO("a", "a"), TWO("b", "a"), USER, TWO("c", "a"), UNWATCHED,
     CONFLICT_OURS_WINS, .merged = TWO("b", "a")},
    {"ours has their change", TWO("a", "a"), TWO("b", "c"), USER, TWO("a", "c"), OWNER,
     RESOLVED_OURS, .merged = TWO("b", "c")},
    {"theirs has our change", TWO("a", "a"), TWO("b", "a"), USER, TWO("b", "c"), OWNER,
     RESOLVED_THEIRS, .merged = TWO("b", "c")},
    {"the owner's later write wins a field", TWO("a", "a"), TWO("b", "b"), OWNER, TWO("c", "a"),
     OWNER, RESOLVED_MERGED, .merged = TWO("c", "b")},
    {"a queued addition comes first", A, WITH("\"a\",\"b\""), USER, WITH("\"a\",\"c\""), OWNER,
     RESOLVED_MERGED, true, WITH("\"a\",\"b\",\"c\"")},
    {"one that is being saved comes last", A, WITH("\"a\",\"b\""), SAVING, WITH("\"a\",\"c\""), OWNER,
     RESOLVED_MERGED, true, WITH("\"a\",\"c\",\"b\"")},
    {"a removal joins an addition", WITH("\"a\",\"b\""), A, OWNER, WITH("\"a\",\"b\",\"c\""), OWNER,
     RESOLVED_MERGED, true, WITH("\"a\",\"c\"")},
    {"an object does not join an array", A, B, USER, "[]", OWNER, CONFLICT_OURS_WINS, true, ""},
    {"nothing joins without a base", UNKNOWN, B, USER, C, OWNER, CONFLICT_OURS_WINS, true, ""},
    {"nothing joins a delete", A, B, USER, ABSENT, OWNER, CONFLICT_OURS_WINS, true, ""},
    {"an invalid result is not taken", A, WITH("\"a\",\"b\""), USER, WITH("\"a\",1"), OWNER,
     CONFLICT_OURS_WINS, true, WITH("\"a\",\"b\",1")},

    {"an equal import", UNKNOWN, A, USER, A_SPACED, IMPORT, .resolution = RESOLVED_EQUAL},
    {"a newer import", UNKNOWN, AT("2020", "a"), USER, AT("2021", "b"), IMPORT,
     .resolution = RESOLVED_THEIRS},
    {"an older import", UNKNOWN, AT("2021", "a"), USER, AT("2020", "b"), IMPORT,
     .resolution = RESOLVED_OURS},
    {"an import of the same age", UNKNOWN, AT("2020", "a"), USER, AT("2020", "b"), IMPORT,
     .resolution = RESOLVED_OURS},
    {"only the import has a time", UNKNOWN, A, USER, AT("2020", "b"), IMPORT,
     .resolution = RESOLVED_THEIRS},
    {"only the import lacks a time", UNKNOWN, AT("2020", "a"), USER, B, IMPORT,
     .resolution = RESOLVED_OURS},
    {"neither has a time", UNKNOWN, A, USER, B, IMPORT, .resolution = RESOLVED_OURS},
    {"an import of what came in before", A, B, USER, A, IMPORT, .resolution = RESOLVED_OURS},
    {"an import that meets an edit", A, B, USER, AT("2020", "b"), IMPORT,
     .resolution = CONFLICT_OURS_WINS},
    {"an older import that replaces", UNKNOWN, AT("2021", "a"), USER, AT("2020", "b"), REPLACING,
     .resolution = RESOLVED_THEIRS},
    {"an equal import that replaces", UNKNOWN, A, USER, A, REPLACING, .resolution = RESOLVED_EQUAL},
};
/* clang-format on */

static struct side side_from(const char *string, enum author author)
{
    if (!string || !string[0])
        return side_of(NULL, author);
    return (struct side){json_digest(text_of(string)), text_of(string), author};
}

static void row_holds(void **state)
{
    static const struct entry_type plain = {.fields.updated = "updated"};
    const struct row *const row = *state;
    const struct entry_type *const type =
        row->is_mcp ? &format_find("mcp-memory")->types[0] : &plain;
    const struct side base = side_from(row->base, AUTHOR_USER);
    const struct side ours = side_from(row->ours, row->our_author);
    const struct side theirs = side_from(row->theirs, row->their_author);
    CLEANUP(buffer_release) struct buffer merged = {0};
    assert_int_equal(
        resolve(row->base ? &base : NULL, &ours, &theirs, type, row->merged ? &merged : NULL),
        row->resolution);
    if (row->merged)
        assert_text(buffer_text(&merged), row->merged);
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(ROWS)];
    for (size_t i = 0; i < COUNT_OF(ROWS); i++)
        tests[i] = (struct CMUnitTest){ROWS[i].name, row_holds, .initial_state = (void *)&ROWS[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
