#include "support/disk.h"
#include "support/document.h"
#include "json/secret.h"
#include "json/strict.h"
#include "json/string.h"
#include "json/value.h"

static struct secret secret_of(const char *plain)
{
    struct secret secret = {0};
    assert_int_equal(secret_init(&secret, text_of(plain), &(struct error){0}), 0);
    return secret;
}

static struct text redacted(const char *plain, struct text text)
{
    struct secret secret = secret_of(plain);
    struct buffer out = {0};
    secret_redact_text(&secret, text, &out);
    assert_false(secret_occurs(&secret, buffer_text(&out)));
    assert_int_equal(secret_occurs(&secret, text), !text_equal(buffer_text(&out), text));
    return kept_buffer(&out);
}

static void only_the_secret_changes(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"hunter2", "{ \"hunter2\" : \"\\u00e9 hunter2\\/\" }",
         "{ \"[REDACTED]\" : \"\\u00e9 [REDACTED]\\/\" }"},
        {"hunter2", "\"hunter Hunter2 hunter3\"", "\"hunter Hunter2 hunter3\""},
        {"a/é\"🔑b", "\"<\\u0061\\/\\u00E9\\\"\\ud83d\\uDD11b>\"", "\"<[REDACTED]>\""},
        {"a/b\"cd", "\"{\\\"k\\\":\\\"a\\\\/b\\\\\\\"cd\\\"}\"",
         "\"{\\\"k\\\":\\\"[REDACTED]\\\"}\""},
        {"line\none", "\"line\\none\"", "\"[REDACTED]\""},
        {"as\\nspelt", "\"as\\nspelt\"", "\"[REDACTED]\""},
        {"token12", "\"C:\\\\token12\"", "\"C:\\\\[REDACTED]\""},
        {"token12", "\"a\\token12\"", "\"a[REDACTED]\""},
        {"ababab", "\"abababab\"", "\"[REDACTED]ab\""},
        {"411111", "[54111112,\"411111\",1]", "[0,\"[REDACTED]\",1]"},
        {"]aaaaa", "\"]aaaaaaaaaa\"", "\"(purged)aaaaa\""},
        {"REDACT", "\"REDACT\"", "\"(purged)\""},
        {"hunter2", "{'k': 'hunt\\u0065r2', \\x \\u12 \\", "{'k': '[REDACTED]', \\x \\u12 \\"},
        {"hunter2", "\"\\ud83d\\uhunter2 \\ud83d\\u0068unter2",
         "\"\\ud83d\\u[REDACTED] \\ud83d[REDACTED]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(redacted(cases[i][0], text_of(cases[i][1])), cases[i][2]);
}

static void it_is_found_in_utf16(void **state)
{
    (void)state;
    assert_text_equal(redacted("aé🔑", TEXT("\xff\xfe<\0a\0\xe9\0\x3d\xd8\x11\xdd>\0")),
                      TEXT("\xff\xfe<\0[REDACTED]>\0"));
    assert_text_equal(redacted("aé🔑", TEXT("\0<\0a\0\xe9\xd8\x3d\xdd\x11\0")),
                      TEXT("\0<[REDACTED]\0"));
}

static struct text quoted(struct random *random, struct text plain)
{
    struct buffer out = {0};
    json_quote(&out, plain);
    return json_root(document_respell(random, kept_buffer(&out)));
}

static void it_is_found_in_random_spellings_three_strings_deep(void **state)
{
    (void)state;
    static const char plain[] = "k/é\"\\n\t🔑9";
    struct random random = random_start();
    for (size_t trials = random_trials(300, 30000); trials > 0; trials--) {
        const size_t depth = 1 + random_below(&random, 3);
        struct text text = text_of(kept_printf("<%s>", plain));
        for (size_t i = 0; i < depth; i++)
            text = quoted(&random, text);
        text = redacted(plain, text);
        for (size_t i = 0; i < depth; i++) {
            assert_int_equal(json_check(text, &(struct error){0}), 0);
            struct buffer decoded = {0};
            json_decode(&decoded, text);
            text = kept_buffer(&decoded);
        }
        assert_text(text, "<[REDACTED]>");
    }
}

static void blanking_keeps_every_offset(void **state)
{
    (void)state;
    struct secret secret = secret_of("hunter2");
    struct buffer bytes = {0};
    buffer_add(&bytes, TEXT("\0<\\u0068unter2>"));
    secret_blank(&secret, &bytes);
    assert_text_equal(kept_buffer(&bytes), TEXT("\0<\0\0\0\0\0\0\0\0\0\0\0\0>"));
}

static void what_cannot_be_purged_is_refused(void **state)
{
    (void)state;
    const struct text secrets[] = {TEXT(""), TEXT("short"), TEXT("caf\xe9 noir"),
                                   TEXT("a\0b\0c\0d\0"), TEXT("[REDACTED](purged)***###___")};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        assert_int_equal(secret_init(&(struct secret){0}, secrets[i], &(struct error){0}), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(only_the_secret_changes),
        scratch_test(it_is_found_in_utf16),
        scratch_test(it_is_found_in_random_spellings_three_strings_deep),
        scratch_test(blanking_keeps_every_offset),
        scratch_test(what_cannot_be_purged_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
