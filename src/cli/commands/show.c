/* `entryfs show` prints one entry's transcript. */
#include "base/utf8.h"
#include "cli/hit.h"
#include "ops/render/transcript.h"
#include "ops/search/lookup.h"
#include "store/lookup.h"

#include <unistd.h>

enum {
    CANDIDATES_SHOWN = 20,
    ID_SHOWN = 200,
};

static int list_candidates(const struct invocation *invocation, const struct hits *hits,
                           struct error *error)
{
    CLEANUP(buffer_release) struct buffer lines = {0};
    for (size_t i = 0; i < hits->count && i < CANDIDATES_SHOWN; i++) {
        const struct hit *const hit = &hits->items[i];
        buffer_printf(&lines, "  %s/%s  ", hit->collection->directory.string,
                      entry_name(hit->entry));
        hit_add_title(&lines, hit);
        buffer_add_byte(&lines, '\n');
    }
    if (hits->count > CANDIDATES_SHOWN)
        buffer_printf(&lines, "  and %zu more\n", hits->count - CANDIDATES_SHOWN);
    if (lines.failed)
        return error_no_memory(error);
    output_warning(invocation, "%s: '%s' fits %zu entries; give more of the id, or one of these:",
                   invocation->store_path, invocation->operands[1], hits->count);
    (void)fputs(buffer_string(&lines), invocation->err);
    return EXIT_PROBLEMS;
}

/* The ID may be a symbolic link in .search or .by. Follow it here, in the caller's process. */
static int show_prepare(struct invocation *invocation, struct error *error)
{
    const char *const given = invocation->operands[1];
    char target[PATH_MAX];
    const ssize_t size =
        text_ends_with(text_of(given), TEXT(".json")) ? readlink(given, target, sizeof target) : -1;
    buffer_add(&invocation->input, size > 0 ? (struct text){target, (size_t)size} : text_of(given));
    return invocation->input.failed ? error_no_memory(error) : 0;
}

static int show_run(struct invocation *invocation, struct error *error)
{
    const struct text wanted = buffer_text(&invocation->input);
    CLEANUP(image_drop) struct image *image = store_image_unpinned(invocation->store);
    CLEANUP(hits_release) struct hits hits = {0};
    if (!image || lookup_entries(image, wanted, &hits) < 0)
        return error_no_memory(error);
    if (hits.count == 0)
        return error_set(error, -ENOENT,
                         "no entry has an id that begins with '%.*s'; 'entryfs search' lists them",
                         (int)utf8_cut(wanted, ID_SHOWN).size, wanted.data);
    if (hits.count > 1)
        return list_candidates(invocation, &hits, error);
    const struct hit *const hit = &hits.items[0];
    CLEANUP(entry_drop) struct entry *entry = entry_ref(hit->entry);
    if (entry_pin(&entry, error) < 0)
        return error->code;
    CLEANUP(buffer_release) struct buffer transcript = {0};
    const bool is_full = invocation_option(invocation, "--full") != NULL;
    (is_full ? transcript_render_full
             : transcript_render)(hit->collection->identity.type, entry_text(entry),
                                  name_stem(entry_name(hit->entry)), &transcript);
    if (transcript.failed)
        return error_no_memory(error);
    output_raw(invocation, buffer_text(&transcript));
    return 0;
}

const struct command COMMAND_SHOW = {
    .name = "show",
    .synopsis = "TARGET ID [--full]",
    .summary = "print an entry as readable Markdown",
    .description =
        "Prints an entry's transcript, as .text has it in a mount. ID is an id, the start of\n"
        "one, COLLECTION/ID, or a file or link in the mount. If several fit, it lists them.",
    .example = "entryfs show conversations.json 67eb | less",
    .options =
        (const struct option_spec[]){
            {"--full", NULL, "add tool calls, reasoning, other branches and all other text"}, {0}},
    .operands = {.min = 2, .max = 2},
    .needs = NEEDS_READING,
    .takes_dashed = true,
    .prepare = show_prepare,
    .run = show_run,
};
