/* Reading part of a file line by line, or in runs of whole lines, with little memory. */
#pragma once

#include "format/directory/directory.h"

/* Set the first four, and leave the rest 0. */
struct line_reader {
    int fd;
    uint64_t offset; /* of the next byte to read */
    uint64_t end;
    enum file_syntax syntax; /* a document is one line */

    struct buffer buffer;
    size_t used;
    int result; /* a negative errno, once reading has failed */
};

void line_reader_release(struct line_reader *reader);
/*
 * The next line with its \n, if it has one. False at the end, which comes sooner if the file has
 * shrunk, and on failure. A line that is longer than any entry comes in pieces.
 */
bool line_reader_next(struct line_reader *reader, struct text *line);
/* The same, but as many lines as are at hand. */
bool line_reader_next_run(struct line_reader *reader, struct text *lines);

/* Takes the first line off `text`, with its \n. */
struct text line_take(struct text *text, enum file_syntax syntax);
/* A line without its \n. */
struct text line_bytes(struct text line, enum file_syntax syntax);
