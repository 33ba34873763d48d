/* Running code in a process that then dies without any cleanup. */
#pragma once

#include <stdbool.h>

/* Runs `work` in a child, where it must not assert. Returns whether it ran to its end with true. */
bool crash_after(bool (*work)(void));
/* Ends that child at once. */
_Noreturn void crash_now(void);
