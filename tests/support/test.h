/* cmocka, assertions on text, and strings that a test need not free. Every test includes this. */
#pragma once

#include "base/buffer.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Fails the test. Unlike cmocka's fail_msg, it is known not to return. */
#define test_fail(...) test_fail_at(__FILE__, __LINE__, __VA_ARGS__)
_Noreturn void test_fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);

/* Skips the test for lack of `what`. Under CI=true, where nothing may be missing, fails it. */
_Noreturn void test_skip_without(const char *what);

/* TEXT_NONE equals only itself. A failure shows the place where the two first differ. */
#define assert_text_equal(actual, expected) text_check_equal(actual, expected, __FILE__, __LINE__)
#define assert_text(actual, string) assert_text_equal(actual, text_of(string))
#define assert_contains(actual, string) text_check_part(actual, string, true, __FILE__, __LINE__)
#define assert_lacks(actual, string) text_check_part(actual, string, false, __FILE__, __LINE__)
void text_check_equal(struct text actual, struct text expected, const char *file, int line);
void text_check_part(struct text actual, const char *part, bool wanted, const char *file, int line);

/* Kept memory lasts until kept_release, which the scratch and mount teardowns call. */
const char *kept_printf(const char *format, ...) PRINTF_LIKE(1, 2);
const char *kept_vprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
/* Takes over the bytes and empties the buffer. A NUL follows the text. */
struct text kept_buffer(struct buffer *buffer);
/* `text` with the first `old`, which must occur, changed to `new`. */
struct text kept_replace(struct text text, const char *old, const char *new);
void kept_release(void);
