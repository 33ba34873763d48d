#include "fault/crash.h"

#include "support/test.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_UNFINISHED = 42
};

void crash_now(void)
{
    _exit(EXIT_UNFINISHED);
}

bool crash_after(bool (*work)(void))
{
    const pid_t child = fork();
    assert_return_code(child, errno);
    if (child == 0) {
        /* cmocka's handler would go on with the next test in the child. */
        (void)signal(SIGSEGV, SIG_DFL);
        _exit(work() ? 0 : EXIT_UNFINISHED);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status != 0 && !(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_UNFINISHED))
        test_fail("the child ended with wait status %d", status);
    return status == 0;
}
