#include "save/save_base.h"

#include "base/clock.h"
#include "base/lock/slow.h"
#include "save/inherit.h"
#include "save/manager_state.h"
#include "save/thread_reads.h"
#include "store/versions.h"
#include "json/value.h"

/* The longest that an editor takes from reading a file for its backup to writing it. */
#define BACKUP_TIME (10 * SECOND)
/* A shell lives long, and keeps no file open as an editor does. Its reads count for this long. */
#define SHELL_BASE_LIFE (600 * SECOND)
/* vim writes its swap file in pages of this size. */
#define SWAP_PAGE_SIZE 4096
#define PINNED_LOG_MAX ((size_t)16 << 10)

/* No collection has this name. Only one in a store can have files that show several entries. */
#define GATHERED ".gathered"

struct entry_key save_base_key(struct store *store, const struct codec *codec, struct entry_key key)
{
    return codec->shows_others && codec->shows_others(store, key)
               ? (struct entry_key){GATHERED, key.name}
               : key;
}

static bool is_emacs(const struct client *client)
{
    return text_starts_with(text_of(client->process.name), TEXT("emacs"));
}

/* ---- Which reads count ---- */

static void reread_settle(struct last_seen *table, struct client *client, struct seen *seen,
                          bool counts)
{
    if (!seen->reread)
        return;
    if (counts)
        seen->how = SEEN_READ;
    last_seen_set(table, client, seen, counts ? seen->reread : seen->entry, NULL);
}

void save_base_note_read(struct save_manager *saves, const struct caller *caller,
                         struct entry_key key, const struct file *file)
{
    struct last_seen *const table = &saves->last_seen;
    struct client *const client = last_seen_meet(table, caller->process);
    struct seen *const seen = last_seen_claim(table, client, key);
    if (!seen)
        return;
    /* Text with conflict markers is no version of the entry. */
    CLEANUP(entry_drop) struct entry *entry = file->is_unmerged ? NULL : entry_ref(file->entry);
    /*
     * Reading a whole store must not fill memory, so an unloaded entry stays so. But a short log is
     * kept, since its owner may rewrite it in place.
     */
    const bool is_short_log = entry_locator_of(entry).head && entry_size(entry) <= PINNED_LOG_MAX;
    if (is_short_log && entry_pin(&entry, &(struct error){0}) < 0)
        entry_drop(&entry);
    thread_reads_note_read(table, client, seen, caller->thread);
    reread_settle(table, client, seen, !is_emacs(client));
    seen->is_for_lock = false;
    uint64_t written = 0;
    const bool is_in_doubt = entry && seen->entry && entry != seen->entry &&
                             (is_emacs(client) || process_bytes_written(caller->process, &written));
    if (is_in_doubt) {
        last_seen_set(table, client, seen, seen->entry, entry);
        seen->written_with_copy = written + file_size(file);
        seen->lock_misses = 0;
    } else {
        last_seen_set(table, client, seen, entry, NULL);
        seen->how = SEEN_READ;
    }
    last_seen_trim(table);
}

void save_base_note_shown(struct save_manager *saves, const struct caller *caller,
                          struct entry_key key, const struct file *file)
{
    save_base_note_read(saves, caller, key, file);
    struct client *const client = last_seen_client(&saves->last_seen, caller->process);
    struct seen *const seen = last_seen_find(client, key);
    if (seen)
        reread_settle(&saves->last_seen, client, seen, true);
}

void save_base_note_lent(struct save_manager *saves, pid_t opener, struct entry_key key,
                         const struct file *file)
{
    const struct client *const client = last_seen_client(&saves->last_seen, opener);
    if (!client || !client->process.is_shell)
        return;
    save_base_note_shown(saves, &(struct caller){.process = opener}, key, file);
    struct seen *const seen = last_seen_find(last_seen_client(&saves->last_seen, opener), key);
    if (seen)
        seen->is_for_lock = true;
}

/*
 * Before the first change to a buffer whose file has changed, emacs reads the file to compare, and
 * then makes its lock, which takes one look. After a real reload it looks twice, and makes none.
 */
void save_base_note_lock(struct save_manager *saves, const struct caller *caller,
                         struct entry_key key, bool was_found)
{
    struct client *const client = last_seen_client(&saves->last_seen, caller->process);
    struct seen *const seen = last_seen_find(client, key);
    if (seen && is_emacs(client) && (was_found || ++seen->lock_misses >= 2))
        reread_settle(&saves->last_seen, client, seen, !was_found);
}

/* Whether all that the process has written since it reread the file is a copy, and swap pages. */
static bool reread_was_for_backup(const struct client *client, const struct seen *seen)
{
    uint64_t written = 0;
    return clock_monotonic() - seen->time < BACKUP_TIME &&
           process_bytes_written(client->process.id, &written) &&
           written >= seen->written_with_copy &&
           (written - seen->written_with_copy) % SWAP_PAGE_SIZE == 0;
}

void save_base_begin(struct save_manager *saves, const struct caller *caller, struct entry_key key)
{
    struct client *const client = last_seen_meet(&saves->last_seen, caller->process);
    if (!client)
        return;
    struct seen *const seen = last_seen_find(client, key);
    if (seen && seen->reread && reread_was_for_backup(client, seen))
        reread_settle(&saves->last_seen, client, seen, false);
    /* From another filesystem, mv copies. It has the source open by now. */
    client->source_count =
        client_is_mv(client)
            ? process_files_read(caller->process, client->sources, COUNT_OF(client->sources))
            : 0;
}

void save_base_note_writer(struct save_manager *saves, pid_t opener, pid_t writer,
                           struct entry_key key)
{
    struct client *const client = last_seen_client(&saves->last_seen, opener);
    if (client && client->process.is_shell && inheritance_may_be_in_file(&saves->last_seen, key))
        client->source_count =
            process_files_read(writer, client->sources, COUNT_OF(client->sources));
}

void save_base_note_move(struct save_manager *saves, const struct caller *caller, struct text path)
{
    struct client *const client = last_seen_meet(&saves->last_seen, caller->process);
    if (!client)
        return;
    client->sources[0] = process_file_at(path);
    client->source_count = 1;
}

static void seen_unload(struct save_manager *saves, struct client *client, struct seen *seen)
{
    const size_t size = strcspn(seen->key, "/");
    struct name directory = {0};
    memcpy(directory.string, seen->key, size);
    CLEANUP(file_release) struct file file = {0};
    if (!entry_is_settled(seen->entry) &&
        store_find(saves->store, (struct entry_key){directory.string, seen->key + size + 1},
                   &file) &&
        entry_is_settled(file.entry) && entry_same_bytes(seen->entry, file.entry))
        last_seen_set(&saves->last_seen, client, seen, file.entry, seen->reread);
}

void save_base_note_unloaded(struct save_manager *saves)
{
    for (struct client *client = TAILQ_FIRST(&saves->last_seen.clients); client;
         client = TAILQ_NEXT(client, link))
        for (struct seen *seen = TAILQ_FIRST(&client->records); seen; seen = TAILQ_NEXT(seen, link))
            seen_unload(saves, client, seen);
}

void save_base_note_view(struct save_manager *saves, const struct caller *caller)
{
    struct client *const client = last_seen_meet(&saves->last_seen, caller->process);
    if (client)
        client->view_read = saves->last_seen.view_read = clock_monotonic();
}

/* ---- Choosing the base ---- */

struct choice {
    struct entry *entry;
    unsigned doubts;
    pid_t reader;
};

static bool keeps_half(struct text base, struct text value)
{
    /* A sample is enough, and keeps this linear. */
    enum {
        FIELDS_COMPARED = 32
    };
    size_t count = 0, kept = 0;
    for (struct json_cursor at = json_cursor(base);
         at.is_object && count < FIELDS_COMPARED && json_next(&at); count++) {
        struct json_cursor other = json_cursor(value);
        bool is_kept = false;
        while (!is_kept && other.is_object && json_next(&other))
            is_kept = json_equal(at.key, other.key) && json_equal(at.value, other.value);
        kept += is_kept;
    }
    return 2 * kept >= count;
}

bool save_base_is_refuted(struct store *store, struct entry_key key, const struct save_base *base,
                          struct text value, struct entry *present)
{
    const struct text text = entry_text(base->entry);
    return base->entry && !entry_equal(base->entry, present) &&
           (((base->doubts & DOUBT_SAME_TEXT) && json_equal(text, value)) ||
            ((base->doubts & DOUBT_OLD_VERSION) &&
             store_had_version(store, key, json_digest(value))) ||
            ((base->doubts & DOUBT_UNLIKE) && !keeps_half(text, value)));
}

/*
 * An edit often leads back to an old version, as when a flag is set again. So a save is taken for a
 * copy from .history only if a view was read after the base was.
 */
static unsigned view_doubts(int64_t view_read, int64_t base_read)
{
    return view_read >= base_read ? DOUBT_SAME_TEXT | DOUBT_OLD_VERSION : 0;
}

static struct choice own_choice(const struct last_seen *table, const struct client *client,
                                const struct seen *seen)
{
    const bool is_shell = client->process.is_shell;
    if (!seen || (is_shell && clock_monotonic() - seen->time > SHELL_BASE_LIFE))
        return (struct choice){0};
    /* A shell leaves the reading of a view to one of its commands. */
    unsigned doubts = view_doubts(is_shell ? table->view_read : client->view_read, seen->time);
    if (is_shell || seen->how == SEEN_SAVED_BLIND)
        doubts |= DOUBT_SAME_TEXT;
    return (struct choice){seen->entry, doubts, 0};
}

static struct choice inherited_choice(const struct last_seen *table, const struct client *client,
                                      struct entry_key key, struct entry *present)
{
    const struct inheritance found = inheritance_find(table, client, key, present);
    unsigned doubts = found.route == ROUTE_PIPE ? 0 : DOUBT_SAME_TEXT;
    if (found.route == ROUTE_SHELL)
        doubts |= DOUBT_UNLIKE | view_doubts(table->view_read, found.time);
    return (struct choice){found.entry, doubts, found.reader};
}

static struct choice process_choice(struct last_seen *table, struct client *client,
                                    struct entry_key key, struct entry *present)
{
    struct seen *const seen = last_seen_find(client, key);
    if (seen)
        reread_settle(table, client, seen, !is_emacs(client));
    const struct choice own = own_choice(table, client, seen);
    if (own.entry && seen->how == SEEN_READ && !seen->is_for_lock)
        return own;
    const struct choice inherited = inherited_choice(table, client, key, present);
    return inherited.entry ? inherited : own;
}

struct save_base save_base_choose(struct save_manager *saves, const struct caller *caller,
                                  struct entry_key key, struct entry *present,
                                  const struct draft_base *draft)
{
    struct client *const client = last_seen_client(&saves->last_seen, caller->process);
    const struct seen *const seen = last_seen_find(client, key);
    const bool is_known = draft && draft->is_known;
    const struct thread_read *const read =
        is_known ? NULL : thread_reads_find_base(client, seen, caller->thread);
    if (read)
        return (struct save_base){.entry = entry_pinned(read->entry),
                                  .doubts = view_doubts(client->view_read, read->time)};
    struct choice choice = {0};
    if (client && !is_known)
        choice = process_choice(&saves->last_seen, client, key, present);
    if (!choice.entry && draft)
        choice = (struct choice){draft->entry,
                                 draft->is_known ? 0 : DOUBT_SAME_TEXT | DOUBT_OLD_VERSION, 0};
    const bool follows_save = seen && seen->how != SEEN_READ;
    return (struct save_base){entry_pinned(choice.entry), choice.reader, choice.doubts,
                              follows_save, follows_save ? seen->memo : (struct save_memo){{0}}};
}

struct save_base save_base_find(struct save_manager *saves, const struct caller *caller,
                                struct entry_key key, struct text value, struct entry *present,
                                const struct draft_base *draft)
{
    /* A thread that saves just what it read may be undoing a change for another thread. */
    const struct client *const client = last_seen_client(&saves->last_seen, caller->process);
    const struct thread_read *const read =
        thread_reads_find_base(client, last_seen_find(client, key), caller->thread);
    CLEANUP(entry_drop) struct entry *own = read ? entry_pinned(read->entry) : NULL;
    const struct caller process = {.process = caller->process};
    const bool may_undo = own && json_equal(entry_text(own), value);
    struct save_base base =
        save_base_choose(saves, may_undo ? &process : caller, key, present, draft);
    if (save_base_is_refuted(saves->store, key, &base, value, present))
        entry_drop(&base.entry);
    return base;
}

void save_base_release(struct save_base *base)
{
    entry_drop(&base->entry);
}

/* ---- After a save ---- */

void save_base_refuse(struct save_manager *saves, const struct caller *caller, struct entry_key key)
{
    const struct client *const client = last_seen_client(&saves->last_seen, caller->process);
    const struct entry_key keys[] = {key, {GATHERED, key.name}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct seen *const seen = last_seen_find(client, keys[i]);
        if (seen)
            seen->was_refused = true;
    }
}

/* Shares the store's entry, unless a merge has made that another. Null without memory. */
static struct entry *saved_entry(struct store *store, struct entry_key key, struct text value)
{
    CLEANUP(slow_end_if) const bool is_slow = slow_begin_if(value.size > SLOW_TEXT_SIZE);
    CLEANUP(file_release) struct file file = {0};
    if (store_find(store, key, &file) && file.entry && entry_is_loaded(file.entry) &&
        json_equal(entry_text(file.entry), value))
        return entry_ref(file.entry);
    return entry_new(value);
}

void save_base_end(struct save_manager *saves, const struct caller *caller, struct entry_key key,
                   const struct save_base *base, struct text value, struct entry *replaced,
                   struct draft_base *draft)
{
    struct last_seen *const table = &saves->last_seen;
    CLEANUP(entry_drop)
    struct entry *saved = value.data ? saved_entry(saves->store, key, value) : NULL;
    if (draft) {
        entry_assign(&draft->entry, saved);
        draft->is_known = saved != NULL;
    }
    /* What one process read is the base of one save. */
    struct client *const reader = last_seen_client(table, base->reader);
    struct seen *const used = last_seen_find(reader, key);
    if (used && base->reader != caller->process)
        last_seen_set(table, reader, used, NULL, NULL);

    struct client *const client = last_seen_client(table, caller->process);
    struct seen *const seen = last_seen_claim(table, client, key);
    if (!seen)
        return;
    thread_reads_note_save(table, client, seen, caller->thread);
    /* After a refusal vim puts its backup back, and that is not the text in its buffer. */
    const bool is_restore = seen->was_refused && seen->entry && entry_equal(saved, replaced);
    const bool has_read = seen->entry && seen->how != SEEN_SAVED_BLIND;
    if (!is_restore) {
        /* Each `>` of a shell is a text of its own, unless the shell has read the entry itself. */
        last_seen_set(table, client, seen, has_read || !client->process.is_shell ? saved : NULL,
                      NULL);
        seen->how = has_read ? SEEN_SAVED : SEEN_SAVED_BLIND;
        seen->memo = base->memo;
    }
    seen->was_refused = false;
    last_seen_trim(table);
}
