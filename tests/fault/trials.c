#include "fault/trials.h"

#include "fault/seam.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void *trials_prepare(size_t size)
{
    /* Thousands of small files come and go, which is several times quicker in memory. */
    if (access("/dev/shm", W_OK) == 0)
        setenv("TMPDIR", "/dev/shm", false);
    seam_intercept(NULL);
    void *const shared =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return shared == MAP_FAILED ? NULL : shared;
}
