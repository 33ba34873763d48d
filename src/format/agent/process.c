#include "format/agent/process.h"

#include "base/file.h"
#include "base/process.h"

bool process_start_ticks(uint64_t pid, uint64_t *ticks)
{
    struct process_stat stat;
    if (pid > INT_MAX || !process_stat_read((pid_t)pid, &stat) || stat.is_zombie)
        return false;
    *ticks = stat.start;
    return true;
}

static bool started_before(pid_t pid, int64_t time)
{
    struct process_stat stat;
    return process_stat_read(pid, &stat) && !stat.is_zombie && process_start_time(&stat) <= time;
}

static bool works_in(pid_t pid, struct text directory)
{
    char target[PATH_MAX];
    return directory.size > 0 && text_equal(process_link(pid, "cwd", target), directory);
}

static bool runs_one_of(pid_t pid, const char *const *programs)
{
    CLEANUP(buffer_release) struct buffer arguments = {0};
    if (process_arguments(pid, &arguments) < 0)
        return false;
    const char *program = buffer_string(&arguments);
    const char *const end = program + arguments.size;
    if (strncmp(path_name(program), "node", 4) == 0) {
        do
            program += strlen(program) + 1;
        while (program < end && program[0] == '-');
    }
    for (; program < end && *programs; programs++)
        if (strcmp(path_name(program), *programs) == 0)
            return true;
    return false;
}

int process_check_idle(const char *owner, const char *const *programs,
                       const struct summary *summary, struct error *error)
{
    if (summary->updated == TIME_NEVER)
        return 0;
    CLEANUP(process_walk_end) struct process_walk processes = process_walk_ids();
    for (pid_t pid; process_walk_next(&processes, &pid);)
        if (works_in(pid, buffer_text(&summary->project)) && runs_one_of(pid, programs) &&
            started_before(pid, summary->updated))
            return error_set(error, ERROR_BUSY,
                             "%s (process %d) may have this conversation open; the change is "
                             "written when it exits",
                             owner, pid);
    return 0;
}
