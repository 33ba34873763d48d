/* What the programs share that run one operation many times, each time with another fault. */
#pragma once

#include <stddef.h>

/*
 * Call it first in main. It installs the I/O seam, and moves scratch files to memory if it can.
 * Returns `size` zeroed bytes that are shared with the processes that crash, or null.
 */
void *trials_prepare(size_t size);
