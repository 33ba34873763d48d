/* The pages in .markdown: their names, saves, renames, and what the JSON files show meanwhile. */
#include "base/time.h"
#include "save/markdown/page_name.h"
#include "save/markdown/syntax.h"
#include "store/lookup.h"
#include "support/mount.h"
#include "support/pages.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOTES "mnt/.markdown/notes/"
#define CHATS "mnt/.markdown/conversations/"
#define ENTITIES "mnt/.markdown/entities/"
#define NOTE NOTES "2026-11-03 Renew the certificate.md"
#define NOTE_JSON "mnt/notes/renew.json"
#define CHAT CHATS "2025-04-01 Knots for mooring.md"
#define CHAT_JSON "mnt/conversations/8d116ece-1738-47d9-bd9c-172411e20b8f.json"
#define GATEWAY ENTITIES "Harbour gateway.md"

static void page_change(const char *path, const char *old, const char *new)
{
    disk_write(path, kept_replace(disk_read(path), old, new));
}

static struct text store_read(void)
{
    shell_output("entryfs sync mnt");
    return disk_read("store.json");
}

/* As the owner would. */
static void store_change(const char *old, const char *new)
{
    disk_write("next.json", kept_replace(store_read(), old, new));
    assert_return_code(rename("next.json", "store.json"), errno);
    shell_output("entryfs sync mnt");
}

static size_t size_of(const char *path)
{
    struct stat status;
    assert_return_code(stat(path, &status), errno);
    return (size_t)status.st_size;
}

static const char *today(void)
{
    return kept_printf("%s", time_format(time(NULL) * SECOND, "%F").string);
}

/* ---- Every sample ---- */

static unsigned freedoms_of(struct text page)
{
    const bool is_chat =
        text_find(page, TEXT("\n## assistant <!--")) || text_find(page, TEXT("\n## user <!--"));
    /* A title that repeats the body is the same string. */
    return is_chat ? MAY_RETITLE | MAY_TAG | MAY_RESTRUCTURE : 0;
}

/* Whether a page has other turns or front matter than before, which some formats do not allow. */
static bool is_reshaped(struct text page, struct text edited)
{
    size_t headings[2] = {0};
    const struct text texts[] = {page, edited};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        for (struct text rest = texts[i], line; line_shift(&rest, &line);)
            headings[i] += line_classify(line, NULL) == LINE_HEADING ||
                           line_classify(line, NULL) == LINE_BARE_HEADING;
    return headings[0] != headings[1] ||
           !text_starts_with(edited, text_between(page.data, text_find(page, TEXT("\n---\n"))));
}

/* An edit may rename the page, but its old name lasts while this process runs. */
static void page_exercise(struct random *random, const char *path)
{
    const unsigned freedoms = freedoms_of(disk_read(path));
    for (size_t round = random_trials(3, 60); round > 0; round--) {
        const struct text page = disk_read(path);
        const struct text edited = page_edit_randomly(random, page, freedoms);
        const int result = disk_try_write(path, edited);
        if (result == -EBADMSG && is_reshaped(page, edited)) {
            assert_file(path, page);
            continue;
        }
        if (result < 0)
            test_fail("%s is refused:\n%s", path, edited.data);
        const struct text back = disk_read(path);
        assert_int_equal(size_of(path), back.size);
        /* The title and the tags may follow from the text. */
        const char *const start =
            is_reshaped(page, edited) &&
                    text_ends_with(edited, text_of(text_find(page, TEXT("\n---\n"))))
                ? "---\n"
                : "\n---\n";
        assert_text_equal(page_essence(text_of(text_find(back, text_of(start)))),
                          page_essence(text_of(text_find(edited, text_of(start)))));
    }
}

/* Each path that page_path_add gives is one of the listed pages, and no two are the same. */
static void assert_paths_are_listed(const char *path, const glob_t *pages)
{
    CLEANUP(store_close) struct store *store = NULL;
    assert_int_equal(store_open(&(struct store_options){.path = path}, &store, &(struct error){0}),
                     0);
    CLEANUP(image_drop) struct image *image = store_image_unpinned(store);
    CLEANUP(page_paths_release) struct page_paths paths = {0};
    CLEANUP(buffer_release) struct buffer all = {0};
    for (size_t c = 0; c < image->count; c++) {
        for (size_t i = 0; i < image->collections[c].count; i++) {
            buffer_add_string(&all, "mnt/");
            page_path_add(&paths, &image->collections[c], image->collections[c].items[i].entry,
                          &all);
            buffer_add_byte(&all, '\n');
        }
    }
    assert_int_equal(image_count_entries(image), pages->gl_pathc);
    for (size_t k = 0; k < pages->gl_pathc; k++)
        assert_contains(buffer_text(&all), kept_printf("%s\n", pages->gl_pathv[k]));
}

/* `path` is a copy of the sample, in the directory "disk". */
static void sample_exercise(struct random *random, struct mount *mount, const char *path)
{
    const char *const sums = "find disk -name '*.entryfs' -prune -o -type f -print0 | sort -z | "
                             "xargs -0 cksum";
    mount->store = path;
    mount_start(mount);
    const struct text before = shell_output("%s", sums);
    glob_t pages;
    assert_int_equal(glob("mnt/.markdown/*/*.md", 0, NULL, &pages), 0);
    assert_paths_are_listed(path, &pages);
    for (size_t k = 0; k < pages.gl_pathc; k++)
        disk_write(pages.gl_pathv[k], disk_read(pages.gl_pathv[k]));
    assert_text_equal(shell_output("entryfs sync mnt; %s", sums), before);
    for (size_t k = 0; k < pages.gl_pathc; k++)
        if (!text_find(disk_read(pages.gl_pathv[k]), TEXT("\n## Observations\n")))
            page_exercise(random, pages.gl_pathv[k]);
    globfree(&pages);
    mount_stop(mount);
    shell_output("entryfs check %s && rm -r disk", path);
}

static void every_sample_keeps_its_bytes_and_takes_random_edits(void **state)
{
    (void)state;
    struct random random = random_start();
    struct mount *const mount = mount_declare("disk", "mnt", NULL);
    glob_t samples;
    assert_int_equal(glob(SAMPLES_DIR "/{*.json*,*.sql,histories/*}", GLOB_BRACE, NULL, &samples),
                     0);
    for (size_t i = 0; i < samples.gl_pathc; i++) {
        const char *const sample = samples.gl_pathv[i];
        const char *const path = kept_printf("disk%s", strrchr(sample, '/'));
        print_message("%s\n", path);
        if (text_ends_with(text_of(sample), TEXT(".sql")))
            shell_output("mkdir disk; sqlite3 %s < '%s'", path, sample);
        else
            shell_output("mkdir disk; cp -r --no-preserve=mode '%s' disk; find disk -exec touch -d "
                         "2020-01-01 {} +",
                         sample);
        /* Two owners keep their history one level down. */
        const char *const root = strstr(path, "gemini-cli") ? "/tmp"
                                 : strstr(path, "/pi")      ? "/sessions"
                                                            : "";
        sample_exercise(&random, mount, kept_printf("%s%s", path, root));
    }
    globfree(&samples);
}

/* ---- Two files for one entry ---- */

/* With a large store, a save returns without waiting for its commit. */
static void a_change_to_either_file_shows_in_the_other_at_once(void **state)
{
    (void)state;
    disk_write("store.json", kept_replace(sample_read("entryfs.json"), "Ruled out DNS",
                                          kept_printf("%*s", 2 << 20, "long")));
    mount_store("store.json", "mnt", NULL);
    for (int i = 0; i < 20; i++) {
        const size_t page_size = size_of(NOTE), json_size = size_of(NOTE_JSON);
        page_change(i % 2 ? NOTE : NOTE_JSON, "Every ", "Every 1");
        assert_int_equal(size_of(NOTE), page_size + 1);
        assert_int_equal(size_of(NOTE_JSON), json_size + 1);
        assert_int_equal(disk_read(NOTE).size, page_size + 1);
        assert_int_equal(disk_read(NOTE_JSON).size, json_size + 1);

        assert_text(disk_list("mnt/notes"), "renew.json");
        disk_write("mnt/notes/b.json", TEXT("{\"title\": \"B\", \"createdAt\": \"2020-01-01\"}"));
        assert_text(disk_list(NOTES), "2020-01-01 B.md 2026-11-03 Renew the certificate.md");
        assert_true(disk_exists(NOTES "2020-01-01 B.md") && disk_exists("mnt/notes/b.json"));
        assert_return_code(unlink(i % 2 ? NOTES "2020-01-01 B.md" : "mnt/notes/b.json"), errno);
        assert_false(disk_exists(NOTES "2020-01-01 B.md") || disk_exists("mnt/notes/b.json"));
        assert_text(disk_list(NOTES), "2026-11-03 Renew the certificate.md");
    }
}

static void an_unchanged_save_keeps_the_json_files_own_layout(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    page_change(NOTE_JSON, "{\n", "{\n\n");
    const struct text json = disk_read(NOTE_JSON);
    disk_write(NOTE, disk_read(NOTE));
    assert_file(NOTE_JSON, json);
}

/* ---- Names ---- */

static void pages_that_would_share_a_name_get_hashes(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    const struct text first = disk_read(NOTE);
    disk_write("mnt/notes/twin.json", kept_replace(disk_read(NOTE_JSON), "90", "30"));
    const struct text names = disk_list(NOTES);
    assert_text(shell_output("ls " NOTES " | grep -c 'certificate~[0-9a-f]*.md$'"), "2\n");
    /* An editor that read the page under its plain name still reaches it. */
    disk_write(NOTE, kept_replace(first, "90", "60"));
    assert_contains(disk_read(NOTE_JSON), "Every 60");
    mount_restart(mount);
    assert_text_equal(disk_list(NOTES), names);
    const struct text hashed = shell_output("grep -l 60 " NOTES "* | tr -d '\\n'");
    assert_return_code(unlink("mnt/notes/twin.json"), errno);
    assert_text(disk_list(NOTES), "2026-11-03 Renew the certificate.md");
    assert_contains(disk_read(hashed.data), "Every 60");
}

static void mv_retitles_and_rm_deletes(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    assert_return_code(rename(NOTE, NOTES "2026-11-03 Renew: soon.md"), errno);
    assert_false(disk_exists(NOTE));
    assert_text_equal(store_read(), kept_replace(sample_read("entryfs.json"),
                                                 "Renew the certificate", "Renew: soon"));
    shell_output("cd " NOTES "; mv *.md Later.md; grep -x 'title: Later' Later.md");
    assert_text(disk_list(NOTES), "2026-11-03 Later.md");
    shell_output("cd " NOTES "; mv *.md '2020-02-03 Later.md'");
    assert_contains(disk_read(NOTE_JSON), "2020-02-03T16:00:00");
    shell_output("cp " NOTES "*.md kept.md; rm " NOTES "*.md");
    assert_text(disk_list("mnt/notes"), "");
    assert_text(disk_list("mnt/.trash/notes"), "renew.json");
    shell_output("cp kept.md '" NOTES "Back.md'");
    assert_text(disk_list("mnt/notes"), "renew.json");
    assert_text(disk_list(NOTES), "2020-02-03 Back.md");
}

static void a_new_file_is_a_new_entry_titled_by_its_name(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    shell_output("cd " NOTES "; rm *; echo milk > Shop.md; echo eggs >> Shop.md");
    assert_text(disk_list(NOTES), kept_printf("%s Shop.md", today()));
    assert_text(shell_output("jq -c '[.title, .body]' mnt/notes/*"),
                "[\"Shop\",\"milk\\neggs\"]\n");
    shell_output("touch '" NOTES "2001-02-03 Empty.md'");
    shell_await("grep -q 2001-02-03T mnt/notes/*");

    const char *const talk = "jq -c 'select(.title == \"Talk\").messages | map([.role, .content])' "
                             "mnt/conversations/*";
    disk_write(CHATS "Talk.md", TEXT("Hello\n"));
    disk_write(CHATS "Talk.md", TEXT("Hello\n## Assistant\nHi\n"));
    assert_text(shell_output("%s", talk), "[[\"user\",\"Hello\"],[\"assistant\",\"Hi\"]]\n");
    const struct text store = store_read();
    disk_write(CHATS "Talk.md", TEXT("Hello\n## Assistant\nHi\n"));
    assert_text_equal(store_read(), store);
}

static void mv_frees_the_name_that_a_page_was_made_under(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    shell_output("cd " NOTES "; rm *; echo one >New.md; mv ./*New.md Idea.md; echo two >New.md");
    assert_text(shell_output("jq -c '[.title, .body]' mnt/notes/* | sort"),
                "[\"Idea\",\"one\"]\n[\"New\",\"two\"]\n");
}

static void a_new_entry_gets_the_kind_of_id_that_its_owner_uses(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("jotter.json", NULL);
    disk_write(NOTES "Rope.md", TEXT("Ten metres.\n"));
    assert_lacks(shell_output("entryfs check mnt 2>&1"), "warning");
    mount_stop(mount);
    shell_output("rm -r store.json*");
    mount_sample("lowdb.json", NULL);
    shell_output("cd mnt/.markdown/posts; echo Dry > Dock.md; echo again >> Dock.md");
    assert_text(shell_output("jq -c . mnt/posts/3.json"),
                "{\"id\":3,\"title\":\"Dock\",\"body\":\"Dry\\nagain\"}\n");
}

static void a_copy_has_all_that_the_page_does_not_show(void **state)
{
    (void)state;
    mount_sample("chatgpt.json", NULL);
    const struct text page = disk_read(CHAT), json = disk_read(CHAT_JSON);
    disk_write(CHATS "Copy.md", page);
    disk_write(CHATS "Copy.md", kept_replace(page, "A bowline", "A hitch"));
    assert_file(CHAT_JSON, json);
    assert_contains(disk_read(CHATS "2025-04-01 Copy.md"),
                    "A hitch.\n\n[not shown: 1 other branch]");
}

static void a_temporary_page_that_is_renamed_over_another_saves_that(void **state)
{
    (void)state;
    mount_sample("chatgpt.json", NULL);
    shell_output("sed s/bowline/hitch/ '" CHAT "' > " CHATS "tmp.md; mv " CHATS "tmp.md '" CHAT
                 "'");
    assert_text_equal(store_read(), kept_replace(sample_read("chatgpt.json"), "bowline", "hitch"));
    assert_text(shell_output("find mnt/.trash -type f"), "");
}

static void a_second_save_reaches_the_entry_after_the_first_renamed_its_page(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    const struct text retitled = kept_replace(disk_read(NOTE), "Renew the certificate", "Renewal");
    disk_write(NOTE, retitled);
    assert_text(disk_list(NOTES), "2026-11-03 Renewal.md");
    disk_write(NOTE, kept_replace(retitled, "90", "60"));
    assert_contains(disk_read(NOTE_JSON), "Every 60");
    mount_restart(mount);
    assert_false(disk_exists(NOTE));
    disk_write(NOTE, kept_replace(retitled, "90", "30"));
    assert_contains(disk_read(NOTE_JSON), "Every 30");
    assert_text(disk_list("mnt/notes"), "renew.json");
}

static void a_title_that_follows_the_body_is_not_put_back_by_the_next_save(void **state)
{
    (void)state;
    const char *const path = "mnt/.markdown/checkpoints/2026-11-03 Ruled out DNS.md";
    mount_sample("entryfs.json", NULL);
    const struct text edited = kept_replace(disk_read(path), "\nRuled out DNS", "\nIt was DNS");
    disk_write(path, edited);
    disk_write(path, kept_replace(edited, "tags: [", "tags: [dns, "));
    assert_contains(disk_read("mnt/checkpoints/debug-1.json"), "It was DNS");
}

/* ---- Merging and refusing ---- */

static void a_save_is_merged_with_what_the_owner_did_meanwhile(void **state)
{
    (void)state;
    mount_sample("chatgpt.json", NULL);
    const struct text page = disk_read(CHAT);
    store_change("Knots for mooring", "Mooring");
    store_change("holds best", "holds longest");
    shell_await("! test -e '" CHAT "'");
    disk_write(CHAT, kept_replace(page, "A bowline", "A hitch"));
    disk_write(CHAT, kept_replace(page, "A bowline", "A cleat hitch"));
    const struct text merged = disk_read(CHATS "2025-04-01 Mooring.md");
    assert_contains(merged, "holds longest");
    assert_contains(merged, "A cleat hitch");
    assert_text(shell_output("entryfs status --json mnt | jq -c .conflicts"), "[]\n");
}

static void an_undo_brings_back_a_turn_that_was_removed(void **state)
{
    (void)state;
    mount_sample("chatgpt.json", NULL);
    const struct text page = disk_read(CHAT);
    const char *const tree = "jq -S .mapping " CHAT_JSON;
    const struct text before = shell_output("%s", tree);
    const struct text shorter = text_between(page.data, text_find(page, TEXT("## assistant")));
    disk_write(CHAT, shorter);
    assert_lacks(disk_read(CHAT_JSON), "A bowline");
    disk_write(CHAT, kept_replace(shorter, "tags: []", "tags: [boats]"));
    disk_write(CHAT, page);
    assert_text_equal(shell_output("%s", tree), before);
}

static void a_refused_page_is_kept_with_its_line_and_reason(void **state)
{
    (void)state;
    mount_sample("chatgpt.json", NULL);
    const struct text page = disk_read(CHAT), bad = kept_replace(page, "a170", "ffff");
    assert_int_equal(disk_try_write(CHAT, bad), -EBADMSG);
    shell_await("test -e mnt/.rejected/*.why");
    assert_contains(shell_output("cat mnt/.rejected/*.why"),
                    ".markdown/conversations/2025-04-01 Knots for mooring.md:9:1: no turn has");
    assert_text_equal(shell_output("cat mnt/.rejected/*.md"), bad);
    assert_int_equal(disk_try_write(CHAT, kept_replace(page, "id: 8", "id: 9")), -EBADMSG);
    assert_int_equal(disk_try_write(CHAT, TEXT("")), -EBADMSG);
    assert_int_equal(disk_try_write(CHAT, TEXT("junk\n")), -EBADMSG);
    assert_int_equal(disk_try_write(CHATS "New.md", TEXT("---\n[\n---\n")), -EBADMSG);
    assert_file(CHAT, page);
    assert_lacks(disk_list(CHATS), "New");
    assert_text_equal(store_read(), sample_read("chatgpt.json"));
}

/* ---- Side files and watchers ---- */

static void damaged_front_matter_does_not_become_the_body(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    static const char *const starts[] = {"id:", "x---\nid:", " ---\nid:", "# Heading\n---\nid:"};
    const struct text page = disk_read(NOTE);
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        assert_int_equal(disk_try_write(NOTE, kept_replace(page, "---\nid:", starts[i])), -EBADMSG);
    assert_file(NOTE, page);
    disk_write(NOTE, TEXT("An example:\n---\nid: other\ntitle: Other\n---\n"));
    assert_contains(disk_read(NOTE_JSON), "id: other");
}

static void side_files_last_and_stay_out_of_the_root(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    shell_output("cd mnt/.markdown; mkdir .obsidian; echo {} > .obsidian/app.json; "
                 "echo x > notes/.a.md.swp; echo y > notes/data.json; echo z > Index.md");
    mount_restart(mount);
    assert_text(shell_output("cd mnt/.markdown; cat .obsidian/* notes/.*.swp notes/*.json *.md"),
                "{}\nx\ny\nz\n");
    assert_text(disk_list("mnt"), "checkpoints conversations notes");
    assert_text(disk_list("mnt/notes"), "renew.json");
    assert_text_equal(store_read(), sample_read("entryfs.json"));
}

static void a_side_file_keeps_the_name_of_a_new_dot_directory(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    mount_stop(mount);
    shell_output("cd store.json.entryfs/files; mkdir .markdown; echo mine > .markdown/a.md");
    mount_start(mount);
    assert_file("mnt/.markdown/a.md", TEXT("mine\n"));
    assert_contains(disk_list("mnt"), ".markdown");
    assert_contains(mount_log(mount), "missing  .markdown");
    assert_return_code(rename("mnt/.markdown", "mnt/mine"), errno);
    mount_restart(mount);
    assert_true(disk_exists(NOTE) && disk_exists("mnt/mine/a.md"));
}

static void event_await(int watcher, uint32_t mask, const char *name)
{
    _Alignas(struct inotify_event) char events[4096];
    for (;;) {
        assert_int_equal(poll(&(struct pollfd){watcher, POLLIN, 0}, 1, 20000), 1);
        const ssize_t size = read(watcher, events, sizeof events);
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *const event = (const void *)(events + at);
            if ((event->mask & mask) && event->len > 0 && strcmp(event->name, name) == 0)
                return;
            at += (ssize_t)(sizeof *event + event->len);
        }
    }
}

static void watchers_hear_of_changes_from_elsewhere(void **state)
{
    (void)state;
    const char *const name = strrchr(NOTE, '/') + 1;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int pages = inotify_init1(IN_CLOEXEC), files = inotify_init1(IN_CLOEXEC);
    assert_return_code(inotify_add_watch(pages, NOTES, IN_MODIFY | IN_DELETE), errno);
    store_change("Every 90", "Every 60");
    event_await(pages, IN_MODIFY, name);
    page_change(NOTE_JSON, "60 days", "30 days");
    event_await(pages, IN_MODIFY, name);
    store_change("Renew the certificate", "Renewal");
    event_await(pages, IN_DELETE, name);
    assert_return_code(inotify_add_watch(files, "mnt/notes", IN_MODIFY), errno);
    page_change(NOTES "2026-11-03 Renewal.md", "30 days", "7 days");
    event_await(files, IN_MODIFY, "renew.json");
}

static void a_read_only_mount_has_pages_too(void **state)
{
    (void)state;
    mount_sample("entryfs.json", "ro");
    assert_contains(disk_read(NOTE), "Every 90 days.");
    assert_int_equal(disk_try_write(NOTE, TEXT("x")), -EROFS);
    disk_write("store.json", kept_replace(sample_read("entryfs.json"), "Renew the", "Drop the"));
    shell_await("ls " NOTES " | grep -q Drop && ! test -e '" NOTE "'");
}

/* ---- A graph ---- */

static struct text relations(void)
{
    store_read();
    return shell_output("jq -r 'select(.from) | [.from, .relationType, .to] | join(\">\")' "
                        "store.json | sort");
}

static void relations_are_edited_as_links(void **state)
{
    (void)state;
    mount_sample("mcp-memory.jsonl", NULL);
    assert_contains(disk_read(ENTITIES "tcp-ip.md"), "- [[Harbour gateway]] speaks\n");
    disk_write(ENTITIES "Zoë.md",
               TEXT("Likes tea\n- runs [[Harbour gateway]]\n- uses [[tcp-ip]]\n"));
    assert_text(relations(),
                "Harbour gateway>speaks>tcp/ip\nZoë>runs>Harbour gateway\nZoë>uses>tcp/ip\n");
    assert_contains(disk_read("mnt/entities/Zoë.json"), "Likes tea");

    /* A relation that came meanwhile is not one that the writer removed. */
    const struct text page = disk_read(GATEWAY);
    disk_write("mnt/relations/new.json", TEXT("{\"from\": \"Harbour gateway\", \"to\": \"..\", "
                                              "\"relationType\": \"hides\"}"));
    disk_write(GATEWAY, kept_replace(page, "- [[Zoë]] runs\n", ""));
    assert_text(relations(),
                "Harbour gateway>hides>..\nHarbour gateway>speaks>tcp/ip\nZoë>uses>tcp/ip\n");
    assert_lacks(disk_read(ENTITIES "Zoë.md"), "runs");
    assert_int_equal(disk_try_write(GATEWAY, kept_replace(page, "]] runs", "] runs")), -EBADMSG);
}

static int commits(void)
{
    return (int)strtol(
        shell_output("entryfs sync mnt; entryfs status --json mnt | jq .commits").data, NULL, 10);
}

static void a_link_reaches_the_entity_that_obsidian_would_open(void **state)
{
    (void)state;
    mount_sample("mcp-memory.jsonl", NULL);
    disk_write(ENTITIES "C#.md", TEXT("- a [[entities/Harbour gateway]]\n"
                                      "- b [[../entities/tcp-ip.md|that]]\n"
                                      "- c [[Harbour gateway#Observations]]\n"
                                      "- d [[harbour Gateway]]\n"
                                      "- e [[not/here#yet]]\n"));
    page_change(GATEWAY, "- speaks", "- f [[entities/C#]]\n- speaks");
    assert_text(relations(), "C#>a>Harbour gateway\nC#>b>tcp/ip\nC#>c>Harbour gateway\n"
                             "C#>d>Harbour gateway\nC#>e>not/here#yet\n"
                             "Harbour gateway>f>C#\nHarbour gateway>speaks>tcp/ip\n");
}

static void a_slip_on_an_entitys_page_changes_no_relation(void **state)
{
    (void)state;
    mount_sample("mcp-memory.jsonl", NULL);
    page_change(GATEWAY, "- Runs on", "- see [[twin]]\n- Runs on");
    const struct text page = disk_read(GATEWAY);
    static const char *const slips[][2] = {
        {"## Relations\n", ""},
        {"- speaks", "- has [[ ]]\n- speaks"},
        {"- speaks", "- ![[twin]]\n- speaks"},
        {"title: Harbour gateway", "title:"},
        {"---\nid:", "id:"},
    };
    assert_return_code(unlink(ENTITIES "_.md"), errno);
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        assert_int_equal(disk_try_write(GATEWAY, kept_replace(page, slips[i][0], slips[i][1])),
                         -EBADMSG);
    page_change(GATEWAY, "## Observations\n", "");
    assert_file(GATEWAY, page);
}

static void one_save_adds_and_renames_hundreds_of_relations(void **state)
{
    (void)state;
    mount_sample("mcp-memory.jsonl", NULL);
    shell_output("seq -f '- counts [[%%g]]' 300 >links && cp links " ENTITIES "Hub.md");
    assert_return_code(rename(ENTITIES "Hub.md", ENTITIES "Wheel.md"), errno);
    store_read();
    assert_text(shell_output("grep -c 'Wheel.*counts' store.json"), "300\n");
    assert_lacks(disk_read("store.json"), "Hub");
}

static void retitling_an_entity_carries_its_relations_along(void **state)
{
    (void)state;
    mount_sample("mcp-memory.jsonl", NULL);
    const struct text page =
        kept_replace(disk_read(GATEWAY), "title: Harbour gateway", "title: Gate");
    const int before = commits();
    /* As vim saves. */
    assert_return_code(rename(GATEWAY, GATEWAY "~"), errno);
    disk_write(GATEWAY, page);
    assert_int_equal(commits(), before + 1);
    assert_text_equal(store_read(), kept_replace(kept_replace(sample_read("mcp-memory.jsonl"),
                                                              "Harbour gateway", "Gate"),
                                                 "Harbour gateway", "Gate"));
    disk_write(GATEWAY, kept_replace(page, "router", "modem"));
    assert_contains(disk_read("mnt/entities/Gate.json"), "modem");
    assert_return_code(rename(ENTITIES "tcp-ip.md", ENTITIES "TCP.md"), errno);
    assert_text(relations(), "Gate>speaks>TCP\n");
    assert_contains(disk_read(ENTITIES "Gate.md"), "- speaks [[TCP]]\n");
    assert_int_equal(disk_try_write(ENTITIES "Gate.md", kept_replace(disk_read(ENTITIES "Gate.md"),
                                                                     "title: Gate", "title: TCP")),
                     -EBADMSG);
    assert_text(shell_output("find mnt/.trash -type f"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(every_sample_keeps_its_bytes_and_takes_random_edits),
        mount_test(a_change_to_either_file_shows_in_the_other_at_once),
        mount_test(an_unchanged_save_keeps_the_json_files_own_layout),
        mount_test(pages_that_would_share_a_name_get_hashes),
        mount_test(mv_retitles_and_rm_deletes),
        mount_test(a_new_file_is_a_new_entry_titled_by_its_name),
        mount_test(mv_frees_the_name_that_a_page_was_made_under),
        mount_test(a_new_entry_gets_the_kind_of_id_that_its_owner_uses),
        mount_test(a_copy_has_all_that_the_page_does_not_show),
        mount_test(a_temporary_page_that_is_renamed_over_another_saves_that),
        mount_test(a_second_save_reaches_the_entry_after_the_first_renamed_its_page),
        mount_test(a_title_that_follows_the_body_is_not_put_back_by_the_next_save),
        mount_test(a_save_is_merged_with_what_the_owner_did_meanwhile),
        mount_test(an_undo_brings_back_a_turn_that_was_removed),
        mount_test(a_refused_page_is_kept_with_its_line_and_reason),
        mount_test(damaged_front_matter_does_not_become_the_body),
        mount_test(side_files_last_and_stay_out_of_the_root),
        mount_test(a_side_file_keeps_the_name_of_a_new_dot_directory),
        mount_test(watchers_hear_of_changes_from_elsewhere),
        mount_test(a_read_only_mount_has_pages_too),
        mount_test(relations_are_edited_as_links),
        mount_test(a_link_reaches_the_entity_that_obsidian_would_open),
        mount_test(a_slip_on_an_entitys_page_changes_no_relation),
        mount_test(one_save_adds_and_renames_hundreds_of_relations),
        mount_test(retitling_an_entity_carries_its_relations_along),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
