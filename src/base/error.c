#include "base/error.h"

#include "base/utf8.h"

#include <stdio.h>

#define HINT_MARK "; "

size_t message_format(char *message, size_t size, const char *format, va_list arguments)
{
    const char *const mark = strstr(format, HINT_MARK);
    char cause_format[256];
    size_t hint = 0;
    if (mark && (size_t)(mark - format) < sizeof cause_format) {
        *(char *)mempcpy(cause_format, format, (size_t)(mark - format)) = '\0';
        va_list copy;
        va_copy(copy, arguments);
        hint = (size_t)vsnprintf(NULL, 0, cause_format, copy) + strlen(HINT_MARK);
        va_end(copy);
    }
    (void)vsnprintf(message, size, format, arguments);
    if (!mark && text_ends_with(text_of(format), TEXT("%s")))
        for (const char *at = message; (at = strstr(at, HINT_MARK)); at++)
            hint = (size_t)(at - message) + strlen(HINT_MARK);
    return hint < size ? hint : 0;
}

struct text message_cause(const char *message, size_t hint)
{
    return (struct text){message, hint > 0 ? hint - strlen(HINT_MARK) : strlen(message)};
}

void error_describe(struct error *error, int code, const char *format, ...)
{
    /* The arguments may point into the error that is being replaced. */
    struct error fresh = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    fresh.hint = message_format(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}

static const char *hint_for(int code)
{
    switch (-code) {
    case ENOSPC:
    case EDQUOT:
        return "free some space on its disk";
    case EACCES:
    case EPERM:
        return "check its owner and permissions, and its directory's";
    case EROFS:
        return "copy it to a writable disk";
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
        return "check the path";
    case EIO:
        return "check the disk and the kernel's log";
    case EMFILE:
    case ENFILE:
        return "raise the limit on open files";
    case ENOMEM:
        return "close other programs and try again";
    case EFBIG:
        return "raise the limit on file sizes (ulimit -f), or use another disk";
    case EEXIST:
        return "move it out of the way";
    default:
        return "try again when that is put right";
    }
}

int error_system(struct error *error, int code, const char *action, const char *file)
{
    char scratch[128];
    error_describe(error, code, "cannot %s: %s; %s", action,
                   strerror_r(-code, scratch, sizeof scratch), hint_for(code));
    return error_in_file(error, file);
}

int error_in_file(struct error *error, const char *file)
{
    if (file && !error->file[0])
        (void)snprintf(error->file, sizeof error->file, "%s", file);
    return error->code;
}

int error_append(struct error *error, const char *format, ...)
{
    const size_t used = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    const size_t hint =
        message_format(error->message + used, sizeof error->message - used, format, arguments);
    va_end(arguments);
    if (error->hint == 0 && hint > 0)
        error->hint = used + hint;
    return error->code;
}

void error_format(const struct error *error, struct buffer *out)
{
    utf8_add_printable(out, text_of(error->file));
    if (error->line > 0)
        buffer_printf(out, "%s%zu:%zu", error->file[0] ? ":" : "", error->line, error->column);
    if (error->file[0] || error->line > 0)
        buffer_add(out, TEXT(": "));
    utf8_add_printable(out, text_of(error->message));
}
