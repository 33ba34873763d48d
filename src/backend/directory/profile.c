#include "backend/directory/profile.h"

#include "backend/directory/line_reader.h"
#include "base/io.h"
#include "base/map.h"
#include "base/utf8.h"
#include "model/entry.h"
#include "json/marks/index.h"
#include "json/value.h"

#include <stdlib.h>

enum {
    END_SIZE = 64 << 10,       /* what `end_hash` covers */
    SAMPLE_SIZE = 1 << 20,     /* what is read at each end of a file that is too large */
    HEAD_SIZE_MAX = 256 << 10, /* room for an entry's other members */
    RECORD_DEPTH = 2,
    REPLACEMENT_CHARACTER = 0xfffd,
};

void profile_release(struct profile *profile)
{
    summary_release(&profile->fold.summary);
    if (profile->settled)
        summary_release(&profile->settled->summary);
    free(profile->settled);
    *profile = (struct profile){0};
}

bool profile_is_too_large(const struct profile *profile)
{
    const struct fold *const fold = &profile->fold;
    return fold->size > ENTRY_SIZE_MAX ||
           fold->text_size + fold->records > ENTRY_SIZE_MAX - HEAD_SIZE_MAX;
}

uint64_t fold_hash(uint64_t hash, struct text line)
{
    const uint64_t parts[] = {hash, text_hash(line)};
    return text_hash(MAP_KEY(parts));
}

struct text record_of_line(struct text bytes, struct text parsed, struct buffer *scratch)
{
    if (parsed.data)
        return parsed;
    CLEANUP(buffer_release) struct buffer valid = {0};
    while (bytes.size > 0) {
        const char *const at = bytes.data;
        const int32_t point = utf8_next(&bytes);
        if (point == UTF8_INVALID || utf8_is_surrogate(point))
            utf8_add(&valid, REPLACEMENT_CHARACTER);
        else
            buffer_add(&valid, text_between(at, bytes.data));
    }
    scratch->size = 0;
    json_quote(scratch, buffer_text(&valid));
    scratch->failed |= valid.failed;
    return scratch->failed ? TEXT("\"\"") : buffer_text(scratch);
}

static struct fold fold_copy(const struct fold *fold)
{
    struct fold copy = *fold;
    copy.summary = summary_copy(&fold->summary);
    return copy;
}

static void fold_add(const struct profile_job *job, struct fold *fold, struct text line,
                     struct buffer *scratch)
{
    CLEANUP(json_index_close) struct json_index index;
    const struct text bytes = line_bytes(line, job->syntax),
                      parsed = line_parse_indexed(bytes, &index);
    const struct text record = record_of_line(bytes, parsed, scratch);
    fold->size += line.size;
    fold->hash = fold_hash(fold->hash, line);
    fold->records++;
    fold->broken += !parsed.data && json_root(bytes).size > 0;
    fold->text_size += record.size;
    fold->view_size += json_readable_size(record, RECORD_DEPTH);
    if (parsed.data)
        job->format->summary_add(&fold->summary, parsed);
}

/* Folds the bytes from `profile->fold.size` to `end`. */
static int lines_fold(const struct profile_job *job, struct profile *profile, uint64_t end)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    CLEANUP(line_reader_release)
    struct line_reader reader = {job->fd, profile->fold.size, end, .syntax = job->syntax};
    for (struct text line; line_reader_next(&reader, &line);) {
        if (line_bytes(line, job->syntax).size == line.size && !profile->ends_midline) {
            profile->ends_midline = true;
            if (!(profile->settled = malloc(sizeof *profile->settled)))
                return -ENOMEM;
            *profile->settled = fold_copy(&profile->fold);
        }
        fold_add(job, &profile->fold, line, &scratch);
    }
    const bool failed = scratch.failed || summary_failed(&profile->fold.summary) ||
                        (profile->settled && summary_failed(&profile->settled->summary));
    return failed ? -ENOMEM : reader.result;
}

/* The lines that are cut at the inner ends do not parse, and so add nothing to the summary. */
static int ends_fold(const struct profile_job *job, struct profile *profile, uint64_t size)
{
    const int result = lines_fold(job, profile, SAMPLE_SIZE);
    profile->fold.size = size - SAMPLE_SIZE;
    profile->fold.hash = fold_hash(profile->fold.hash, MAP_KEY(size));
    return result < 0 ? result : lines_fold(job, profile, size);
}

static int end_hash_read(int fd, uint64_t size, uint64_t *hash)
{
    CLEANUP(line_reader_release)
    struct line_reader reader = {fd, size > END_SIZE ? size - END_SIZE : 0, size,
                                 .syntax = SYNTAX_DOCUMENT};
    struct text bytes;
    *hash = line_reader_next(&reader, &bytes) ? text_hash(bytes) : 0;
    return reader.result;
}

/* 1 if the file is the old one with more at its end. */
static int append_detect(const struct profile_job *job, const struct profile *old,
                         struct fingerprint now)
{
    uint64_t hash = 0;
    if (!old || job->syntax != SYNTAX_LINES || now.inode != old->fingerprint.inode ||
        now.size <= old->fold.size)
        return 0;
    const int result = end_hash_read(job->fd, old->fold.size, &hash);
    return result < 0 ? result : hash == old->end_hash;
}

int profile_read(const struct profile_job *job, const struct profile *old, struct profile *profile)
{
    struct stat status;
    int result = io_fstat(job->fd, &status);
    if (result < 0 || !S_ISREG(status.st_mode))
        return result < 0 ? result : -ENOENT;
    CLEANUP(profile_release)
    struct profile made = {fingerprint_of(&status), .fold.summary = SUMMARY_EMPTY};
    const uint64_t size = made.fingerprint.size;
    const int is_append = append_detect(job, old, made.fingerprint);
    if (is_append < 0)
        return is_append;
    const struct fold *const start = !is_append || size > ENTRY_SIZE_MAX ? NULL
                                     : old->ends_midline                 ? old->settled
                                                                         : &old->fold;
    if (start && start->size > 0)
        made.fold = fold_copy(start);
    else if (job->format->summary_begin)
        job->format->summary_begin(&made.fold.summary, job->root, job->path);
    result = size > ENTRY_SIZE_MAX ? ends_fold(job, &made, size) : lines_fold(job, &made, size);
    if (result == 0)
        result = end_hash_read(job->fd, made.fold.size, &made.end_hash);
    if (result < 0)
        return result;
    *profile = made;
    made = (struct profile){0};
    return is_append;
}
