#include "base/log.h"

#include "base/utf8.h"

#include <stdio.h>

void log_printf(const struct logger *logger, int priority, const char *format, ...)
{
    if (!logger->write)
        return;
    char raw[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    CLEANUP(buffer_release) struct buffer line = {0};
    utf8_add_printable(&line, text_of(raw));
    logger->write(logger->context, priority, buffer_string(&line));
}

void log_error(const struct logger *logger, const struct error *error)
{
    /* The cause of a syntax error can quote the text. */
    if (error->line > 0)
        log_printf(logger, LOG_ERR, "%s:%zu:%zu: not valid; 'entryfs status' has the cause",
                   error->file, error->line, error->column);
    else
        log_printf(logger, LOG_ERR, "%s%s%s", error->file, error->file[0] ? ": " : "",
                   error->message);
}
