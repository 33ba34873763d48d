#include "save/codec_json.h"

#include "json/diagnose.h"

#include <string.h>

enum {
    MARKER_SIZE = 7
};

struct follower syntax_follower(unsigned margin)
{
    return (struct follower){.scanner.margin = margin};
}

/* How many bytes of a marker stand at the front of a line, up to a whole one. */
static size_t marker_run(struct text line)
{
    size_t run = 0;
    while (run < line.size && run < MARKER_SIZE && line.data[run] == line.data[0])
        run++;
    return run > 0 && line.data[0] && strchr("<|=>", line.data[0]) ? run : 0;
}

static bool starts_line(struct text text, const char *at)
{
    return at == text.data || at[-1] == '\n' || at[-1] == '\r';
}

/* No marker can stand in the part that the scanner accepted. */
static bool has_marker(struct text text, struct text rest)
{
    for (const char *at = rest.data; at < text_end(rest); at++)
        if (starts_line(text, at) && marker_run(text_between(at, text_end(rest))) == MARKER_SIZE)
            return true;
    return false;
}

enum syntax syntax_follow(struct follower *follower, struct text text)
{
    if (follower->has_marker)
        return SYNTAX_CONFLICT;
    struct text rest = {text.data + follower->scanned, text.size - follower->scanned};
    const enum json_event event = json_scanner_feed(&follower->scanner, &rest);
    follower->scanned = text.size - rest.size;
    if (event != JSON_EVENT_ERROR)
        return json_scanner_is_complete(&follower->scanner) ? SYNTAX_WHOLE : SYNTAX_OPEN;
    follower->has_marker = has_marker(text, rest);
    if (follower->has_marker)
        return SYNTAX_CONFLICT;
    /* A marker can straddle two writes. */
    return starts_line(text, rest.data) && marker_run(rest) == rest.size ? SYNTAX_OPEN
                                                                         : SYNTAX_BROKEN;
}

int syntax_explain(const struct follower *follower, struct text text, struct error *error)
{
    return json_explain(&follower->scanner, text,
                        text_between(text.data + follower->scanned, text_end(text)), error);
}
