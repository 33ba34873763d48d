/* The formats of Claude Code, Codex, Gemini CLI and pi, on the invented samples. */
#include "format/agent/process.h"
#include "model/redact.h"
#include "support/random.h"
#include "test_agent.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#define CLAUDE_ID "11eb93e3-b31e-4db5-958b-86778dcfc1bf"
#define CODEX_ID "01a292ad-eaf1-73e9-9649-c7510e9204a5"
#define FORK_ID "01a292ae-203d-7aac-9c7c-72f5354beb15"
#define GEMINI_ID "711e9944-013e-4485-96ff-c74fdb0c7080"
#define NEW_ID "6513270e-269e-4d37-b2a7-4de452e6b438"
#define CLAUDE_FILE(path)                                                                          \
    {                                                                                              \
        &FORMAT_CLAUDE_CODE, "claude-code/projects", "-home-dev-tides/" path                       \
    }
#define CODEX_FILE(name)                                                                           \
    {                                                                                              \
        &FORMAT_CODEX, "codex/sessions", "2026/12/20/rollout-2026-12-20T" name                     \
    }
#define GEMINI_FILE(path)                                                                          \
    {                                                                                              \
        &FORMAT_GEMINI_CLI, "gemini-cli/tmp", "tides/" path                                        \
    }

static const struct history CLAUDE = CLAUDE_FILE(CLAUDE_ID ".jsonl");
static const struct history CLAUDE_AGENT =
    CLAUDE_FILE(CLAUDE_ID "/subagents/agent-a14f1b1e911e194cc.jsonl");
static const struct history CODEX = CODEX_FILE("09-00-01-" CODEX_ID ".jsonl");
static const struct history CODEX_FORK = CODEX_FILE("09-00-14-" FORK_ID ".jsonl");
static const struct history CODEX_AGENT =
    CODEX_FILE("09-00-30-01a292ae-5e6b-7076-9953-f86ea95ecf0f.jsonl");
static const struct history CODEX_LEGACY =
    CODEX_FILE("09-00-57-01a292ae-c903-7b81-9a1a-ec072ce277a7.jsonl");
static const struct history GEMINI = GEMINI_FILE("chats/session-2026-12-20T09-00-711e9944.jsonl");
static const struct history GEMINI_OLD =
    GEMINI_FILE("chats/session-2026-12-20T09-00-00cdcbbb.json");
static const struct history GEMINI_AGENT =
    GEMINI_FILE("chats/" GEMINI_ID "/4b0d3472-f7b2-4c2e-a17b-81af9f432211.jsonl");
static const struct history GEMINI_CHECKPOINT =
    GEMINI_FILE("checkpoint-before%20the%20crossing.json");
static const struct history PI = {&FORMAT_PI, "pi/sessions",
                                  "--home-dev-tides--/2026-12-20T09-00-01-137Z_"
                                  "01a292ad-eaf1-7a7c-93db-258058a10135.jsonl"};

static const struct history *const MAIN[] = {&CLAUDE, &CODEX, &GEMINI, &PI};
static const struct history *const ALL[] = {&CLAUDE,       &CLAUDE_AGENT,      &CODEX,  &CODEX_FORK,
                                            &CODEX_AGENT,  &CODEX_LEGACY,      &GEMINI, &GEMINI_OLD,
                                            &GEMINI_AGENT, &GEMINI_CHECKPOINT, &PI};

#define FIRST_PROMPT "user: When is high water at Marrow Quay?\n"
#define FIRST_ANSWER "assistant: High water is at 06:12, so leave the café by 05:40.\n"
#define TOOL_USE "assistant: [tool call] [tool result]\n"
#define HELPER                                                                                     \
    "user: Have a helper find the low water.\n" TOOL_USE "assistant: The helper says 12:31.\n"
#define COMPACTION "summary: So far: high water 06:12, low water 12:31.\n"
#define KNOT                                                                                       \
    "user: Which knot for the mooring ring?\nassistant: A round turn and two half hitches.\n"

static struct history elsewhere(struct history history)
{
    history.root = kept_printf("other/%s", history.root);
    assert_true(file_make_directories(history.root, 0700) >= 0);
    return history;
}

static void each_file_is_detected_by_its_owner_alone(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ALL); i++) {
        CLEANUP(lines_release) struct lines lines = lines_of(*ALL[i], disk_read(path_of(*ALL[i])));
        for (size_t owner = 0; owner < COUNT_OF(MAIN); owner++) {
            const struct directory_format *const directory = MAIN[owner]->format->directory;
            assert_int_equal(directory->classify(ALL[i]->path).type &&
                                 directory->detect(ALL[i]->path, lines.items[0].record),
                             MAIN[owner]->format == ALL[i]->format);
        }
    }
    const struct directory_format *const claude = FORMAT_CLAUDE_CODE.directory;
    assert_false(claude->detect(
        "a/b.jsonl", quoted("{'parentUuid':null,'sessionId':'s','type':'user','message':{}}")));
    assert_null(claude->classify("a/memory/notes.jsonl").type);
    assert_null(claude->classify("a/s/subagents/agent-a.meta.json").type);
    assert_null(FORMAT_GEMINI_CLI.directory->classify("tides/logs.json").type);
}

static void summaries_say_what_the_owner_lists(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ALL); i++)
        assert_member(entry_of(*ALL[i]), "project", "'/home/dev/tides'");
    assert_member(entry_of(CLAUDE), "id", "'" CLAUDE_ID "'");
    assert_member(entry_of(CLAUDE), "title", "'Tides at Marrow Quay'");
    assert_member(entry_of(CLAUDE), "parent", "''");
    assert_member(entry_of(CLAUDE_AGENT), "parent", "'" CLAUDE_ID "'");
    assert_member(entry_of(CLAUDE_AGENT), "title", "'Find the low water at Marrow Quay.'");
    assert_member(entry_of(CODEX), "created", "'2026-12-20T09:00:01.137Z'");
    assert_member(entry_of(CODEX), "updated", "'2026-12-20T09:00:56.850Z'");
    assert_member(entry_of(CODEX_AGENT), "id", "'01a292ae-5e6b-7076-9953-f86ea95ecf0f'");
    assert_member(entry_of(CODEX_AGENT), "parent", "'" CODEX_ID "'");
    assert_member(entry_of(CODEX_FORK), "parent", "''");
    assert_member(entry_of(CODEX_LEGACY), "title", "'When is high water at Marrow Quay?'");
    assert_member(entry_of(GEMINI), "title", "'Tides at Marrow Quay'");
    assert_member(entry_of(GEMINI), "updated", "'2026-12-20T09:00:14.781Z'");
    assert_member(entry_of(GEMINI_OLD), "title", "'Which knot for the mooring ring?'");
    assert_member(entry_of(GEMINI_AGENT), "parent", "'" GEMINI_ID "'");
    assert_member(entry_of(GEMINI_CHECKPOINT), "id", "'before the crossing'");
    assert_member(entry_of(PI), "title", "'Tides at Marrow Quay'");
}

static void transcripts_follow_the_owners_replay(void **state)
{
    (void)state;
    assert_text(shown(CLAUDE),
                FIRST_PROMPT "assistant: I will read the table. [tool call] [tool result]\n" //
                FIRST_ANSWER HELPER COMPACTION KNOT);
    assert_text(shown(CODEX), FIRST_PROMPT TOOL_USE FIRST_ANSWER HELPER COMPACTION KNOT);
    assert_text(shown(CODEX_LEGACY), FIRST_PROMPT TOOL_USE FIRST_ANSWER KNOT);
    assert_text(shown(GEMINI), FIRST_PROMPT TOOL_USE FIRST_ANSWER HELPER);
    assert_text(shown(GEMINI_OLD), KNOT);
    assert_contains(shown(GEMINI_CHECKPOINT), FIRST_PROMPT TOOL_USE);
    assert_text(shown(PI), FIRST_PROMPT TOOL_USE FIRST_ANSWER
                "summary: The causeway is closed at six.\nuser: And the low water?\n"
                "assistant: Low water is at 12:31.\n" COMPACTION KNOT);
}

static void later_records_change_earlier_messages(void **state)
{
    (void)state;
    append_to(GEMINI, "{'$patch':{'removeIds':['8f97cfd9-3e79-433e-9268-c6583d7ac31b'],"
                      "'orderIds':['f27f866d-703a-4a5c-94d0-5d7e43404d50']}}");
    assert_text(shown(GEMINI), TOOL_USE FIRST_ANSWER
                "user: Have a helper find the low water.\n" TOOL_USE FIRST_PROMPT);
    accepted(save_edit(GEMINI, EDIT_INSERT, 4, "assistant", "Ask."));
    assert_contains(shown(GEMINI), "assistant: Ask.\n" FIRST_PROMPT);
    append_to(GEMINI, "{'$rewindTo':'unknown'}");
    assert_text(shown(GEMINI), "");

    append_to(PI, "{'type':'context_edit','id':'a','parentId':'cbf166bb','targetId':'b525951f',"
                  "'replacement':{'content':'Which rope?'}}");
    append_to(PI, "{'type':'context_edit','id':'b','parentId':'a','targetId':'183cd8e5',"
                  "'replacement':null}");
    assert_true(text_ends_with(shown(PI), TEXT(COMPACTION "user: Which rope?\n")));
}

static void results_beside_the_path_belong_to_their_call(void **state)
{
    (void)state;
    static const char *const RECORDS[][4] = {
        {"a", "a9e2d7d8-893d-4e86-b9ef-e16851abb496", "assistant", "'tool_use','id':'1'"},
        {"b", "a", "assistant", "'tool_use','id':'2'"},
        {"c", "b", "user", "'tool_result','tool_use_id':'2'"},
        {"d", "a", "user", "'tool_result','tool_use_id':'1'"},
    };
    for (size_t i = 0; i < COUNT_OF(RECORDS); i++)
        append_to(CLAUDE_AGENT,
                  kept_printf("{'uuid':'%s','parentUuid':'%s','isSidechain':true,'type':'%s',"
                              "'message':{'id':'m','content':[{'type':%s}]}}",
                              RECORDS[i][0], RECORDS[i][1], RECORDS[i][2], RECORDS[i][3]));
    assert_contains(shown(CLAUDE_AGENT),
                    "assistant: [tool call] [tool call] [tool result] [tool result]\n");
    assert_lacks(accepted(save_edit(CLAUDE_AGENT, EDIT_REMOVE, 3, NULL, NULL)).file, "tool_use_id");
}

static void an_unchanged_entry_keeps_every_byte(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ALL); i++) {
        const struct text before = json_root(disk_read(path_of(*ALL[i])));
        assert_text_equal(json_root(accepted(save(*ALL[i], entry_of(*ALL[i]))).file), before);
        const struct saved copy =
            accepted(save_as(REVISION_CREATE, elsewhere(*ALL[i]), entry_of(*ALL[i]), NOW));
        assert_string_equal(copy.history.path, ALL[i]->path);
        assert_true(kind_of(*ALL[i]).syntax == SYNTAX_DOCUMENT ||
                    text_equal(json_root(copy.file), before));
    }
}

static void an_edit_reaches_the_owners_copies(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(MAIN); i++) {
        assert_lacks(accepted(save_edit(*MAIN[i], EDIT_TEXT, 1, NULL, "When?")).file, "is high");
        assert_lacks(accepted(save_edit(*MAIN[i], EDIT_TEXT, 3, NULL, "Soon.")).file, "café");
    }
    assert_lacks(accepted(save_edit(CODEX_LEGACY, EDIT_TEXT, 3, NULL, "Soon.")).file, "café");
    change_file(CLAUDE, "'lastPrompt':'Which knot for the mooring ring?'",
                "'lastPrompt':'Which knot…'");
    const struct text file = accepted(save_edit(CLAUDE, EDIT_TEXT, 8, NULL, "What\nrope?")).file;
    assert_lacks(file, "Which knot");
    assert_contains(file, "\"lastPrompt\":\"What rope?\"");
}

static void a_removed_turn_leaves_no_copy_and_no_loose_link(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(MAIN); i++) {
        accepted(save_edit(*MAIN[i], EDIT_REMOVE, 3, NULL, NULL));
        accepted(save_edit(*MAIN[i], EDIT_REMOVE, 2, NULL, NULL));
        const struct text file = accepted(save_edit(*MAIN[i], EDIT_REMOVE, 1, NULL, NULL)).file;
        assert_lacks(file, "is high");
        assert_lacks(file, "4.3 m");
        assert_lacks(file, "café");
    }
    assert_contains(accepted(save_edit(PI, EDIT_REMOVE, 2, NULL, NULL)).file,
                    "\"firstKeptEntryId\":\"a3d56ff5\"");
    assert_contains(save_edit(CLAUDE, EDIT_REMOVE, 3, NULL, NULL).refusal, "this compaction");
    assert_lacks(accepted(save_edit(CLAUDE, EDIT_REMOVE, 4, NULL, NULL)).file, "compact_boundary");
    accepted(save_edit(CLAUDE, EDIT_REMOVE, 3, NULL, NULL));
}

/* transcript_edit reads its result again, and each save is validated, so both check every step. */
static void random_edits_are_made_or_refused_with_a_reason(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t i = 0; i < COUNT_OF(ALL); i++) {
        size_t made = 0;
        for (size_t step = 0; step < 25; step++) {
            CLEANUP(transcript_release) struct transcript transcript = transcript_of(*ALL[i]);
            const size_t number = random_below(&random, transcript.turn_count + 1);
            const bool inserts = number == 0 || random_below(&random, 2);
            const struct saved saved = save_edit(
                *ALL[i], inserts ? EDIT_INSERT : EDIT_REMOVE, number,
                random_below(&random, 2) ? "user" : "assistant", kept_printf("\"%zu\"\n", step));
            CLEANUP(transcript_release) struct transcript after = transcript_of(*ALL[i]);
            if (saved.refusal.size > 0) {
                assert_contains(saved.refusal, "; ");
                continue;
            }
            assert_int_equal(after.turn_count,
                             inserts ? transcript.turn_count + 1 : transcript.turn_count - 1);
            made++;
        }
        assert_true(made > 0);
    }
}

static void an_edit_that_breaks_a_resume_is_refused(void **state)
{
    (void)state;
    assert_contains(save_without(CLAUDE, "'type':'attachment'").refusal,
                    "follows the missing record \"87306a21");
    assert_contains(save_changed(CLAUDE, "'tool_use_id':'toolu_9", "'other':'").refusal,
                    "has no result for the tool call \"toolu_922");
    assert_contains(save_changed(CLAUDE, "'parentUuid':null",
                                 "'parentUuid':'8a59e1f2-6119-40bb-809a-c85fee5e960a'")
                        .refusal,
                    "its own ancestor");
    assert_contains(save_without(PI, "'id':'299668db'").refusal, "follows the missing record");
    assert_contains(save_changed(PI, "'id':'call_9f", "'id':'x").refusal, "does not follow");
    assert_contains(save_without(PI, "'type':'session',").refusal, "header");
    assert_contains(save_without(CODEX, "session_meta").refusal, "header");
    assert_contains(save_without(CODEX, "function_call_output").refusal, "has no result");
    assert_contains(save_changed(CODEX, "'ordinal':5", "'ordinal':3").refusal, "sequence");
    assert_contains(save_edit(CODEX, EDIT_INSERT, 1, "user", "And?").refusal, "no ordinal free");
    assert_contains(save_changed(GEMINI, "projectHash", "projectHasH").refusal, "header");
    assert_contains(save_changed(GEMINI, "'d9db", "'0000").refusal, "projectHash");
    assert_contains(save_changed(GEMINI, "'711e", "'0000").refusal, "sessionId");
    assert_contains(save_without(GEMINI, "causeway").refusal, "rewinds to the missing message");
    assert_contains(save_without(GEMINI_AGENT, "'type'").refusal, "would delete");
    assert_contains(save_changed(GEMINI_CHECKPOINT, "'history'", "'past'").refusal, "as empty");
    assert_contains(save_as(REVISION_CREATE, elsewhere(PI), entry_of(CODEX), NOW).refusal,
                    "its own owner");
}

static void faults_that_were_there_before_do_not_refuse_an_edit(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ALL); i++)
        assert_text(problems(kind_of(*ALL[i]).type, entry_of(*ALL[i]), STAGE_STORED), "");
    change_file(CLAUDE, "'uuid':'87306a21", "'uuid':'00000000");
    change_file(CLAUDE, "'tool_use_id':'toolu_9", "'tool_use_id':'");
    change_file(CODEX, "'ordinal':5,", "'ordinal':4,");
    change_file(GEMINI, "'updates':[{'id':'cf", "'updates':[{'id':'00");
    change_file(PI, "'toolCallId':'call", "'toolCallId':'");
    for (size_t i = 0; i < COUNT_OF(MAIN); i++) {
        append_to(*MAIN[i], "{'cut':'of");
        assert_true(
            text_starts_with(problems(kind_of(*MAIN[i]).type, entry_of(*MAIN[i]), STAGE_STORED),
                             TEXT("warning: records[")));
        const struct text before = disk_read(path_of(*MAIN[i]));
        assert_text_equal(accepted(save_changed(*MAIN[i], "Marrow", "Barrow")).file,
                          kept_replace(before, "Marrow", "Barrow"));
    }
    assert_contains(shown(CLAUDE), FIRST_PROMPT);
}

static void signed_reasoning_may_go_but_not_change(void **state)
{
    (void)state;
    static const struct {
        const struct history *history;
        const char *before;
        const char *block;
    } CASES[] = {
        {&CLAUDE, "{'type':'text','text':'I will",
         "{'type':'thinking','thinking':'Hmm','signature':'c2ln'},"},
        {&PI, "{'type':'toolCall'",
         "{'type':'thinking','thinking':'Hmm','thinkingSignature':'c2ln'},"},
        {&GEMINI, "{'text':'High water is",
         "{'text':'Hmm','thought':true,'thoughtSignature':'c2ln'},"},
        {&CODEX, "{'type':'message','id':'msg_01a292ae-9828-76d5",
         "{'type':'reasoning','id':'r','summary':['Hmm'],'encrypted_content':'c2ln'},"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const struct history history = *CASES[i].history;
        change_file(history, CASES[i].before, kept_printf("%s%s", CASES[i].block, CASES[i].before));
        assert_contains(save_changed(history, "Hmm", "Ah!").refusal, "signed reasoning");
        assert_contains(save_changed(history, "c2ln", "b3du").refusal, "signed reasoning");
        assert_contains(save_changed(history, "'c2ln'", "null").refusal, "signed reasoning");
        accepted(save_changed(history, "leave the", "quit this"));
        const struct text file = disk_read(path_of(history));
        accepted(save_changed(history, CASES[i].block, ""));

        disk_write(path_of(history), kept_replace(file, "Hmm", "hunter2hunter2"));
        struct secret secret;
        assert_int_equal(secret_init(&secret, TEXT("hunter2hunter2"), &(struct error){0}), 0);
        struct buffer purged = {0};
        redact_entry(&secret, kind_of(history).type, entry_of(history), &purged);
        const struct saved saved = accepted(save(history, kept_buffer(&purged)));
        assert_lacks(saved.file, "hunter2");
        assert_lacks(saved.file, "c2ln");
    }
}

static void remember_title(void *context, struct text id, struct text title)
{
    buffer_printf(context, "%.*s=%.*s\n", (int)id.size, id.data, (int)title.size, title.data);
}

static void a_new_title_is_written_as_the_owner_writes_it(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(MAIN); i++) {
        const struct text before = disk_read(path_of(*MAIN[i])), turns = shown(*MAIN[i]);
        assert_true(
            text_starts_with(accepted(save_member(*MAIN[i], "title", "'Neaps'")).file, before));
        assert_text_equal(shown(*MAIN[i]), turns);
        if (MAIN[i] != &CODEX)
            assert_member(entry_of(*MAIN[i]), "title", "'Neaps'");
    }
    const struct text retitled =
        with(entry_of(CLAUDE_AGENT), "title", "'Find the ebb at Marrow Quay.'");
    assert_lacks(accepted(save(CLAUDE_AGENT, kept_replace(retitled, "low water", "ebb"))).file,
                 "custom-title");
    struct buffer titles = {0};
    FORMAT_CODEX.directory->list_titles(disk_read("codex/session_index.jsonl"), remember_title,
                                        &titles);
    assert_text(kept_buffer(&titles), CODEX_ID "=Tides at Marrow Quay\n" CODEX_ID "=Neaps\n");
    accepted(save_member(GEMINI_OLD, "title", "'Knots'"));
    assert_member(json_root(disk_read(path_of(GEMINI_OLD))), "summary", "'Knots'");
    assert_contains(save_member(GEMINI_CHECKPOINT, "title", "'Later'").refusal, "its tag");
}

static struct text directory_after_move(struct history history, const char *project)
{
    const struct saved saved =
        accepted(save_member(history, "project", kept_printf("'%s'", project)));
    assert_member(entry_of(saved.history), "project", kept_printf("'%s'", project));
    return text_between(saved.history.path, strchr(saved.history.path, '/'));
}

static void a_new_project_moves_the_file_to_where_the_owner_looks(void **state)
{
    (void)state;
    assert_text(directory_after_move(CLAUDE, "/srv/cafe\u0301 \U0001F30A.d"), "-srv-caf-----d");
    const struct text cut = directory_after_move(CLAUDE, kept_printf("/%0210d", 0));
    assert_text(cut, kept_printf("-%0199d-uvozfz", 0));
    append_to(CLAUDE, "{'type':'relocated','relocatedCwd':'/srv/charts'}");
    assert_member(entry_of(CLAUDE_AGENT), "project", "'/srv/charts'");
    assert_text(directory_after_move(PI, "/srv/a:b c"), "--srv-a-b c--");
    assert_text(directory_after_move(CODEX_AGENT, "/srv/harbour/charts"), "2026");
    assert_text(directory_after_move(GEMINI, "/srv/My Charts!"), "my-charts");
    assert_text(directory_after_move(GEMINI, "/srv/tides"), "tides-1");
    assert_text(directory_after_move(GEMINI_OLD, "/srv/tides"), "tides-1");
    assert_text(directory_after_move(GEMINI_CHECKPOINT, "/opt/tides"), "tides-2");
    for (size_t i = 0; i < COUNT_OF(MAIN); i++) {
        assert_contains(save_member(*MAIN[i], "project", "'../up'").refusal, "absolute path");
        assert_contains(save_member(*MAIN[i], "project", "'/a/../b'").refusal, "absolute path");
    }
}

static void a_copy_under_a_new_id_is_a_conversation_of_its_own(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(MAIN); i++) {
        const struct text entry = entry_of(*MAIN[i]);
        const struct saved saved =
            accepted(save_as(REVISION_CREATE, *MAIN[i], with(entry, "id", "'" NEW_ID "'"), NOW));
        assert_contains(text_of(saved.history.path), "6513270e");
        assert_member(entry_of(saved.history), "id", "'" NEW_ID "'");
        assert_null(text_find(saved.file, json_get(entry, "id")));
        assert_contains(
            save_as(REVISION_CREATE, *MAIN[i], with(entry, "id", "'../x'"), NOW).refusal, "id");
        assert_contains(save_member(*MAIN[i], "id", "'" NEW_ID "'").refusal, "keeps its \"id\"");
    }
}

static void gemini_is_not_given_a_session_that_it_would_delete(void **state)
{
    (void)state;
    accepted(save_as(REVISION_REVIVE, GEMINI_OLD, entry_of(GEMINI_OLD), NOW));
    assert_member(entry_of(GEMINI_OLD), "updated", "'2026-12-25T10:15:00.250Z'");
    accepted(save_as(REVISION_CREATE, elsewhere(GEMINI), entry_of(GEMINI), NOW + 31 * DAY));
    assert_member(entry_of(elsewhere(GEMINI)), "updated", "'2027-01-25T10:15:00.250Z'");
    const struct saved moved =
        accepted(save_as(REVISION_EDIT, GEMINI_AGENT,
                         with(entry_of(GEMINI_AGENT), "project", "'/srv'"), NOW + 31 * DAY));
    assert_member(entry_of(moved.history), "updated", "'2027-01-25T10:15:00.250Z'");
    accepted(save_as(REVISION_REVIVE, GEMINI, entry_of(GEMINI), NOW));
    assert_member(entry_of(GEMINI), "updated", "'2026-12-25T10:15:00.250Z'");
}

static void assert_fork_points_at_its_place(struct history source, struct history fork)
{
    CLEANUP(lines_release) struct lines lines = lines_of(fork, disk_read(path_of(fork)));
    uint64_t offset;
    assert_true(json_unsigned(
        json_get(lines.items[0].record, "payload.history_base.end_byte_offset"), &offset));
    const struct text file = disk_read(path_of(source));
    assert_in_range(offset, 1, file.size);
    assert_true(
        text_starts_with(text_between(file.data + offset - 1, text_end(file)),
                         quoted("\n{'timestamp':'2026-12-20T09:00:25.014Z','ordinal':11,")));
}

static void codex_offsets_are_kept_or_the_fork_is_named(void **state)
{
    (void)state;
    const size_t size = disk_read(path_of(CODEX)).size;
    disk_write("codex/state_5.sqlite", TEXT("not opened"));
    assert_contains(save_changed(CODEX, "Quay", "Quays").refusal, "the fork " FORK_ID);
    const struct saved shorter = accepted(save_edit(CODEX, EDIT_TEXT, 1, NULL, "When?"));
    assert_int_equal(shorter.file.size, size);
    assert_contains(shorter.notices, "state_5.sqlite");
    assert_int_equal(accepted(save_edit(CODEX, EDIT_TEXT, 1, NULL, "When, then?")).file.size, size);
    assert_int_equal(accepted(save_edit(CODEX, EDIT_REMOVE, 2, NULL, NULL)).file.size, size);
    assert_contains(accepted(save_changed(CODEX, "half hitches", "more half hitches")).notices,
                    "wrong place");
    assert_contains(accepted(save_edit(CODEX, EDIT_INSERT, 8, "user", "And?")).file,
                    "\"ordinal\":31");
    assert_fork_points_at_its_place(CODEX, CODEX_FORK);
    assert_file("codex/state_5.sqlite", TEXT("not opened"));
}

static void a_fork_and_its_padded_source_are_copied_in_either_order(void **state)
{
    (void)state;
    accepted(save_edit(CODEX, EDIT_TEXT, 1, NULL, "When?"));
    accepted(save_as(REVISION_CREATE, elsewhere(CODEX), entry_of(CODEX), NOW));
    accepted(save_as(REVISION_CREATE, elsewhere(CODEX_FORK), entry_of(CODEX_FORK), NOW));
    assert_fork_points_at_its_place(elsewhere(CODEX), elsewhere(CODEX_FORK));

    struct buffer notices = {0};
    FORMAT_CODEX.directory->report_removal(CODEX.root, CODEX.path,
                                           &(struct text_sink){collect, &notices});
    assert_contains(kept_buffer(&notices), "cannot resume the fork " FORK_ID);

    assert_int_equal(disk_remove("other"), 0);
    assert_contains(
        accepted(save_as(REVISION_CREATE, elsewhere(CODEX_FORK), entry_of(CODEX_FORK), NOW))
            .notices,
        "without its source \"" CODEX_ID);
    accepted(save_as(REVISION_CREATE, elsewhere(CODEX), entry_of(CODEX), NOW));
    assert_fork_points_at_its_place(elsewhere(CODEX), elsewhere(CODEX_FORK));
}

static void a_conversation_that_its_owner_has_open_is_busy(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(MAIN); i++)
        assert_text(held_by(*MAIN[i]), "");

    shell_output("mkdir claude-code/sessions codex/thread-writer-locks");
    uint64_t ticks;
    assert_true(process_start_ticks((uint64_t)getpid(), &ticks));
    for (uint64_t start = ticks; start <= ticks + 1; start++) {
        disk_write(
            "claude-code/sessions/1.json",
            quoted(kept_printf("{'pid':%d,'sessionId':'" CLAUDE_ID "','procStart':'%" PRIu64 "'}",
                               getpid(), start)));
        assert_int_equal(held_by(CLAUDE).size > 0, start == ticks);
        assert_int_equal(held_by(CLAUDE_AGENT).size > 0, start == ticks);
    }

    int lock = open("codex/thread-writer-locks/" CODEX_ID ".lock", O_RDWR | O_CREAT, 0600);
    assert_int_equal(flock(lock, LOCK_EX), 0);
    assert_contains(held_by(CODEX), "Codex has this conversation open");
    assert_text(held_by(CODEX_FORK), "");
    fd_close(&lock);
    assert_text(held_by(CODEX), "");
}

static void an_owner_without_a_lock_is_known_by_its_directory_and_its_start(void **state)
{
    const pid_t pid = shell_start("exec -a pi sleep 100", STDERR_FILENO, STDERR_FILENO);
    shell_await("grep -qa '^pi' /proc/%d/cmdline", pid);
    change_file(PI, "/home/dev/tides", *state);
    shell_output("sed -i 's/\"2026-/\"2016-/' -- '%s'", path_of(PI));
    assert_text(held_by(PI), "");
    append_to(PI, "{'type':'message','timestamp':'2200-01-01T00:00:00Z'}");
    assert_contains(held_by(PI), kept_printf("pi (process %d)", pid));
    kill(pid, SIGTERM);
    shell_finish(pid);
    assert_text(held_by(PI), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        history_test(each_file_is_detected_by_its_owner_alone),
        history_test(summaries_say_what_the_owner_lists),
        history_test(transcripts_follow_the_owners_replay),
        history_test(later_records_change_earlier_messages),
        history_test(results_beside_the_path_belong_to_their_call),
        history_test(an_unchanged_entry_keeps_every_byte),
        history_test(an_edit_reaches_the_owners_copies),
        history_test(a_removed_turn_leaves_no_copy_and_no_loose_link),
        history_test(random_edits_are_made_or_refused_with_a_reason),
        history_test(an_edit_that_breaks_a_resume_is_refused),
        history_test(faults_that_were_there_before_do_not_refuse_an_edit),
        history_test(signed_reasoning_may_go_but_not_change),
        history_test(a_new_title_is_written_as_the_owner_writes_it),
        history_test(a_new_project_moves_the_file_to_where_the_owner_looks),
        history_test(a_copy_under_a_new_id_is_a_conversation_of_its_own),
        history_test(gemini_is_not_given_a_session_that_it_would_delete),
        history_test(codex_offsets_are_kept_or_the_fork_is_named),
        history_test(a_fork_and_its_padded_source_are_copied_in_either_order),
        history_test(a_conversation_that_its_owner_has_open_is_busy),
        history_test(an_owner_without_a_lock_is_known_by_its_directory_and_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
