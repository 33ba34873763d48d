#include "backend/file/sieve/verdicts.h"

#include "base/io.h"
#include "base/parallel.h"
#include "format/rule.h"
#include "json/marks/index.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    /* The threads take one range after another, and judge the objects that begin in it. */
    RANGE_SIZE = 1 << 20,
    /* A window stays in the core's cache, unless an object needs more. */
    WINDOW_SIZE = 256 << 10,
    WINDOW_SLACK = 16 << 10,
    WINDOW_SIZE_MAX = 16 << 20,
    /* The search ends once it has cost more than it saves, by as much as loading so many bytes. */
    DEFICIT_MAX = 2 * RANGE_SIZE,
    /* Judging even the smallest object takes about as long as loading so many bytes. */
    OBJECT_COST = 256,
};

/* What the threads share. */
struct job {
    const struct verdict_search *search;
    struct text joint;       /* the separator, with the braces on both sides */
    struct verdicts *ranges; /* of each */
    size_t range_count;
    atomic_size_t next_range;
    _Atomic int64_t deficit;
};

struct worker {
    struct job *job;
    struct buffer window;
    uint64_t offset; /* of the window in the file */
    uint64_t end;    /* of the range */
    int64_t deficit; /* of the range so far */
};

/* False at the end of the file, and after an error. */
static bool window_read(struct worker *worker, uint64_t offset, size_t size)
{
    struct buffer *const window = &worker->window;
    window->size = 0;
    const ssize_t got = buffer_reserve(window, size)
                            ? io_read_at(worker->job->search->fd, window->data, size, offset)
                            : -ENOMEM;
    worker->offset = offset;
    window->size = got > 0 ? (size_t)got : 0;
    return got > 0;
}

/* Moves the window to start at `offset`, or if it does, enlarges it. False if it gains nothing. */
static bool window_advance(struct worker *worker, uint64_t offset)
{
    const uint64_t end = worker->offset + worker->window.size;
    const size_t size = offset == worker->offset
                            ? 4 * worker->window.size
                            : MAX(MIN(WINDOW_SIZE, worker->end - offset), end - offset);
    return size <= WINDOW_SIZE_MAX && window_read(worker, offset, size + WINDOW_SLACK) &&
           offset + worker->window.size > end;
}

static struct text window_from(const struct worker *worker, uint64_t offset)
{
    const struct text window = buffer_text(&worker->window);
    return text_between(window.data + (offset - worker->offset), text_end(window));
}

/* Moves `*offset` on to the next object after a joint. False if the range has none. */
static bool joint_pass(struct worker *worker, uint64_t *offset)
{
    const struct text joint = worker->job->joint;
    for (;;) {
        const struct text rest = window_from(worker, *offset);
        const char *const found = text_find(rest, joint);
        if (found) {
            *offset += (size_t)(found - rest.data) + joint.size - 1;
            return *offset < worker->end;
        }
        *offset += rest.size - MIN(rest.size, joint.size - 1);
        if (*offset >= worker->end || !window_advance(worker, *offset))
            return false;
    }
}

static void problem_note(void *is_sound, const struct problem *problem)
{
    (void)problem;
    *(bool *)is_sound = false;
}

/* `rest` starts with the valid `object`. */
static struct verdict object_judge(const struct job *job, struct text object, struct text rest)
{
    const struct identity *const identity = &job->search->identity;
    const struct name name = identity_name(identity, object);
    /* A name with a tilde might be the very variant that one of two twins would get. */
    struct verdict verdict = {
        .name = verdict_name(name.string),
        .size = (uint32_t)(object.size + job->search->separator.size),
        .is_sound =
            !strchr(name.string, '~') &&
            text_starts_with(text_between(text_end(object) - 1, text_end(rest)), job->joint)};
    if (!verdict.is_sound)
        return verdict;
    entry_type_inspect(identity->type, object, STAGE_STORED,
                       &(struct reporter){problem_note, &verdict.is_sound, true});
    struct json_position position = JSON_POSITION_START;
    json_position_advance(&position, (struct text){object.data, verdict.size});
    verdict.line = (uint32_t)position.line;
    verdict.column = (uint32_t)position.column;
    return verdict;
}

/*
 * A faulty object will be read again. One that is far smaller than the entries is most likely
 * nested in one, and saves nothing either.
 */
static int64_t verdict_deficit(const struct verdict *verdict, const struct verdict_search *search)
{
    const int64_t size = verdict->size;
    return (int64_t)MIN(OBJECT_COST, search->usual_size / 2) + (verdict->is_sound ? -size : size);
}

/* Judges the object at `*offset`, if it is one, and moves into its end. False to give up. */
static bool object_pass(struct worker *worker, uint64_t *offset, struct verdicts *verdicts)
{
    const struct job *const job = worker->job;
    for (;;) {
        const struct text rest = window_from(worker, *offset);
        CLEANUP(json_index_close) struct json_index index;
        const enum json_front front = json_index_open_front(&index, rest, job->search->margin);
        if (front == JSON_FRONT_INVALID)
            return true;
        /* The joint after it has to be in the window too. */
        if (front == JSON_FRONT_VALID && rest.size - index.text.size >= job->joint.size) {
            struct verdict verdict = object_judge(job, index.text, rest);
            verdict.offset = *offset;
            *offset += index.text.size - 1;
            worker->deficit += verdict_deficit(&verdict, job->search);
            return ARRAY_APPEND(verdicts->items, verdicts->count, verdicts->capacity, verdict);
        }
        if (!window_advance(worker, *offset))
            return false;
    }
}

static void range_judge(struct worker *worker, size_t number)
{
    struct job *const job = worker->job;
    struct verdicts verdicts = {0};
    const uint64_t begin = job->search->begin + number * RANGE_SIZE;
    uint64_t offset = begin - (job->joint.size - 1);
    worker->end = MIN(begin + RANGE_SIZE, job->search->end);
    worker->deficit = 0;
    if (window_read(worker, offset, WINDOW_SIZE))
        while (offset < worker->end && worker->deficit < DEFICIT_MAX &&
               joint_pass(worker, &offset) && object_pass(worker, &offset, &verdicts))
            continue;
    job->deficit += worker->deficit;
    job->ranges[number] = verdicts;
}

static void *worker_run(void *context)
{
    struct worker worker = {.job = *(struct job **)context};
    struct job *const job = worker.job;
    for (size_t number;
         job->deficit < DEFICIT_MAX && (number = job->next_range++) < job->range_count;)
        range_judge(&worker, number);
    buffer_release(&worker.window);
    return NULL;
}

void verdicts_find(const struct verdict_search *search, struct verdicts *verdicts)
{
    CLEANUP(buffer_release) struct buffer joint = buffer_of(TEXT("}"));
    buffer_add(&joint, search->separator);
    buffer_add_byte(&joint, '{');
    const size_t count = (size_t)((search->end - search->begin) / RANGE_SIZE) + 1;
    CLEANUP(pointer_free) struct verdicts *ranges = calloc(count, sizeof *ranges);
    if (joint.failed || joint.size > MIN(WINDOW_SLACK, search->begin) || !ranges)
        return;
    struct job job = {search, buffer_text(&joint), ranges, .range_count = count};
    struct job *tasks[PARALLEL_MAX];
    for (size_t i = 0; i < PARALLEL_MAX; i++)
        tasks[i] = &job;
    parallel_run(worker_run, tasks, MIN(count, parallel_cores()), sizeof(struct job *));
    for (const struct verdicts *range = ranges; range < ranges + count; range++) {
        for (size_t i = 0; i < range->count; i++)
            (void)ARRAY_APPEND(verdicts->items, verdicts->count, verdicts->capacity,
                               range->items[i]);
        free(range->items);
    }
}
