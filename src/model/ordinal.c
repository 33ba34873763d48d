#include "model/ordinal.h"

#include <ctype.h>
#include <stdio.h>

enum {
    DIGITS_MIN = 8,
    DIGITS_MORE = 4,
    STEP = 10,
    HASH_DIGITS = 12,
    STEM_MAX = NAME_MAX - HASH_DIGITS - sizeof "-.json",
};

#define DIGITS "0123456789"
#define ROOM_MAX INT64_C(1000000000000)

/* The digits that follow `prefix` in a name, which may be null. */
static struct text number_of(const char *name, struct text prefix)
{
    if (!name || !text_starts_with(text_of(name), prefix))
        return TEXT("");
    return (struct text){name + prefix.size, strspn(name + prefix.size, DIGITS)};
}

/* Cuts a number to `size` digits, or fills it up with `filler`. */
static void digits_write(char *out, size_t size, struct text number, char filler)
{
    memset(out, filler, size);
    memcpy(out, number.data, number.size < size ? number.size : size);
    out[size] = '\0';
}

/* `high` less `low`, but no more than about ROOM_MAX. Negative if they are out of order. */
static int64_t digits_distance(const char *low, const char *high)
{
    int64_t distance = 0;
    for (; *low && distance >= 0 && distance < ROOM_MAX; low++, high++)
        distance = 10 * distance + (*high - *low);
    return distance;
}

/* The sum must fit in as many digits, and not be negative. */
static void digits_add(char *digits, int64_t amount)
{
    for (size_t i = strlen(digits); amount != 0 && i-- > 0;) {
        const int64_t sum = amount + (digits[i] - '0'), digit = (sum % 10 + 10) % 10;
        digits[i] = (char)('0' + digit);
        amount = (sum - digit) / 10;
    }
}

/* Whether the run's first name sorts after `low`, and its last before `high`. */
static bool run_fits(struct ordinals run, const char *low, const char *high, size_t count)
{
    struct ordinals first = run;
    if (low && strcmp(ordinals_next(&first, "").string, low) <= 0)
        return false;
    digits_add(run.text + run.start, run.step * (int64_t)(count - 1));
    return !high || strcmp(ordinals_next(&run, "~").string, high) < 0;
}

static bool run_plan(struct ordinals *run, struct text prefix, const char *low, const char *high,
                     size_t count)
{
    const struct text from = number_of(low, prefix), to = number_of(high, prefix);
    const int64_t parts = (int64_t)count + 1;
    for (size_t size = DIGITS_MIN; prefix.size + size <= STEM_MAX; size += DIGITS_MORE) {
        char limit[NAME_MAX + 1], *const digits = run->text + prefix.size;
        memcpy(run->text, prefix.data, prefix.size);
        run->start = prefix.size;
        digits_write(digits, size, from, '0');
        digits_write(limit, size, to, to.size > 0 ? '0' : '9');
        run->step = digits_distance(digits, limit) / parts;
        if (run->step <= 0)
            continue;
        /*
         * The longer neighbour is likely the newer, and the next entry will come on the same side
         * of this one. So small steps away from it leave the room where it will be needed.
         */
        if ((to.size == 0 || from.size != to.size) && run->step > STEP)
            run->step = STEP;
        if (to.size > from.size) {
            memcpy(digits, limit, size);
            digits_add(digits, -run->step * parts);
        }
        return run_fits(*run, low, high, count);
    }
    return false;
}

bool ordinals_begin(struct ordinals *run, const char *low, const char *high, size_t count)
{
    const char *const mark = low ? strrchr(low, '_') : NULL;
    const struct text prefix =
        mark && isdigit((uint8_t)mark[1]) ? text_between(low, mark + 1) : TEXT("");
    if (run_plan(run, prefix, low, high, count))
        return true;
    if (!low)
        return false;
    struct name longer = name_copy(low);
    const size_t size = name_stem(low).size;
    longer.string[size] = '_';
    return run_plan(run, (struct text){longer.string, size + 1}, low, high, count);
}

struct name ordinals_next(struct ordinals *run, const char *natural)
{
    digits_add(run->text + run->start, run->step);
    struct name name;
    (void)snprintf(name.string, sizeof name.string, "%.*s-%.*s", (int)STEM_MAX, run->text,
                   (int)(HASH_DIGITS + strlen(".json")), natural);
    return name;
}

const char *ordinal_origin(const char *name)
{
    const char *const mark = strrchr(name, '-');
    if (!mark || mark - name < DIGITS_MIN || strspn(mark - DIGITS_MIN, DIGITS) != DIGITS_MIN ||
        strspn(mark + 1, DIGITS "abcdef") != HASH_DIGITS)
        return NULL;
    return strcmp(mark + 1 + HASH_DIGITS, ".json") == 0 ? mark + 1 : NULL;
}
