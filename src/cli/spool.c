/* Copies standard input into a memory file. */
#include "cli/spool.h"

#include "base/file.h"
#include "base/io.h"

#include <sys/mman.h>
#include <unistd.h>

static bool is_wanted(const struct invocation *invocation)
{
    for (size_t i = 1; i < invocation->operand_count; i++)
        if (strcmp(invocation->operands[i], "-") == 0 ||
            strcmp(invocation->operands[i], "/dev/stdin") == 0)
            return true;
    return false;
}

static bool can_reopen(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
           lseek(STDIN_FILENO, 0, SEEK_CUR) == 0 && access("/proc/self/fd/0", R_OK) == 0;
}

/* Stops once it has copied more than a store may hold. Whoever reads the copy reports that. */
static int input_copy(int to)
{
    char block[1 << 16];
    for (uint64_t total = 0; total <= IMAGE_SIZE_MAX;) {
        const ssize_t got = io_read(STDIN_FILENO, block, sizeof block);
        const int result = got > 0 ? file_write(to, (struct text){block, (size_t)got}) : (int)got;
        if (got == 0 || result < 0)
            return result;
        total += (uint64_t)got;
    }
    return 0;
}

int spool_input(const struct invocation *invocation, struct error *error)
{
    if (!is_wanted(invocation) || can_reopen())
        return 0;
    if (!isatty(STDIN_FILENO))
        invocation_progress(invocation, "Reading");
    CLEANUP(fd_close) int copy = memfd_create("standard input", MFD_CLOEXEC);
    int result = copy < 0 ? -errno : input_copy(copy);
    if (result == 0 && dup2(copy, STDIN_FILENO) < 0)
        result = -errno;
    progress_stop(invocation->progress);
    return result < 0 ? error_system(error, result, "read it", "standard input") : 0;
}
