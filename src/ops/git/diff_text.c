#include "ops/git/diff_text.h"

/* The size of the escaped line feed at the front of `rest`, or 0. */
static size_t line_feed_size(struct text rest)
{
    if (text_starts_with(rest, TEXT("\\n")))
        return 2;
    return text_starts_with(rest, TEXT("\\u000")) && rest.size > 5 && (rest.data[5] | 0x20) == 'a'
               ? 6
               : 0;
}

void diff_text_add(struct buffer *out, struct text file)
{
    /* In JSON a backslash stands only inside a string, so the strings need not be found. */
    for (const char *escape; file.size > 0 && (escape = memchr(file.data, '\\', file.size));) {
        buffer_add(out, text_between(file.data, escape));
        file = text_between(escape, text_end(file));
        size_t size = line_feed_size(file);
        if (size > 0) {
            buffer_add(out, TEXT("\n\t"));
        } else {
            size = file.size > 1 ? 2 : 1;
            buffer_add(out, (struct text){escape, size});
        }
        file = text_between(escape + size, text_end(file));
    }
    buffer_add(out, file);
}
