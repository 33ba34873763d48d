/* Where the library's log lines go. Only the program that links it prints them. */
#pragma once

#include "base/error.h"

#include <syslog.h>

struct logger {
    /* Receives syslog priorities and printable lines, from any thread. May be null. */
    void (*write)(void *context, int priority, const char *line);
    void *context;
};

void log_printf(const struct logger *logger, int priority, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Leaves out a cause that may quote an entry's text. */
void log_error(const struct logger *logger, const struct error *error);
