#include "support/writers.h"

#include "base/clock.h"
#include "support/disk.h"
#include "support/shell.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WRITERS = 3,
    ENTRIES_EACH = 5,
};

/* Shared with the writers. */
static struct book {
    atomic_size_t total;
    atomic_bool is_stopping;
    size_t tried[WRITERS];
    size_t acknowledged[WRITERS][ENTRIES_EACH];
} * book;

static pid_t pids[WRITERS];

void writers_reset(void)
{
    if (!book)
        book = mmap(NULL, sizeof *book, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(book != MAP_FAILED);
    memset(book, 0, sizeof *book);
}

static bool save(size_t writer, size_t value)
{
    const size_t entry = value % ENTRIES_EACH;
    char path[64], temporary[64], text[96];
    (void)snprintf(path, sizeof path, "mnt/items/w%zu-%zu.json", writer, entry);
    (void)snprintf(temporary, sizeof temporary, "mnt/items/.w%zu.tmp", writer);
    (void)snprintf(text, sizeof text, "{\"id\":\"w%zu-%zu\",\"value\":\"%zu\"}", writer, entry,
                   value);
    if (value % 3 > 0)
        return disk_try_write(path, text_of(text)) == 0;
    return disk_try_write(temporary, text_of(text)) == 0 && rename(temporary, path) == 0;
}

static _Noreturn void writer_run(size_t writer)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    size_t *const tried = &book->tried[writer];
    while (!book->is_stopping && save(writer, ++*tried)) {
        book->acknowledged[writer][*tried % ENTRIES_EACH] = *tried;
        book->total++;
    }
    _exit(0);
}

void writers_start(size_t saves)
{
    const size_t goal = book->total + saves;
    book->is_stopping = false;
    for (size_t i = 0; i < WRITERS; i++) {
        pids[i] = fork();
        assert_return_code(pids[i], errno);
        if (pids[i] == 0)
            writer_run(i);
    }
    const int64_t deadline = clock_monotonic() + shell_patience();
    while (book->total < goal && clock_monotonic() < deadline)
        clock_sleep(MILLISECOND / 2);
    assert_true(book->total >= goal);
}

void writers_stop(void)
{
    for (size_t i = 0; i < WRITERS; i++) {
        if (pids[i] <= 0)
            continue;
        book->is_stopping = true;
        waitpid(pids[i], NULL, 0);
        pids[i] = 0;
    }
}

size_t writers_acknowledged(void)
{
    return book->total;
}

void writers_check(const char *pairs)
{
    for (size_t writer = 0; writer < WRITERS; writer++) {
        for (size_t entry = 0; entry < ENTRIES_EACH; entry++) {
            const char *const key = kept_printf("w%zu-%zu=", writer, entry);
            const char *const at = strstr(pairs, key);
            const size_t value = at ? strtoul(at + strlen(key), NULL, 10) : 0;
            const size_t acknowledged = book->acknowledged[writer][entry];
            if (value < acknowledged)
                test_fail("%s%zu was acknowledged, and the store has %zu", key, acknowledged,
                          value);
            if (at && (value > book->tried[writer] || value % ENTRIES_EACH != entry ||
                       strstr(at + 1, key)))
                test_fail("%s%zu was never saved, or is there twice", key, value);
        }
    }
}
