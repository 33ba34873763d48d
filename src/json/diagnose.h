/* Explaining a syntax error in words, and turning a byte offset into a line and column. */
#pragma once

#include "json/scanner.h"

/* Start from JSON_POSITION_START. Columns count characters. LF, CRLF and CR each end a line. */
struct json_position {
    size_t line;
    size_t column;
    bool after_return;
};

#define JSON_POSITION_START ((struct json_position){1, 1, false})

void json_position_advance(struct json_position *position, struct text passed);
/* Advances over a text that does not begin with LF, and that led from the start to `over`. */
void json_position_add(struct json_position *position, struct json_position over);
/* Gives the error the line and column of `at`, which lies in `text`. Returns its code. */
int json_locate(struct error *error, struct text text, const char *at);

/*
 * Says why the scanner stopped, without a position. `rest` is the input from the offending byte,
 * or empty if the text ended too early. Returns ERROR_INVALID.
 */
int json_diagnose(const struct json_scanner *scanner, struct text rest, struct error *error);
/*
 * If the first bytes show that this is not UTF-8 text, as in a zip file, says what it is and
 * returns ERROR_INVALID at 1:1. Otherwise returns 0. For use once the scanner has failed.
 */
int json_diagnose_file(struct text front, struct error *error);
/* Both of the above and the position, for a scanner that was fed `text` and left `rest`. */
int json_explain(const struct json_scanner *scanner, struct text text, struct text rest,
                 struct error *error);
