#include "bench/report.h"

#include <stdarg.h>
#include <stdlib.h>

static size_t targets_met, targets_missed;

struct label label_of(const char *format, ...)
{
    struct label label;
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(label.string, sizeof label.string, format, arguments);
    va_end(arguments);
    REQUIRE(size >= 0 && (size_t)size < sizeof label.string);
    return label;
}

static struct label amount(enum unit unit, int64_t value)
{
    const double millions = (double)value / 1e6;
    const int decimals = millions < 1 ? 3 : millions < 10 ? 2 : millions < 100;
    if (unit == UNIT_COUNT)
        return label_of("%lld   ", (long long)value);
    return label_of("%.*f %s", decimals, millions, unit == UNIT_TIME ? "ms" : "MB");
}

static void line_end(void)
{
    putchar('\n');
    (void)fflush(stdout);
}

static void figure_print(enum unit unit, struct figure figure)
{
    printf("  %-30s %10s", figure.name, amount(unit, figure.value).string);
}

static void verdict_print(const char *target, bool is_met)
{
    printf("  %-18s %s", target, is_met ? "met" : "MISSED");
    targets_met += is_met;
    targets_missed += !is_met;
}

void report_heading(const char *name, const char *summary, size_t size)
{
    printf("\n%s%s: %s", name, size > 0 ? LABEL(" at %g MB", (double)size / 1e6) : "", summary);
    line_end();
}

void report_figure(enum unit unit, struct figure figure)
{
    figure_print(unit, figure);
    line_end();
}

void report_ratio(enum unit unit, struct figure ours, struct figure theirs, double target)
{
    const double ratio = (double)ours.value / (double)theirs.value;
    figure_print(unit, ours);
    figure_print(unit, theirs);
    printf(" %7.*f times", ratio < 0.1 ? 3 : 2, ratio);
    if (target >= 0)
        verdict_print(LABEL("at most %g", target), ratio <= target);
    line_end();
}

void report_speedup(struct figure ours, struct figure theirs, double target)
{
    const double speedup = (double)theirs.value / (double)ours.value;
    figure_print(UNIT_TIME, ours);
    figure_print(UNIT_TIME, theirs);
    printf(" %6.1f faster", speedup);
    if (target >= 0)
        verdict_print(LABEL("at least %g", target), speedup >= target);
    line_end();
}

void report_limit(enum unit unit, struct figure figure, int64_t limit)
{
    figure_print(unit, figure);
    printf("%57s", "");
    verdict_print(LABEL("at most %s", amount(unit, limit).string), figure.value <= limit);
    line_end();
}

void report_summary(void)
{
    printf("\n%zu targets met, %zu missed\n", targets_met, targets_missed);
}

void report_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char message[4096];
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "bench: %s\n", message);
    exit(EXIT_FAILURE);
}

void require_count(const char *what, size_t found, size_t expected)
{
    if (found != expected)
        report_failure("the timed work was not done: %zu %s, where %zu are due", found, what,
                       expected);
}
