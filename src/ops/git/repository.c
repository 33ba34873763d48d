/* The ignore rules, attributes and settings that `entryfs git-setup` installs. */
#include "ops/git/repository.h"

#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    RULE_FILE_MAX = 16 << 20
};

/* None of these may match an entry: a name that ends in .json and does not start with a dot. */
static const char *const IGNORED[] = {
    "# entryfs: what editors and other tools leave behind",
    "*~",
    ".*.sw?",
    "4913",
    "\\#*#",
    ".#*",
    "*.save",
    "*.bak",
    "*.orig",
    "*.tmp",
    ".goutputstream-*",
    ".*.json.??????",
    ".merge_file_*",
    /* git mergetool's names end in a pid. A glob cannot say "only digits", so the patterns with !
       take back the names that have anything else there. */
    "*_BASE_*[0-9].json",
    "*_LOCAL_*[0-9].json",
    "*_REMOTE_*[0-9].json",
    "*_BACKUP_*[0-9].json",
    "!*_BASE_*[!0-9]*.json",
    "!*_LOCAL_*[!0-9]*.json",
    "!*_REMOTE_*[!0-9]*.json",
    "!*_BACKUP_*[!0-9]*.json",
    NULL,
};

static const char *const ATTRIBUTES[] = {
    "# entryfs: keep line ends as they are, and merge by key",
    "* -text",
    "*.json merge=entryfs",
    "*.json diff=entryfs",
    NULL,
};

static const char *const SETTINGS[][2] = {
    {"core.autocrlf", "false"},
    {"merge.entryfs.name", "entryfs: JSON, merged by key"},
    {"merge.entryfs.recursive", "entryfs-ancestors"},
    /*
     * Entries are so much alike that git would take a deleted one and a new one for a rename, and
     * mix them. Before git 2.50, only this strategy heeds the setting.
     */
    {"merge.renames", "false"},
    {"pull.twohead", "recursive"},
    /* If a user turns renames on, git must not conclude that a whole collection was renamed because
       its last entry moved. */
    {"merge.directoryRenames", "false"},
};

int repository_run(struct repository *repository, const char *hint, const char *const *arguments)
{
    const int status = git_run(&repository->git, arguments, repository->error);
    if (status <= 0)
        return status;

    return error_set(repository->error, ERROR_GIT_FAILED, "git %s failed; %s", arguments[0], hint);
}

static int repository_create(struct repository *repository)
{
    const char *const mountpoint = repository->git.directory;
    CLEANUP(pointer_free) char *head = path_printf("%s/.git/HEAD", mountpoint);
    if (!head)
        return error_no_memory(repository->error);
    /* ENOTDIR: .git is a file that names a repository elsewhere. */
    if (access(head, F_OK) == 0 || errno == ENOTDIR)
        return 0;
    /* One name, so that machines with different defaults meet on the same branch. */
    const int result = repository_do(repository, "init", "--initial-branch=main");
    repository->is_new = result == 0;
    return result;
}

static int lines_append(const char *path, const char *const *lines)
{
    CLEANUP(pointer_free) char *parent = path_parent(path);
    int result = parent ? file_make_directories(parent, 0777) : -ENOMEM;
    CLEANUP(fd_close)
    int fd = result < 0 ? result : io_open(path, O_RDWR | O_CREAT | O_APPEND, 0666);
    CLEANUP(buffer_release) struct buffer present = {0};
    CLEANUP(buffer_release) struct buffer added = {0};
    buffer_add_byte(&present, '\n');
    result = fd < 0 ? fd : file_read(fd, RULE_FILE_MAX, &present);
    if (result < 0)
        return result;
    /* With a line feed on both sides of every line, a whole line is easy to find. */
    const bool ends_line = text_ends_with(buffer_text(&present), TEXT("\n"));
    buffer_add_byte(&present, '\n');
    for (; *lines; lines++) {
        CLEANUP(pointer_free) char *line = path_printf("\n%s\n", *lines);
        if (!line)
            return -ENOMEM;
        if (text_find(buffer_text(&present), text_of(line)))
            continue;
        if (added.size == 0 && !ends_line)
            buffer_add_byte(&added, '\n');
        buffer_printf(&added, "%s\n", *lines);
    }
    return present.failed || added.failed ? -ENOMEM : file_write(fd, buffer_text(&added));
}

/* Rules go under .git/info, so that they add no file to the mount and nothing to merge. */
static int rules_install(struct repository *repository, const char *name, const char *const *lines)
{
    if (repository_do(repository, "rev-parse", "--git-path", name) < 0)
        return repository->error->code;
    const char *const answer = git_answer(&repository->git);
    CLEANUP(pointer_free)
    char *path =
        answer[0] == '/' ? strdup(answer) : path_printf("%s/%s", repository->git.directory, answer);
    const int result = path ? lines_append(path, lines) : -ENOMEM;
    return result < 0 ? error_system(repository->error, result, "add to it", path) : 0;
}

/* Adds the full path of entryfs, which may not be in PATH under cron, quoted for a shell. */
static void program_add(struct buffer *line, const char *percent_sign)
{
    CLEANUP(pointer_free) char *program = realpath("/proc/self/exe", NULL);
    buffer_add_byte(line, '\'');
    for (const char *at = program ? program : "entryfs"; *at; at++) {
        if (*at == '\'' || *at == '%')
            buffer_add_string(line, *at == '%' ? percent_sign : "'\\''");
        else
            buffer_add_byte(line, *at);
    }
    buffer_add_byte(line, '\'');
}

static int textconv_install(struct repository *repository)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    program_add(&line, "%");
    buffer_add_string(&line, " git-text --");
    const char *const filter = buffer_string(&line);
    return line.failed ? error_no_memory(repository->error)
                       : repository_do(repository, "config", "diff.entryfs.textconv", filter);
}

/* git fills in the % placeholders and gives the line to a shell. */
static int driver_install(struct repository *repository, const struct format *format)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    program_add(&line, "%%");
    buffer_printf(&line, " git-merge --format %s --marker-size %%L -- %%O %%A %%B %%P",
                  format->name);
    const char *const driver = buffer_string(&line);
    /* When branches have several common ancestors, git first merges those into one base. If that
     * conflicts, the ancestors' own base is more useful than a text with conflict markers. */
    CLEANUP(pointer_free) char *for_ancestors = path_printf("%s || cp -- %%O %%A", driver);
    if (line.failed || !for_ancestors)
        return error_no_memory(repository->error);
    if (repository_do(repository, "config", "merge.entryfs.driver", driver) < 0)
        return repository->error->code;
    return repository_do(repository, "config", "merge.entryfs-ancestors.driver", for_ancestors);
}

/* Sets a key, unless some configuration file of the user's has it already. */
static int default_install(struct repository *repository, const char *key, const char *value)
{
    const int status = repository_ask(repository, "config", "--get", key);
    if (status <= 0)
        return status;
    return repository_do(repository, "config", "--", key, value);
}

/* Without an identity git can neither commit nor merge. */
static int identity_install(struct repository *repository)
{
    int status = repository_ask(repository, "var", "GIT_COMMITTER_IDENT");
    if (status == 0)
        status = repository_ask(repository, "var", "GIT_AUTHOR_IDENT");
    if (status <= 0)
        return status;
    const struct passwd *const account = getpwuid(getuid());
    const char *const user = account ? account->pw_name : "entryfs";
    char host[HOST_NAME_MAX + 1] = "";
    const bool has_host = gethostname(host, sizeof host - 1) == 0 && host[0];
    CLEANUP(pointer_free) char *address = path_printf("%s@%s", user, has_host ? host : "localhost");
    if (!address)
        return error_no_memory(repository->error);
    if (default_install(repository, "user.name", user) < 0 ||
        default_install(repository, "user.email", address) < 0)
        return repository->error->code;
    repository->has_new_identity = true;
    return 0;
}

int repository_prepare(struct repository *repository, const struct format *format)
{
    if (repository_create(repository) < 0 ||
        rules_install(repository, "info/exclude", IGNORED) < 0 ||
        rules_install(repository, "info/attributes", ATTRIBUTES) < 0)
        return repository->error->code;
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++)
        if (repository_do(repository, "config", SETTINGS[i][0], SETTINGS[i][1]) < 0)
            return repository->error->code;
    /* git pull refuses diverged branches until it is told whether to merge or to rebase. */
    if (driver_install(repository, format) < 0 || textconv_install(repository) < 0 ||
        default_install(repository, "pull.rebase", "false") < 0)
        return repository->error->code;
    return identity_install(repository);
}
