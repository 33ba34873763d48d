/* Prints lines, amounts and shell words. */
#include "cli/output.h"

#include "base/utf8.h"
#include "ops/git/git.h"
#include "store/upkeep.h"

#include <inttypes.h>

PRINTF_LIKE(3, 0)
static void line_print(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    CLEANUP(pointer_free) char *raw = NULL;
    CLEANUP(buffer_release) struct buffer line = {0};
    if (vasprintf(&raw, format, arguments) < 0)
        raw = NULL;
    utf8_add_printable(&line, text_of(raw));
    (void)fprintf(stream, "%s%s\n", prefix, buffer_string(&line));
}

void output_line(const struct invocation *invocation, const char *format, ...)
{
    progress_stop(invocation->progress);
    va_list arguments;
    va_start(arguments, format);
    line_print(invocation->out, "", format, arguments);
    va_end(arguments);
}

void output_warning(const struct invocation *invocation, const char *format, ...)
{
    progress_stop(invocation->progress);
    va_list arguments;
    va_start(arguments, format);
    line_print(invocation->err, "entryfs: ", format, arguments);
    va_end(arguments);
}

bool output_raw(const struct invocation *invocation, struct text text)
{
    return text.size == 0 || fwrite(text.data, 1, text.size, invocation->out) == text.size;
}

struct amount amount_of(uint64_t count, const char *one, const char *many)
{
    struct amount amount;
    (void)snprintf(amount.string, sizeof amount.string, "%" PRIu64 " %s", count,
                   count == 1 ? one : many);
    return amount;
}

struct amount amount_bytes(uint64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    if (bytes < 1000)
        return amount_of(bytes, "B", "B");
    double scaled = (double)bytes / 1000;
    size_t unit = 0;
    for (; scaled >= 999.95 && unit + 1 < COUNT_OF(units); unit++)
        scaled /= 1000;
    struct amount amount;
    (void)snprintf(amount.string, sizeof amount.string, "%.1f %s", scaled, units[unit]);
    return amount;
}

void output_counts(struct buffer *out, const struct image *image)
{
    for (size_t i = 0; i < image->count; i++)
        buffer_printf(out, "%s%zu in %s/", i > 0 ? ", " : "", image->collections[i].count,
                      image->collections[i].directory.string);
    if (image->count == 0)
        buffer_add(out, TEXT("no collections"));
}

static void git_lines_print(const struct invocation *invocation, struct text text)
{
    while (text.size > 0) {
        const char *const feed = memchr(text.data, '\n', text.size);
        const struct text line = text_between(text.data, feed ? feed : text_end(text));
        if (line.size > 0)
            output_warning(invocation, "git: %.*s", (int)line.size, line.data);
        text = text_between(feed ? feed + 1 : text_end(text), text_end(text));
    }
}

void output_git(const struct invocation *invocation, const struct git *git)
{
    git_lines_print(invocation, buffer_text(&git->output));
    git_lines_print(invocation, buffer_text(&git->errors));
}

static void risk_print(void *invocation, struct text risk)
{
    output_warning(invocation, "warning: %.*s", (int)risk.size, risk.data);
}

void output_risks(const struct invocation *invocation, struct store *store)
{
    store_report(store, true, &(struct text_sink){risk_print, (void *)invocation});
}
