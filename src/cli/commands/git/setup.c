/* `entryfs git-setup` keeps a mount in git. */
#include "cli/output.h"
#include "model/numbering.h"
#include "ops/git/remote.h"
#include "ops/scan/scan.h"
#include "store/lookup.h"

#include <stdlib.h>

static int leaks_warn(const struct invocation *invocation, struct store *store, struct error *error)
{
    CLEANUP(leaks_release) struct leaks leaks = {0};
    invocation_progress(invocation, "Scanning");
    const int result = scan_store(store, SCAN_ENTRIES, &leaks, error);
    progress_stop(invocation->progress);
    if (result == 0 && leaks.count > 0)
        output_warning(invocation,
                       "warning: the entries hold %s, which git would keep for good; see 'entryfs "
                       "scan', and run 'entryfs purge --found' before %s",
                       amount_of(leaks.count, "likely secret", "likely secrets").string,
                       invocation->operand_count > 1
                           ? "you push, and rewrite the commit that this makes"
                           : "you commit");
    return result;
}

static int git_setup_run(struct invocation *invocation, struct error *error)
{
    if (!invocation->mountpoint)
        return error_set(error, -ENOTDIR,
                         "it is not mounted; run 'entryfs mount', and name the mountpoint");
    const char *const url = invocation->operand_count > 1 ? invocation->operands[1] : NULL;
    if (url && !url[0])
        return error_set(error, ERROR_USAGE, "the URL is empty; give one, or leave it out");
    CLEANUP(store_close) struct store *store = NULL;
    if (invocation_open(invocation, STORE_READ, &store, error) < 0 ||
        leaks_warn(invocation, store, error) < 0)
        return error->code;
    CLEANUP(image_drop) struct image *full = store_file_image(store);
    CLEANUP(image_drop) struct image *image = image_copy_empty(full);
    const bool loses_order = image_needs_numbering(full);
    image_drop(&full);
    store_close(&store);
    if (!image)
        return error_no_memory(error);

    struct repository repository = {.git.directory = invocation->mountpoint, .error = error};
    int result = repository_prepare(&repository, image->format);
    if (repository.is_new)
        output_line(invocation, "Made a git repository in %s.", invocation->mountpoint);
    if (repository.has_new_identity)
        output_line(
            invocation,
            "git had no identity, so this repository has one from your login; change it with "
            "'git config user.name' and 'user.email'.");
    if (result == 0)
        output_line(invocation, "git merges entries by key, and ignores editors' leftovers.");
    if (result == 0 && loses_order)
        output_line(invocation, "Entries have no ids, so git will not keep their order; mount each "
                                "copy with -o numbered.");
    struct upstream upstream = {0};
    if (result == 0 && url && (result = remote_attach(&repository, url, image, &upstream)) == 0)
        output_line(invocation, "%s origin/%s. Send this machine's with 'git push'.",
                    upstream.is_empty ? "There are no entries yet in" : "Merged the entries of",
                    upstream.branch);
    if (result == ERROR_GIT_FAILED)
        output_git(invocation, &repository.git);
    free(upstream.branch);
    git_release(&repository.git);
    return result < 0 ? error_in_file(error, invocation->mountpoint) : 0;
}

const struct command COMMAND_GIT_SETUP = {
    .name = "git-setup",
    .synopsis = "MOUNTPOINT [URL]",
    .summary = "keep the mount in git, and attach it to a remote",
    .description =
        "Makes a git repository in the mount if there is none, ignores editors' leftovers and\n"
        "installs a driver that merges entries by key. With a URL it commits the entries and\n"
        "merges in those of that remote, which may be empty. It pushes nothing, and is safe to\n"
        "run again. Afterwards 'git diff' shows a changed message line by line.\n"
        "It warns if the entries hold likely secrets.",
    .example = "entryfs git-setup ~/memory /media/usb/memory.git",
    .operands = {.min = 1, .max = 2},
    .needs = NEEDS_PATH,
    .takes_dashed = true,
    .run = git_setup_run,
};
