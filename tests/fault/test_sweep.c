/*
 * Fails, and crashes at, each I/O call of an operation in turn, with the checks of fault/sweep.h.
 */
#include "base/memory.h"
#include "fault/seam.h"
#include "fault/sweep.h"

#include <errno.h>

/* Forking is slow under ASan. The plain build tries every call. */
#ifdef __SANITIZE_ADDRESS__
#define STRIDE 4
#else
#define STRIDE 1
#endif

static const struct fault FAULTS[] = {
    {"one EIO", .answer = -EIO, .stride = STRIDE},
    {"lasting ENOSPC", .answer = -ENOSPC, .lasts = true, .stride = STRIDE},
    {"a short write", .answer = CALL_CUT_SHORT, .stride = STRIDE},
    {"a crash", .is_fatal = true, .stride = STRIDE},
    {"a crash, then the owner adds", .is_fatal = true, .outsider = OUTSIDER_ADDS, .stride = STRIDE},
    {"a crash, then the owner edits", .is_fatal = true, .outsider = OUTSIDER_EDITS,
     .stride = STRIDE},
    {"lasting EIO, then a crash", .answer = -EIO, .lasts = true, .is_fatal = true,
     .stride = STRIDE},
    {"lasting EIO", .answer = -EIO, .lasts = true, .is_thorough = true},
    {"one ENOSPC", .answer = -ENOSPC, .is_thorough = true},
    {"one EIO, then a crash", .answer = -EIO, .is_fatal = true, .is_thorough = true},
    {"a short write, then a crash", .answer = CALL_CUT_SHORT, .is_fatal = true,
     .is_thorough = true},
};

int main(void)
{
    return sweep_main(FAULTS, COUNT_OF(FAULTS));
}
