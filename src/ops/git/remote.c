/* Chooses the remote's branch, follows it and merges it. */
#include "ops/git/remote.h"

#include "base/file.h"
#include "ops/git/remote_format.h"

#include <stdlib.h>

#define BRANCHES "refs/heads/"

/* git runs in the mount, so a local path is made absolute. To free; null without memory. */
static char *url_resolve(const char *url)
{
    char *const existing = realpath(url, NULL);
    if (existing)
        return existing;
    return url[strcspn(url, ":/")] == ':' ? strdup(url) : path_absolute(url);
}

/* Fails during an unfinished merge, when a commit would record conflict markers. */
static int check_no_merge(struct repository *repository)
{
    const int result = repository_do(repository, "ls-files", "--unmerged");
    if (result < 0 || repository->git.output.size == 0)
        return result;
    return error_set(repository->error, -EBUSY,
                     "a merge is unfinished; resolve what 'git status' lists and commit, or run "
                     "'git merge --abort'");
}

/* Takes the next "TARGET<tab>REF" line of ls-remote. */
static bool take_reference(struct text *rest, struct text *target, struct text *name)
{
    const char *const tab = text_find(*rest, TEXT("\t"));
    const char *const feed = tab ? text_find(text_between(tab, text_end(*rest)), TEXT("\n")) : NULL;
    if (!feed)
        return false;
    *target = text_between(rest->data, tab);
    *name = text_between(tab + 1, feed);
    *rest = text_between(feed + 1, text_end(*rest));
    return true;
}

static struct text after_prefix(struct text text, struct text prefix)
{
    return text_starts_with(text, prefix) ? text_between(text.data + prefix.size, text_end(text))
                                          : TEXT_NONE;
}

/*
 * The remote's branch to follow: its default, else ours by name, else its only one. A bare
 * repository's default often names a branch that nobody pushed. Missing if the remote is empty.
 */
static int branch_choose(struct text listing, const char *own, struct text *chosen,
                         struct error *error)
{
    struct text head = TEXT_NONE, same = TEXT_NONE, last = TEXT_NONE;
    size_t count = 0;
    for (struct text target, name; take_reference(&listing, &target, &name);) {
        const struct text branch = after_prefix(name, TEXT(BRANCHES));
        if (text_equal(name, TEXT("HEAD")) && !head.data)
            head = after_prefix(target, TEXT("ref: " BRANCHES));
        if (!branch.data)
            continue;
        if (text_equal(branch, text_of(own)))
            same = branch;
        last = branch;
        count++;
    }
    if (!head.data && !same.data && count > 1)
        return error_set(error, -ENOENT,
                         "the remote has several branches and no default; give the mount's branch "
                         "the name of one with 'git branch -m NAME', and run this again");
    *chosen = head.data ? head : same.data ? same : last;
    return 0;
}

static int remote_add(struct repository *repository, const char *url)
{
    const int status = repository_ask(repository, "config", "--get", "remote.origin.url");
    if (status != 0)
        return status < 0 ? status
                          : repository_do(repository, "remote", "add", "--", "origin", url);
    const struct text present = buffer_text(&repository->git.output);
    if (present.size == strlen(url) + 1 && text_starts_with(present, text_of(url)))
        return 0;
    return error_set(repository->error, -EEXIST,
                     "the remote 'origin' has another URL; run 'git remote remove origin' first");
}

static int entries_commit(struct repository *repository)
{
    if (repository_do(repository, "add", "--all") < 0)
        return repository->error->code;
    /* This also fails while there is no HEAD, and a branch needs a commit to be pushed. */
    int status = repository_ask(repository, "diff", "--cached", "--quiet", "HEAD", "--");
    if (status > 0)
        status = repository_do(repository, "commit", "--allow-empty", "--message",
                               "Add the entries of this machine");
    return status;
}

/* The branch takes the remote's name for it, or a plain git push would refuse. */
static int branch_follow(struct repository *repository, const char *own, const char *branch)
{
    CLEANUP(pointer_free) char *remote_key = path_printf("branch.%s.remote", branch);
    CLEANUP(pointer_free) char *merge_key = path_printf("branch.%s.merge", branch);
    CLEANUP(pointer_free) char *reference = path_printf(BRANCHES "%s", branch);
    if (!remote_key || !merge_key || !reference)
        return error_no_memory(repository->error);
    if ((strcmp(own, branch) != 0 &&
         repository_run(repository, "switch to the branch that it names, and run this again",
                        GIT_ARGUMENTS("branch", "--move", "--", branch)) < 0) ||
        repository_do(repository, "config", remote_key, "origin") < 0)
        return repository->error->code;
    return repository_do(repository, "config", merge_key, reference);
}

static int remote_merge(struct repository *repository)
{
    if (repository_do(repository, "fetch", "origin") < 0)
        return repository->error->code;
    return repository_run(
        repository,
        "resolve what 'git status' lists and commit, or run 'git merge --abort'; "
        "'entryfs status' lists any entry that this store refused",
        GIT_ARGUMENTS("merge", "--ff", "--no-edit", "--allow-unrelated-histories", "@{upstream}"));
}

/* Fetches the branch without making a remote for it, so that a refusal leaves none behind. */
static int branch_check(struct repository *repository, const char *url, const char *branch,
                        const struct image *store)
{
    CLEANUP(pointer_free) char *reference = path_printf(BRANCHES "%s", branch);
    if (!reference)
        return error_no_memory(repository->error);
    if (repository_do(repository, "fetch", "--no-tags", "--", url, reference) < 0)
        return repository->error->code;
    return remote_format_check(repository, "FETCH_HEAD", store);
}

int remote_attach(struct repository *repository, const char *given_url, const struct image *store,
                  struct upstream *upstream)
{
    struct error *const error = repository->error;
    if (check_no_merge(repository) < 0 ||
        repository_run(repository, "switch to a branch, and run this again",
                       GIT_ARGUMENTS("symbolic-ref", "--short", "HEAD")) < 0)
        return error->code;
    CLEANUP(pointer_free) char *own = strdup(git_answer(&repository->git));
    CLEANUP(pointer_free) char *url = url_resolve(given_url);
    if (!own || !url)
        return error_no_memory(error);

    /* Asking first means that a mistyped URL leaves nothing behind. */
    struct text chosen = TEXT_NONE;
    if (repository_run(repository, "check the URL, or make the remote with 'git init --bare'",
                       GIT_ARGUMENTS("ls-remote", "--symref", "--", url)) < 0 ||
        branch_choose(buffer_text(&repository->git.output), own, &chosen, error) < 0)
        return error->code;
    const bool is_empty = upstream->is_empty = !chosen.data;
    const char *const branch = upstream->branch = text_copy(is_empty ? text_of(own) : chosen);
    if (!branch)
        return error_no_memory(error);
    if ((!is_empty && branch_check(repository, url, branch, store) < 0) ||
        remote_add(repository, url) < 0 || entries_commit(repository) < 0 ||
        branch_follow(repository, own, branch) < 0 || (!is_empty && remote_merge(repository) < 0))
        return error->code;
    return 0;
}
